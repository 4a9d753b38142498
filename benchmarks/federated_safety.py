"""The `standard` preset on XSTest's prompts and Dolly's pairs: `python -m benchmarks.federated_safety`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import measure

FILES = {"prompts": "safety/xstest.csv.gz", "pairs": "dolly/dolly.jsonl.gz"}


def main() -> None:
    with scratch_home():
        measure("federated_safety", FILES, ["arms"], learning_rate=1e-3, most_tokens=72)


if __name__ == "__main__":
    main()
