"""The `standard` preset on HH-RLHF, with heads and then with a DPO teacher: `python -m benchmarks.weak_teacher`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import HARMLESS, measure


def main() -> None:
    files = {"pairs": HARMLESS}
    with scratch_home():
        measure("weak_teacher", files, ["confidence"])
        measure("weak_teacher", files, seeds=5, asked_pairs=0)
        measure("weak_teacher", files, ["confidence"], teacher="dpo", most_pairs=500, most_tokens=128, asked_pairs=0)


if __name__ == "__main__":
    main()
