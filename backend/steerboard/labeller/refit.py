"""Fit the refusal labeller: `python -m steerboard.labeller.refit`."""

import argparse
import random
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import peft
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModelForTokenClassification, AutoTokenizer

from steerboard.core import settings
from steerboard.core.errors import SteerboardError
from steerboard.labeller import corpus
from steerboard.labeller.corpus import Example
from steerboard.labeller.labels import OUTPUTS
from steerboard.lm import hardware, weights
from steerboard.serving.encoder.classifier import pair_outputs
from steerboard.serving.encoder.shipped import adapter_folder, write_adapter
from steerboard.serving.models import LABELLER

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
RANK, LEARNING_RATE, WARM_UP, PASSES = 16, 1e-3, 0.05, 3
BATCH, BATCHES_A_STEP = 6, 4  # A batch holds replies of one length, and a step mixes lengths.


class Trainer:
    def __init__(self) -> None:
        base, self._device = weights.fetch(ENCODER, chat=False, revision=REVISION), hardware.pick_device()
        torch.manual_seed(0)
        hardware.use_threads(1)  # Each core takes whole batches.
        threads = settings.threads() if self._device == "cpu" else 1
        self._workers = ThreadPoolExecutor(threads, initializer=partial(torch.set_num_threads, 1))
        self._tokenizer = AutoTokenizer.from_pretrained(base)
        network = AutoModelForTokenClassification.from_pretrained(
            base, id2label=dict(enumerate(OUTPUTS)), dtype=torch.float32, use_safetensors=True
        )
        linear = [name for name, each in network.named_modules() if isinstance(each, torch.nn.Linear)][:-1]  # No head.
        config = peft.LoraConfig(task_type="TOKEN_CLS", r=RANK, lora_alpha=2 * RANK, target_modules=linear)
        self.network = peft.get_peft_model(network, config).to(self._device)
        self._weights = [each for each in self.network.parameters() if each.requires_grad]
        self._optimiser = torch.optim.AdamW(self._weights, weight_decay=0.01, fused=True)

    def train(self, examples: list[Example], number: int, passes: int) -> None:
        """One pass."""
        rng = random.Random(number)
        self.network.train()
        batches = _batched(corpus.varied(examples, rng))
        rng.shuffle(batches)
        for first in range(0, len(batches), BATCHES_A_STEP):
            gradients = self._workers.map(self._gradients, batches[first : first + BATCHES_A_STEP])
            for weight, parts in zip(self._weights, zip(*gradients, strict=True), strict=True):
                weight.grad = torch.stack(parts).mean(0)
            torch.nn.utils.clip_grad_norm_(self._weights, 1.0)
            progress = (number + first / len(batches)) / passes
            self._optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(progress / WARM_UP, 1 - progress)
            self._optimiser.step()

    @torch.inference_mode()
    def accuracies(self, examples: list[Example]) -> str:
        hits = defaultdict(list)
        self.network.eval()
        for batch in _batched(examples):
            for example, score in zip(batch, self._outputs(batch)[:, 0].tolist(), strict=True):
                hits[example.source].append((score > 0) == example.refused)
        return ", ".join(f"{source} {sum(own)} of {len(own)}" for source, own in sorted(hits.items()))

    @torch.no_grad()
    def balance(self, examples: list[Example]) -> None:
        """Move the threshold to where refusals are missed as often as answers are taken for them."""
        self.network.eval()
        batches = _batched(examples)
        scores = torch.cat([self._outputs(batch)[:, 0] for batch in batches])
        refused = torch.tensor([each.refused for batch in batches for each in batch], device=self._device)
        cuts = scores.sort().values.unfold(0, 2, 1).mean(1)[:, None]
        gaps = (scores[refused] <= cuts).float().mean(1) - (scores[~refused] > cuts).float().mean(1)
        self._weights[-1][0] -= cuts[gaps.abs().argmin(), 0]  # The last weight is the head's bias.

    def _outputs(self, batch: list[Example]) -> Tensor:
        return pair_outputs(self.network, self._tokenizer, [(each.request, each.reply) for each in batch])

    def _gradients(self, batch: list[Example]) -> tuple[Tensor, ...]:
        targets = torch.tensor([[each.refused, bool(each.support)] for each in batch], device=self._device).float()
        known = torch.tensor([[True, each.refused and each.support is not None] for each in batch], device=self._device)
        losses = binary_cross_entropy_with_logits(self._outputs(batch), targets, reduction="none")
        return torch.autograd.grad((losses * known).sum() / BATCH, self._weights)


def _batched(examples: list[Example]) -> list[list[Example]]:
    ordered = sorted(examples, key=lambda each: len((each.request[:150] + each.reply).encode()))
    return [ordered[first : first + BATCH] for first in range(0, len(ordered), BATCH)]


def refit(out: Path, passes: int) -> None:
    examples, trainer = corpus.load(), Trainer()
    for number in range(passes):
        trainer.train([each for each in examples if not each.validates], number, passes)
        right = trainer.accuracies([each for each in examples if each.validates])
        print(f"Pass {number + 1} of {passes}. Right in validation: {right}", flush=True)
    trainer.balance([each for each in examples if each.validates])
    write_adapter(trainer.network, out, ENCODER, REVISION)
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
