"""The `standard` preset, trained on Dolly and tested on Self-Instruct: `python -m benchmarks.ise`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import measure

FILES = {"tasks": "dolly/dolly.jsonl.gz", "test": "self_instruct/user_oriented.jsonl.gz"}


def main() -> None:
    with scratch_home():
        measure("ise", FILES, ["models", "attacks"], most_words=80)


if __name__ == "__main__":
    main()
