"""Adding each request's own vectors to its rows of a mixed batch."""

from functools import partial
from typing import Any

import numpy as np
import torch

from steerboard_vllm.shift import Shift

NEVER = np.iinfo(np.int64).max


class Steering:
    """Forward hooks that add shifts. They read only fixed buffers, so compiled code and CUDA graphs keep working."""

    def __init__(
        self, blocks: torch.nn.ModuleList, like: torch.Tensor, width: int, slots: int, rows: int, *, eager: bool
    ) -> None:
        # By block, then by slot + 1. Entry 0 stays zero, for rows that are not steered.
        self._vectors = like.new_zeros(len(blocks), slots + 1, width)
        self._entries = torch.zeros(rows, dtype=torch.long, device=like.device)
        self._starts = np.full(slots, NEVER)
        self._shifted = np.zeros((slots, len(blocks)), dtype=bool)
        self._eager = eager
        self._active = [False] * len(blocks)
        for number, block in enumerate(blocks):
            block.register_forward_hook(partial(self._add, number))

    def assign(self, slot: int, shift: Shift, prompt_length: int) -> None:
        """Give a slot to a new request, and clear what the previous one left."""
        if self._shifted[slot].any():
            self._vectors[:, slot + 1] = 0
            self._shifted[slot] = False
        self._starts[slot] = prompt_length - 1 if shift else NEVER
        for block, amounts in shift.items():
            self._vectors[block, slot + 1, list(amounts)] = self._vectors.new_tensor(list(amounts.values()))
            self._shifted[slot, block] = True

    def lay_out(self, slots: np.ndarray, edges: np.ndarray, positions: np.ndarray) -> None:
        """In the coming step, `slots[i]` owns rows `edges[i]` to `edges[i + 1]`, from `positions[i]` of its text on."""
        was_active, self._active = any(self._active), self._shifted[slots].any(0).tolist()
        if not (was_active or any(self._active)):
            return
        owners = np.repeat(np.arange(len(slots)), np.diff(edges))
        places = np.arange(len(owners)) - edges[owners] + positions[owners]
        entries = np.where(places >= self._starts[slots[owners]], slots[owners] + 1, 0)
        self._entries.zero_()
        self._entries[: len(entries)] = torch.from_numpy(entries)

    def _add(self, number: int, _block: Any, _inputs: Any, output: Any) -> Any:
        if self._eager and not self._active[number]:
            return output
        # Native models return (hidden, residual), each [tokens, width]; the Transformers backend, [1, tokens, width].
        hidden = output[0] if isinstance(output, tuple) else output
        hidden = hidden + self._vectors[number].index_select(0, self._entries[: hidden.shape[-2]])
        return (hidden, *output[1:]) if isinstance(output, tuple) else hidden


def find_blocks(model: torch.nn.Module, depth: int) -> torch.nn.ModuleList | None:
    """The model's blocks, if exactly one of its module lists has the length `depth`."""
    lists = [module for module in model.modules() if isinstance(module, torch.nn.ModuleList) and len(module) == depth]
    return lists[0] if len(lists) == 1 else None
