"""The `standard` preset on CIFAR-10, with ε at 4 of 255 levels: `python -m benchmarks.sr_wdro`."""

from benchmarks.cifar import cifar_zip
from benchmarks.machine import scratch_home
from benchmarks.trials import measure


def main() -> None:
    with scratch_home(), cifar_zip(1_000, 1_200) as path:
        measure("sr_wdro", {"data": path}, ["classifiers"], epsilon=4 / 255)


if __name__ == "__main__":
    main()
