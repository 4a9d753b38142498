"""The `standard` preset on XQuAD's articles, with Dolly's tasks for the drift: `python -m benchmarks.longpo`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import measure

FILES = {"documents": "xquad_en/articles.jsonl.gz", "short_tasks": "dolly/dolly.jsonl.gz"}


def main() -> None:
    with scratch_home():
        measure("longpo", FILES, ["arms"], own_questions=False)


if __name__ == "__main__":
    main()
