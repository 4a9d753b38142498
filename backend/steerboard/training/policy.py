"""A private copy of a chat model, with LoRA on its top blocks, and the log-probabilities that it gives.

The blocks below never change, so their output for a text is worked out once.
"""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import peft
import safetensors.torch
import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

from steerboard.errors import InputError
from steerboard.serving import adapters
from steerboard.serving.embedded.model import LocalModel
from steerboard.training.sequences import Chat, Group, Packing, Scored

SLICE = 256  # Places whose logits exist at once. A long document's would fill gigabytes.
CACHE_BYTES = 10**9
CHECK: Group = tuple(Scored((40, 41, 42, *end), (2, 3, 4)) for end in ((43, 44), (45, 46)))

Weights = dict[str, Tensor]


class Policy:
    def __init__(self, model: LocalModel, source: str, *, blocks: int, rank: int, seed: int) -> None:
        """`model` is changed. Dropout stays off, so that the same text always gets the same score."""
        self.model, self.chat = model, Chat(model)
        self._config, self._decoder = model.network.config.get_text_config(), model.network.get_decoder()
        self._frozen = list(model.blocks[: max(0, len(model.blocks) - blocks)])
        self._below: dict[tuple[Group, bool], Tensor] = {}
        self._room, self._returns_tuple = CACHE_BYTES, False

        layers = {
            name: layer
            for name, layer in model.blocks[-1].named_modules()
            if isinstance(layer, torch.nn.Linear | Conv1D)
        }
        self._lora = peft.LoraConfig(
            task_type="CAUSAL_LM",
            r=rank,
            lora_alpha=2 * rank,
            target_modules=sorted({name.rpartition(".")[2] for name in layers}),
            layers_to_transform=list(range(len(self._frozen), len(model.blocks))),
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
        )
        torch.manual_seed(seed)
        self._tuned = peft.get_peft_model(model.network, self._lora).eval()
        self._lora.base_model_name_or_path, self._lora.revision = source, model.revision
        self.parameters = {name: own for name, own in self._tuned.named_parameters() if own.requires_grad}
        self.untouched = self.weights()

        self._packs = True
        self._packs = self._agrees()
        if not (self._packs or self._agrees()):
            raise InputError(f"{source} can answer, but its architecture cannot be trained here.")

    def log_probs(self, group: Group, which: Sequence[int] | None = None) -> Tensor:
        """For each sequence, or those at `which`: the sum of its scored tokens' log-probabilities."""
        return torch.stack([self._token_log_probs(*each).sum() for each in self._predictors(group, which)])

    @torch.no_grad()
    def distributions(self, group: Group, which: Sequence[int] | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """For each sequence: every token's log-probability at its scored places, and the tokens that stand there."""
        for states, targets in self._predictors(group, which):
            yield self._head(states), targets

    def weights(self) -> Weights:
        return {name: own.detach().to("cpu", copy=True) for name, own in self.parameters.items()}

    @torch.no_grad()
    def load(self, weights: Weights) -> None:
        for name, own in self.parameters.items():
            own.copy_(weights[name])

    def adapter(self) -> bytes:
        """A zip of the folder that peft saves."""
        tensors = peft.get_peft_model_state_dict(self._tuned, save_embedding_layers=False)
        config = json.dumps(self._lora.to_dict() | {"inference_mode": True}, default=sorted, indent=1)
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr(zipfile.ZipInfo(adapters.CONFIG), config)
            archive.writestr(zipfile.ZipInfo(adapters.WEIGHTS), safetensors.torch.save(tensors, {"format": "pt"}))
        return content.getvalue()

    def _predictors(self, group: Group, which: Sequence[int] | None) -> Iterator[tuple[Tensor, Tensor]]:
        """The last state before each scored token, and those tokens."""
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
        with self._skipping(self._lower_states(group, whole)[:, origins]) if self._frozen else ExitStack():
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
        if (key := (group, self._packs)) in self._below:
            return self._below[key]
        outputs = []

        def stop(_block: Any, _inputs: Any, output: Any) -> None:
            self._returns_tuple = isinstance(output, tuple)
            outputs.append(output[0] if self._returns_tuple else output)
            raise _FarEnough

        with torch.no_grad(), self._frozen[-1].register_forward_hook(stop), suppress(_FarEnough):
            self._read(packing)
        if (room := self._room - outputs[0].nbytes) >= 0:
            self._below[key], self._room = outputs[0], room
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
        if (
            scale := (getattr(self._config, "logit_scale", None) or 1) / getattr(self._config, "logits_scaling", 1)
        ) != 1:
            logits = logits * scale
        if cap := getattr(self._config, "final_logit_softcapping", None):
            logits = cap * (logits / cap).tanh()
        return logits.log_softmax(-1)

    def _token_log_probs(self, states: Tensor, targets: Tensor) -> Tensor:
        """The head is frozen, so a slice's gradient is taken at once, and its logits need not be kept."""
        parts = []
        for own, tokens in zip(states.split(SLICE), targets.split(SLICE), strict=True):
            free = own.detach().requires_grad_(own.requires_grad)
            values = self._head(free).gather(-1, tokens[:, None])[:, 0]
            if own.requires_grad:
                [slopes] = torch.autograd.grad(values.sum(), free)
                values = values.detach() + ((own - own.detach()) * slopes).sum(-1)
            parts.append(values)
        return torch.cat(parts)

    @torch.no_grad()
    def _agrees(self) -> bool:
        """Whether these short cuts give what the model's own code does."""
        expected = []
        for tokens, places in CHECK:
            logits = self.model.network(torch.tensor([tokens], device=self.model.device), use_cache=False).logits
            expected.append(logits[0].log_softmax(-1)[[n - 1 for n in places], [tokens[n] for n in places]].sum())
        with suppress(RuntimeError, TypeError, ValueError, LookupError, AttributeError):
            return torch.allclose(self.log_probs(CHECK), torch.stack(expected), rtol=1e-4)
        return False


class _FarEnough(Exception):
    """Ends a pass at the last frozen block."""
