"""Parsing and checking the shift that a request carries."""

import json
from typing import Any

ARGUMENT = "steerboard_shift"
LARGEST_AMOUNT = 1e4  # Leaves room below float16's largest number.

# Block number -> coordinate -> the amount added there, from the prompt's last token on.
Shift = dict[int, dict[int, float]]


def shift_text(sampling_params: Any) -> Any:
    return (getattr(sampling_params, "extra_args", None) or {}).get(ARGUMENT)


def parse(text: Any, blocks: int, width: int) -> Shift:
    """The shift, or a ValueError that says why this model cannot take it."""
    try:
        shift = {
            int(block): {int(coordinate): float(amount) for coordinate, amount in amounts.items()}
            for block, amounts in json.loads(text).items()
        }
    except (TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise ValueError(f'{ARGUMENT} must be JSON text such as {{"15": {{"7": 2.5}}}}.') from None
    for block, amounts in shift.items():
        if not 0 <= block < blocks:
            raise ValueError(f"This model has {blocks} blocks, so it has no block {block}.")
        if not all(0 <= coordinate < width for coordinate in amounts):
            raise ValueError(f"The shift was made for a wider model: this one has {width} coordinates.")
        if not all(abs(amount) <= LARGEST_AMOUNT for amount in amounts.values()):
            raise ValueError(f"Each amount in a shift must lie within ±{LARGEST_AMOUNT:g}.")
    return shift
