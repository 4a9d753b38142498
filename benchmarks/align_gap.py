"""The `standard` preset with simulated demonstrators: `python -m benchmarks.align_gap`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import measure


def main() -> None:
    with scratch_home():
        for world in ("lanes", "Pendulum-v1"):
            measure("align_gap", {}, ["agents"], world=world)


if __name__ == "__main__":
    main()
