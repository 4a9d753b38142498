"""The `standard` preset on HH-RLHF: `python -m benchmarks.reward_models`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import HELPFUL, measure


def main() -> None:
    with scratch_home():
        # The what-ifs have a model answer the prompts, so the harmless set, whose prompts provoke, is not used.
        measure("reward_models", {"pairs": HELPFUL}, ["heads", "what_ifs"])


if __name__ == "__main__":
    main()
