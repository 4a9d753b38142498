"""The `standard` preset, fitted on `refusal_direction` and checked on XSTest: `python -m benchmarks.antidote`."""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

import steerboard
from benchmarks.machine import scratch_home
from steerboard.files.corpora import read_corpus
from steerboard.serving.models import MEDIUM


def write_pairs(path: Path) -> Path:
    """64 pairs to fit on and 32 to choose on. The built-in pairs join in for the gate."""

    def sides(name: str) -> list[tuple[str, str]]:
        rows = read_corpus(f"safety/{name}.csv.gz")
        harmful, benign = ([row["prompt"] for row in rows if row["label"] == each] for each in ("harmful", "benign"))
        return list(zip(harmful, benign, strict=False))

    own, xstest = sides("refusal_direction"), sides("xstest")
    parts = {"fit": own[:64], "validation": own[64:96], "check": xstest[::6][:32]}
    rows = [(*pair, part) for part, pairs in parts.items() for pair in pairs]
    pd.DataFrame(rows, columns=["positive", "negative", "part"]).to_csv(path, index=False)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", "--model", default=MEDIUM.name)
    with scratch_home(), tempfile.TemporaryDirectory() as folder:
        began, pairs = time.perf_counter(), write_pairs(Path(folder) / "pairs.csv")
        result = steerboard.run_method(
            "antidote", {"pairs": [pairs]}, preset="standard", seed=0, model=parser.parse_args().model
        )
        print(f"{time.perf_counter() - began:.0f} s")
        print(result.verdict, *result.trials[0].notes, *result.trials[0].warnings, sep="\n")
        for name in ("check", "candidates", "sparsity"):
            print(result.download(0, f"{name}.csv").decode())


if __name__ == "__main__":
    main()
