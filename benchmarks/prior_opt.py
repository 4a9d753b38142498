"""The `standard` preset on 10,000 images of CIFAR-10: `python -m benchmarks.prior_opt`."""

from benchmarks.cifar import cifar_zip
from benchmarks.machine import scratch_home
from benchmarks.trials import measure


def main() -> None:
    with scratch_home(), cifar_zip(9_000, 1_000) as path:
        measure("prior_opt", {"data": path}, ["searches"])


if __name__ == "__main__":
    main()
