"""The `standard` preset on CIFAR-10, with each corruption at severity 5: `python -m benchmarks.aea`."""

import steerboard
from benchmarks.cifar import cifar_zip
from benchmarks.machine import scratch_home
from benchmarks.trials import measure
from steerboard.methods.aea.corruptions import STRENGTHS
from steerboard.methods.aea.outcome import SOURCE


def main() -> None:
    first, *others = STRENGTHS
    with scratch_home(), cifar_zip(5_000, 5_000) as path:
        steerboard.save_classifier("CIFAR", measure("aea", {"data": path}, ["ways"], corruption=first), file=SOURCE)
        for corruption in others:
            measure("aea", {"data": path}, ["ways"], corruption=corruption, saved="CIFAR")


if __name__ == "__main__":
    main()
