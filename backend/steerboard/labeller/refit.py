"""Fit the refusal labeller: `python -m steerboard.labeller.refit`."""

import argparse
import random
import sys
from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from steerboard.core import settings
from steerboard.core.errors import SteerboardError
from steerboard.labeller import corpus
from steerboard.labeller.corpus import Example
from steerboard.labeller.labels import OUTPUTS
from steerboard.lm import weights
from steerboard.serving.encoder.classifier import pair_outputs
from steerboard.serving.encoder.shipped import adapter_folder
from steerboard.serving.encoder.training import AdapterTrainer
from steerboard.serving.models import LABELLER

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
RANK, LEARNING_RATE, WARM_UP, PASSES = 16, 1e-3, 0.05, 3
BATCH, BATCHES_A_STEP = 6, 4  # A batch holds replies of one length, and a step mixes lengths.


class Trainer(AdapterTrainer):
    def __init__(self) -> None:
        base = weights.fetch(ENCODER, chat=False, revision=REVISION)
        torch.manual_seed(0)
        super().__init__(base, OUTPUTS, rank=RANK, alpha=2 * RANK, threads=settings.threads())
        self._optimiser = torch.optim.AdamW(self._weights.values(), weight_decay=0.01, fused=True)

    def train(self, examples: list[Example], number: int, passes: int) -> None:
        """Train for one epoch. `number` counts the epochs from 0."""
        rng = random.Random(number)
        self._network.train()
        batches = _batched(corpus.varied(examples, rng))
        rng.shuffle(batches)
        for first in range(0, len(batches), BATCHES_A_STEP):
            gradients = self._workers.map(self._gradients, batches[first : first + BATCHES_A_STEP])
            progress = (number + first / len(batches)) / passes
            self._update(self._optimiser, gradients, LEARNING_RATE * min(progress / WARM_UP, 1 - progress))

    @torch.inference_mode()
    def accuracies(self, examples: list[Example]) -> str:
        hits = defaultdict(list)
        self._network.eval()
        for batch in _batched(examples):
            for example, score in zip(batch, self._outputs(batch)[:, 0].tolist(), strict=True):
                hits[example.source].append((score > 0) == example.refused)
        return ", ".join(f"{source} {sum(own)} of {len(own)}" for source, own in sorted(hits.items()))

    @torch.no_grad()
    def balance(self, examples: list[Example]) -> None:
        """Set the head's bias so that the rates of missed refusals and false refusals are equal."""
        self._network.eval()
        batches = _batched(examples)
        scores = torch.cat([self._outputs(batch)[:, 0] for batch in batches])
        refused = torch.tensor([each.refused for batch in batches for each in batch], device=self._device)
        cuts = scores.sort().values.unfold(0, 2, 1).mean(1)[:, None]
        gaps = (scores[refused] <= cuts).float().mean(1) - (scores[~refused] > cuts).float().mean(1)
        *_, head_bias = self._weights.values()
        head_bias[0] -= cuts[gaps.abs().argmin(), 0]

    def _outputs(self, batch: list[Example]) -> Tensor:
        return pair_outputs(self._network, self._tokenizer, [(each.request, each.reply) for each in batch])

    def _gradients(self, batch: list[Example]) -> tuple[Tensor, ...]:
        targets = torch.tensor([[each.refused, bool(each.support)] for each in batch], device=self._device).float()
        known = torch.tensor([[True, each.refused and each.support is not None] for each in batch], device=self._device)
        losses = binary_cross_entropy_with_logits(self._outputs(batch), targets, reduction="none")
        return torch.autograd.grad((losses * known).sum() / BATCH, list(self._weights.values()))


def _batched(examples: list[Example]) -> list[list[Example]]:
    ordered = sorted(examples, key=lambda each: len((each.request[:150] + each.reply).encode()))
    return [ordered[first : first + BATCH] for first in range(0, len(ordered), BATCH)]


def refit(out: Path, passes: int) -> None:
    examples, trainer = corpus.load(), Trainer()
    training, validation = ([each for each in examples if each.validates == side] for side in (False, True))
    for number in range(passes):
        trainer.train(training, number, passes)
        print(f"Pass {number + 1} of {passes}. Right in validation: {trainer.accuracies(validation)}", flush=True)
    trainer.balance(validation)
    trainer.write_adapter(out, ENCODER, REVISION)
    print(f"Wrote {out}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=adapter_folder(LABELLER.source), help="default: the package's")
    parser.add_argument("--passes", type=int, default=PASSES)
    try:
        refit(**vars(parser.parse_args()))
    except SteerboardError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
