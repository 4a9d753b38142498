"""Reading and shifting the output of a model's blocks. Each hook lasts for one `with`, and so for one pass."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch

from steerboard.core.errors import InputError
from steerboard.core.types import Shift
from steerboard.lm.model import LocalModel


def dense(model: LocalModel, shift: Shift) -> dict[int, torch.Tensor]:
    """A sparse shift as one full-width vector for each of its blocks."""
    vectors = {}
    for block, amounts in shift.items():
        check_block(model, block)
        if not all(0 <= coordinate < model.width for coordinate in amounts):
            raise InputError(f"The shift was made for a wider model: this one has {model.width} coordinates.")
        vectors[block] = torch.zeros(model.width, device=model.device)
        vectors[block][list(amounts)] = torch.tensor(list(amounts.values()), device=model.device)
    return vectors


@contextmanager
def shifted(model: LocalModel, vectors: Mapping[int, torch.Tensor], *, start: int = 0) -> Iterator[None]:
    """Add each vector, or a row of its own for each position, to its block's output from `start` on."""

    def add(vector: torch.Tensor, _block: Any, _inputs: Any, output: Any) -> Any:
        state = _state(output).clone()
        state[:, start:] += vector.to(state.dtype)
        return (state, *output[1:]) if isinstance(output, tuple) else state

    with ExitStack() as hooks:
        for block, vector in vectors.items():
            hooks.enter_context(model.blocks[block].register_forward_hook(partial(add, vector)))
        yield


@contextmanager
def recorded(model: LocalModel, block: int) -> Iterator[list[torch.Tensor]]:
    """Collect a block's output, as one [tokens, width] tensor for each forward pass."""
    check_block(model, block)
    states: list[torch.Tensor] = []

    def keep(_block: Any, _inputs: Any, output: Any) -> None:
        states.append(_state(output)[0].float())

    with model.blocks[block].register_forward_hook(keep):
        yield states


def _state(output: Any) -> torch.Tensor:
    return output[0] if isinstance(output, tuple) else output


def check_block(model: LocalModel, block: int) -> None:
    if not 0 <= block < len(model.blocks):
        raise InputError(f"This model has {len(model.blocks)} blocks, so it has no block {block}.")
