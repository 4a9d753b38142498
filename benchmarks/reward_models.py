"""The `standard` preset on HH-RLHF: `python -m benchmarks.reward_models`."""

from benchmarks.machine import scratch_home
from benchmarks.trials import HARMLESS, HELPFUL, measure


def main() -> None:
    with scratch_home():
        # The what-ifs have a model answer the prompts, which in the first file are attempts to provoke one.
        measure("reward_models", {"pairs": HARMLESS}, ["heads"], study_prompts=0)
        measure("reward_models", {"pairs": HELPFUL}, ["heads", "what_ifs"])


if __name__ == "__main__":
    main()
