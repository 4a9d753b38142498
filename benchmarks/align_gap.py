"""The `standard` preset with simulated demonstrators: `python -m benchmarks.align_gap`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import measure


def main() -> None:
    with scratch_home():
        for world, seeds in (("Pendulum-v1", 3), ("lanes", 1), ("CartPole-v1", 1)):
            measure("align_gap", {}, ["agents"], world=world, seeds=seeds)


if __name__ == "__main__":
    main()
