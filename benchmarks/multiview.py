"""The `standard` preset on the UCI Multiple Features digits: `python -m benchmarks.multiview`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import steerboard
from benchmarks.machine import scratch_home
from steerboard.core import settings
from steerboard.measures.reporting import stated


def write_views(folder: Path) -> list[Path]:
    with np.load(settings.data_folder() / "uci_mfeat" / "mfeat.npz", allow_pickle=False) as data:
        for name, values in data.items():
            table = pd.DataFrame({"label": values}) if name == "y" else pd.DataFrame(values).add_prefix(f"{name}_")
            table.to_csv(folder / f"{name}.csv", index_label="id")
    return sorted(folder.glob("*.csv"))


def main() -> None:
    with scratch_home(), tempfile.TemporaryDirectory() as folder:
        views = write_views(Path(folder))
        for rows_per_class in (0, 10):
            began = time.perf_counter()
            result = steerboard.run_method(
                "multiview", {"views": views}, preset="standard", rows_per_class=rows_per_class
            )
            print(f"\nTraining rows in each class: {rows_per_class or 'all'} ({time.perf_counter() - began:.0f} s)")
            for score in result.trials[0].scores:
                print(f"  {score.name:<28} {stated(score, '.2%')}")
            print(result.verdict, *result.trials[0].notes, sep="\n")
            print({name: value for name, value in result.metrics.items() if "accuracy" not in name}, flush=True)


if __name__ == "__main__":
    main()
