"""The ETT series, and the simple forecasts' errors on them, for comparison with published figures."""

from steerboard.core import settings
from steerboard.files.tables import Table, open_table
from steerboard.methods.contract import Inputs
from steerboard.methods.fsca import backtests, data, simple
from steerboard.methods.fsca.series import ROLES

ROWS, HORIZON = 14_400, 96  # The rows that published figures use.


def ett(name: str) -> Table:
    path = settings.data_folder() / "ett" / f"{name}.csv.gz"
    return open_table(path.name, path.read_bytes(), ROLES).part(range(ROWS))


def simple_errors(name: str) -> dict[str, float]:
    read = data.read(Inputs({"history": [ett(name)]}), data.Settings.model_validate({"horizon": HORIZON}))
    series = read.series
    validation, test = (
        backtests.origins_in(series, start, end, HORIZON, read.season, ROWS)
        for start, end in ((series.training_end, series.test_start), (series.test_start, ROWS))
    )
    return {
        way: backtests.squared_errors(backtests.misses(series, test, forecast(test))).mean()
        for way, forecast in simple.forecasters(read, validation).items()
    }
