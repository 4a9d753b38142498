"""Simple forecasts on every ETT window, then `standard` on ETTh1: `python -m benchmarks.fsca [--ablations]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.machine import scratch_home
from benchmarks.trials import measure
from steerboard.core import settings
from steerboard.files.tables import Table, open_table
from steerboard.files.writing import csv_of
from steerboard.methods.contract import Inputs
from steerboard.methods.fsca import backtests, material, simple
from steerboard.methods.fsca.series import ROLES
from steerboard.methods.fsca.settings import Settings

ROWS, HORIZON = 14_400, 96  # The rows that published figures use.


def ett(name: str) -> Table:
    path = settings.data_folder() / "ett" / f"{name}.csv.gz"
    return open_table(path.name, path.read_bytes(), ROLES).part(range(ROWS))


def simple_errors(name: str) -> dict[str, float]:
    read = material.read(Inputs({"history": [ett(name)]}), Settings.model_validate({"horizon": HORIZON}))
    series = read.series
    validation, test = (
        backtests.origins_in(series, start, end, HORIZON, read.season, ROWS)
        for start, end in ((series.training_end, series.test_start), (series.test_start, ROWS))
    )
    return {
        way: backtests.squared_errors(backtests.misses(series, test, forecast(test))).mean()
        for way, forecast in simple.forecasters(read, validation).items()
    }


def main() -> None:
    with scratch_home(), tempfile.TemporaryDirectory() as scratch:
        files = {}
        for role, name in (("history", "ETTh1"), ("related", "ETTh2")):
            print(name, *(f"{way}: {error:.4f}" for way, error in simple_errors(name).items()), sep="\n  ", flush=True)
            table, files[role] = ett(name), f"{scratch}/{name}.csv"
            Path(files[role]).write_bytes(csv_of(table.columns, table.rows))
        measure("fsca", files, ["backtests"], horizon=HORIZON, ablations="--ablations" in sys.argv)


if __name__ == "__main__":
    main()
