"""A method may add to its page, in a module here that is named after it.

`show(sheet)` draws a view of its own, and `lead(result, position)` adds to the verdict. `suggested_adapter(trial)`
picks the adapter that the form to save one opens on.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pandas as pd

Sheets = Callable[[str], pd.DataFrame]  # A finished trial's table, by its name in the outcome.


def call_own(method: str, function: str, *arguments: Any) -> Any:
    if find_spec(name := f"{__name__}.{method}") and (own := getattr(import_module(name), function, None)):
        return own(*arguments)
    return None
