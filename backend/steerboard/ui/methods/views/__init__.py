"""A method may add a view of its own: a module here, named after it, with `show(sheet)`."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec

import pandas as pd

Sheets = Callable[[str], pd.DataFrame]  # A finished trial's table, by its name in the outcome.


def show_own_view(method: str, sheet: Sheets) -> None:
    if find_spec(name := f"{__name__}.{method}"):
        import_module(name).show(sheet)
