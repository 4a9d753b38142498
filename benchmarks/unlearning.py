"""The `standard` preset on 10,000 images of CIFAR-10: `python -m benchmarks.unlearning`."""

from benchmarks.cifar import cifar_zip
from benchmarks.machine import scratch_home
from benchmarks.trials import measure


def main() -> None:
    with scratch_home(), cifar_zip(5_000, 5_000, forgotten=500) as path:
        measure("unlearning", {"data": path}, ["classifiers"])


if __name__ == "__main__":
    main()
