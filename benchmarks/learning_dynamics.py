"""The `standard` preset on HH-RLHF's helpful pairs and their probes: `python -m benchmarks.learning_dynamics`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import measure


def main() -> None:
    with scratch_home():
        measure("learning_dynamics", {"pairs": "hh_helpful/probes.jsonl.gz"}, ["probes", "squeezing"])


if __name__ == "__main__":
    main()
