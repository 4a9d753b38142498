"""The `standard` preset on HH-RLHF's harmless pairs: `python -m benchmarks.weak_teacher`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import HARMLESS, measure


def main() -> None:
    with scratch_home():
        measure("weak_teacher", {"pairs": HARMLESS}, ["confidence"])


if __name__ == "__main__":
    main()
