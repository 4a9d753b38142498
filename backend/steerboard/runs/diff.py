"""Several runs side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from steerboard.core.formatting import format_value
from steerboard.kinds.result import Result, distinct_labels


def differences(results: Sequence[Result]) -> pd.DataFrame:
    """The settings in which runs differ."""
    about = [{"kind": run.kind, "data": run.data_fingerprint(), **run.parameters()} for run in results]
    table = side_by_side("Setting", results, about)
    return table[table.iloc[:, 1:].nunique(axis=1) > 1]


def side_by_side(what: str, results: Sequence[Result], values: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    names = list(dict.fromkeys(name for each in values for name in each))
    columns = zip(distinct_labels(results), values, strict=True)
    return pd.DataFrame(
        {what: names} | {label: [format_value(each.get(name)) for name in names] for label, each in columns}
    )
