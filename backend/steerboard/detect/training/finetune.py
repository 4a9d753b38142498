"""Fine-tuning an encoder, with LoRA, to say of each token whether an LLM produced it, and whether by editing."""

import json
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from steerboard.core.errors import InputError
from steerboard.detect.training.corpora import LabelledText, Piece
from steerboard.detect.training.samples import Windows, count_words, excerpt
from steerboard.lm import hardware
from steerboard.serving.embedded.projections import Projection, quantise_all
from steerboard.serving.encoder.training import AdapterTrainer

OUTPUTS = ("llm", "edited")  # Two log-odds: that an LLM produced the token, and, if one did, that it was editing.
SHAPES = ((10, 40), (6, 64), (4, 104), (2, 192))  # A step's batches, as (windows, tokens). Short ones teach most.
EDITED_WEIGHT = 0.25  # The weight of the "edited" output in the loss.
WARM_UP = 0.03
MINING_AT = (0.12, 0.24, 0.35, 0.44, 0.57, 0.7, 0.83)  # The fractions of the run at which hard negatives are mined.
MINED_WORDS, HARDEST = 60, 0.12
UNDATED = ("faid", "l2r")  # Their hardest "human" texts may well be a model's, so they are not mined.
FORMAL, FORMAL_WEIGHT = ("essay", "academic", "how-to", "letters and posts"), 8  # Most false alarms fall on these.
SAVE_SECONDS = 120


@dataclass(frozen=True)
class TrainingConfig:
    encoder: str
    steps: int
    revision: str | None = None
    rank: int = 32
    learning_rate: float = 6e-4
    mined: int = 2_500  # Human passages that are read in each search for hard ones.
    layers: int | None = None  # If set, only this many of the encoder's first layers are kept.
    seed: int = 0


SHIPPED = TrainingConfig(
    "distilbert/distilroberta-base", steps=7_700, revision="fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b"
)


class Trainer(AdapterTrainer):
    def __init__(self, recipe: TrainingConfig, base: Path, texts: Sequence[LabelledText], threads: int) -> None:
        self.recipe, self.step, self._texts, self._windows = recipe, 0, texts, Windows(texts)
        torch.manual_seed(recipe.seed)
        depth = {"num_hidden_layers": recipe.layers} if recipe.layers else {}
        super().__init__(base, OUTPUTS, rank=recipe.rank, alpha=recipe.rank, threads=threads, **depth)
        self._network.eval()  # No dropout: most windows are seen only once.
        self._optimiser = torch.optim.AdamW(self._weights.values(), betas=(0.9, 0.98), weight_decay=0, fused=True)
        if hardware.has_packed_kernels(self._device, torch.float32):
            quantise_base(self._network, lambda: [self._gradients(batch) for batch in self._batches(-1)])

    def train(self, checkpoint: Path) -> None:
        """Train for the recipe's steps, resuming from the checkpoint if there is one."""
        if checkpoint.exists():
            self._restore(checkpoint)
        saved, losses = time.monotonic(), []
        while self.step < self.recipe.steps:
            if self.step in [round(part * self.recipe.steps) for part in MINING_AT]:
                self.mine()
            losses.append(self.take_step(self.step / self.recipe.steps))
            if time.monotonic() - saved > SAVE_SECONDS or self.step == self.recipe.steps:
                self._save(checkpoint)
                print(f"Step {self.step:,} of {self.recipe.steps:,}: loss {sum(losses) / len(losses):.3f}", flush=True)
                saved, losses = time.monotonic(), []

    def take_step(self, progress: float) -> float:
        losses, gradients = zip(*self._workers.map(self._gradients, self._batches(self.step)), strict=True)
        self._update(self._optimiser, gradients, self.recipe.learning_rate * min(progress / WARM_UP, 1 - progress))
        self.step += 1
        return sum(losses) / len(losses)

    def mine(self) -> None:
        """Hard-negative mining: find the human passages that now look most like an LLM's, and draw them more often."""
        rng = random.Random(f"{self.recipe.seed} mining {self.step}")
        dated = [text for text in self._texts if text.generator == "human" and text.source not in UNDATED]
        dated.sort(key=lambda text: rng.expovariate(FORMAL_WEIGHT if text.genre in FORMAL else 1))
        chosen = dated[: self.recipe.mined]
        found = [(text.genre, excerpt(text.pieces, MINED_WORDS, rng, mid_sentence=0)) for text in chosen]
        ranked = sorted(zip(self.log_odds([pieces for _, pieces in found]), found, strict=True), reverse=True)
        for _, (genre, pieces) in ranked[: round(HARDEST * len(ranked))]:
            self._windows.mined[genre].append(pieces)

    def log_odds(self, passages: Sequence[Sequence[Piece]]) -> list[float]:
        """For each short passage, the mean over its tokens of the log-odds that an LLM produced them."""

        @torch.inference_mode()
        def read(places: Sequence[int]) -> list[float]:
            tokens, labels = self._encode([passages[place] for place in places], SHAPES[-1][1])
            known = labels >= 0
            return ((self._logits(tokens)[..., 0] * known).sum(1) / known.sum(1)).tolist()

        order = sorted(range(len(passages)), key=lambda place: count_words(passages[place]))
        batches = self._workers.map(read, [order[start : start + 4] for start in range(0, len(order), 4)])
        return [score for _, score in sorted(zip(order, (each for batch in batches for each in batch), strict=True))]

    def _batches(self, step: int) -> list[tuple[Tensor, Tensor]]:
        rng = random.Random(f"{self.recipe.seed} {step}")
        # A word is at least a token, and seldom less than 1.15, so windows come out full and need little padding.
        return [
            self._encode([self._windows.draw(int(tokens / 1.2), rng) for _ in range(count)], tokens)
            for count, tokens in SHAPES
        ]

    def _encode(self, windows: Sequence[Sequence[Piece]], most_tokens: int) -> tuple[Tensor, Tensor]:
        """Tokens, and their labels: 0 for a person's, 1 for written, 2 for edited and -1 for none."""
        tokenizer, rows = self._tokenizer, []
        for window in windows:
            texts = [f" {piece.plain}" for piece in window]
            encoded = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)
            labels = [("human", "written", "edited").index(piece.author) for piece in window]
            own = [(token, label) for ids, label in zip(encoded["input_ids"], labels, strict=True) for token in ids]
            rows.append([(tokenizer.cls_token_id, -1), *own[: most_tokens - 2], (tokenizer.sep_token_id, -1)])
        padded = [row + [(tokenizer.pad_token_id, -1)] * (max(map(len, rows)) - len(row)) for row in rows]
        tokens, labels_of = torch.tensor(padded, device=self._device).unbind(-1)
        return tokens, labels_of

    def _logits(self, tokens: Tensor) -> Tensor:
        return self._network(input_ids=tokens, attention_mask=(tokens != self._tokenizer.pad_token_id).long()).logits

    def _gradients(self, batch: tuple[Tensor, Tensor]) -> tuple[float, tuple[Tensor, ...]]:
        tokens, labels = batch
        # No label smoothing: it caps the log-odds, and a threshold at 1% lies among the highest of them.
        targets = torch.stack([labels > 0, labels == 2], -1).float()
        losses = binary_cross_entropy_with_logits(self._logits(tokens), targets, reduction="none")
        known = labels >= 0
        loss, edited = losses[..., 0][known].mean(), losses[..., 1][labels > 0].sum() / known.sum()
        return loss.item(), torch.autograd.grad(loss + EDITED_WEIGHT * edited, list(self._weights.values()))

    def _save(self, checkpoint: Path) -> None:
        tensors = {f"weight/{name}": weight.detach() for name, weight in self._weights.items()}
        for name, weight in self._weights.items():
            tensors |= {f"{moment}/{name}": value for moment, value in self._optimiser.state[weight].items()}
        state = {"recipe": asdict(self.recipe), "step": self.step, "mined": self._windows.mined}
        save_file(tensors, unfinished := checkpoint.with_suffix(".part"), {"state": json.dumps(state)})
        unfinished.replace(checkpoint)

    def _restore(self, checkpoint: Path) -> None:
        with safe_open(checkpoint, "pt") as file:
            state = json.loads(file.metadata()["state"])
        if state["recipe"] != asdict(self.recipe):
            raise InputError(f"{checkpoint} is from a run with other settings. Delete it, or name another folder.")
        self.step = state["step"]
        for genre, passages in state["mined"].items():
            self._windows.mined[genre] = [[Piece(*piece) for piece in passage] for passage in passages]
        for key, value in load_file(checkpoint, self._device).items():
            part, name = key.split("/")
            if part == "weight":
                self._weights[name].data.copy_(value)
            else:
                self._optimiser.state[self._weights[name]][part] = value


class FrozenLinear(torch.nn.Module):
    """A layer that multiplies in 8 bits, forwards and backwards. On a CPU, this trains about 1.5 times as fast."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.forwards = Projection(layer.weight.detach(), None if layer.bias is None else layer.bias.detach(), {})
        self.backwards = Projection(layer.weight.detach().T.contiguous(), None, {})

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return _Product.apply(inputs, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, layer: FrozenLinear) -> torch.Tensor:
        context.layer = layer
        return layer.forwards(inputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        return context.layer.backwards(gradients[0]), None


def quantise_base(network: torch.nn.Module, sample_pass: Callable[[], object]) -> None:
    """Replace the layers under a PEFT model's adapters. `sample_pass` shows them typical inputs and gradients."""
    for module in list(network.modules()):
        if isinstance(base := getattr(module, "base_layer", None), torch.nn.Linear):
            module.base_layer = FrozenLinear(base)
    quantise_all(network, sample_pass)
