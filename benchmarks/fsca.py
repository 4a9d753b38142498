"""Simple forecasts on every ETT window, then `standard` on ETTh1: `python -m benchmarks.fsca [--ablations]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.machine import scratch_home
from benchmarks.trials import measure
from steerboard.files.writing import csv_of
from tests.support.ett import HORIZON, ett, simple_errors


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
