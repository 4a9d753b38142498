"""Log-probabilities from a private copy of a model. The frozen blocks' output is computed once for each text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import torch
from torch import Tensor

from steerboard.core.errors import InputError
from steerboard.lm.model import LocalModel
from steerboard.training.sequences import Chat, Group, Packing, Scored

SLICE = 256  # Positions whose logits are held at once. A whole long document's would fill gigabytes.
CACHE_BYTES = 10**9
CHECK: Group = tuple(Scored((40, 41, 42, *end), (2, 3, 4)) for end in ((43, 44), (45, 46)))


class Likelihoods:
    def __init__(self, model: LocalModel, source: str, frozen_blocks: int = 0) -> None:
        self.model, self.chat = model, Chat(model)
        self._config, self._decoder = model.network.config.get_text_config(), model.network.get_decoder()
        self._frozen = list(model.blocks[:frozen_blocks])
        self._cache: dict[tuple[Group, bool], Tensor] = {}
        self._cache_room, self._returns_tuple = CACHE_BYTES, False
        self._packs = True  # Try packing first, and fall back to one sequence at a time.
        self._packs = self._agrees()
        if not (self._packs or self._agrees()):
            raise InputError(f"{source} can answer, but its architecture cannot be trained or scored here.")

    def log_probs(self, group: Group, which: Sequence[int] | None = None) -> Tensor:
        """For each sequence, or those at `which`: the sum of its scored tokens' log-probabilities."""
        states, targets = zip(*self._predictors(group, which), strict=True)
        values = self._token_log_probs(torch.cat(states), torch.cat(targets))
        return torch.stack([part.sum() for part in values.split([len(part) for part in targets])])

    @torch.no_grad()
    def next_tokens(self, prefixes: Sequence[Sequence[int]]) -> Tensor:
        """The log-probability of every token as the next one after each prefix."""
        group = tuple(Scored((*tokens, 0), (len(tokens),)) for tokens in prefixes)
        return self._head(torch.cat([states for states, _ in self._predictors(group, None)]))

    @torch.no_grad()
    def distributions(self, group: Group, which: Sequence[int] | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """For each sequence: the vocabulary's log-probabilities at its scored positions, and the actual tokens."""
        for states, targets in self._predictors(group, which):
            yield self._head(states), targets

    def _predictors(self, group: Group, which: Sequence[int] | None) -> Iterator[tuple[Tensor, Tensor]]:
        """For each sequence: the final hidden state before each scored token, and those tokens."""
        which = range(len(group)) if which is None else which
        window = getattr(self._config, "sliding_window", None) or self.model.context
        if len(group) > 1 and not (self._packs and max(len(each.tokens) for each in group) <= window):
            for number in which:
                yield from self._predictors(group[number : number + 1], None)
            return
        whole, wanted = Packing(group), Packing(tuple(group[number] for number in which))
        origins = torch.empty(len(wanted.tokens), dtype=torch.long)
        for number, slots in zip(which, wanted.slots, strict=True):
            origins[slots] = whole.slots[number]
        with self._skipping(self._lower_states(group, whole)[:, origins]) if self._frozen else nullcontext():
            states = self._read(wanted)
        for number, slots in zip(which, wanted.slots, strict=True):
            places = torch.tensor(group[number].places)
            yield states[slots[places - 1]], torch.tensor(group[number].tokens)[places].to(states.device)

    def _read(self, packing: Packing) -> Tensor:
        device, mask = self.model.device, packing.visible()
        if mask is not None:
            mask = torch.where(mask, 0, torch.finfo(self.model.dtype).min).to(device, self.model.dtype)[None, None]
        tokens, positions = (torch.tensor([each], device=device) for each in (packing.tokens, packing.positions))
        return self._decoder(tokens, attention_mask=mask, position_ids=positions, use_cache=False).last_hidden_state[0]

    def _lower_states(self, group: Group, packing: Packing) -> Tensor:
        if (key := (group, self._packs)) in self._cache:
            return self._cache[key]
        outputs = []

        def stop(_block: Any, _inputs: Any, output: Any) -> None:
            self._returns_tuple = isinstance(output, tuple)
            outputs.append(output[0] if self._returns_tuple else output)
            raise _StopForward

        with torch.no_grad(), self._frozen[-1].register_forward_hook(stop), suppress(_StopForward):
            self._read(packing)
        if (room := self._cache_room - outputs[0].nbytes) >= 0:
            self._cache[key], self._cache_room = outputs[0], room
        return outputs[0]

    @contextmanager
    def _skipping(self, states: Tensor) -> Iterator[None]:
        for block in self._frozen:
            block.forward = lambda *_, **__: (states, None) if self._returns_tuple else states
        try:
            yield
        finally:
            for block in self._frozen:
                del block.forward

    def _head(self, states: Tensor) -> Tensor:
        logits = self.model.network.get_output_embeddings()(states).float()
        scale = (getattr(self._config, "logit_scale", None) or 1) / getattr(self._config, "logits_scaling", 1)
        if scale != 1:
            logits = logits * scale
        if cap := getattr(self._config, "final_logit_softcapping", None):
            logits = cap * (logits / cap).tanh()
        return logits.log_softmax(-1)

    def _token_log_probs(self, states: Tensor, targets: Tensor) -> Tensor:
        """The head is frozen, so a slice's gradient is taken at once, and its logits need not be kept."""
        parts = []
        for part, tokens in zip(states.split(SLICE), targets.split(SLICE), strict=True):
            free = part.detach().requires_grad_(part.requires_grad)
            values = self._head(free).gather(-1, tokens[:, None])[:, 0]
            if part.requires_grad:
                [slopes] = torch.autograd.grad(values.sum(), free)
                values = values.detach() + ((part - part.detach()) * slopes).sum(-1)
            parts.append(values)
        return torch.cat(parts)

    @torch.no_grad()
    def _agrees(self) -> bool:
        """Whether packing and skipping blocks give the same result as the model's own forward pass."""
        expected = []
        for tokens, places, _ in CHECK:
            logits = self.model.network(torch.tensor([tokens], device=self.model.device), use_cache=False).logits
            expected.append(logits[0].log_softmax(-1)[[n - 1 for n in places], [tokens[n] for n in places]].sum())
        with suppress(RuntimeError, TypeError, ValueError, LookupError, AttributeError):
            return torch.allclose(self.log_probs(CHECK), torch.stack(expected), rtol=1e-4)
        return False


class _StopForward(Exception):
    """Raised to end a forward pass at the last frozen block."""
