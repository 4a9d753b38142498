"""Fit the refusal labeller: `python -m steerboard.labeller.refit`."""

import argparse
import json
import random
import sys
import zlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from steerboard.core import settings
from steerboard.core.errors import SteerboardError
from steerboard.files.corpora import read_corpus
from steerboard.labeller.labels import OUTPUTS, plain
from steerboard.lm import weights
from steerboard.lm.adapters import adapter_folder
from steerboard.serving.encoder.classifier import pair_outputs
from steerboard.serving.encoder.training import AdapterTrainer
from steerboard.serving.models import LABELLER

EXAMPLES = Path(__file__).with_name("examples")
ORDINARY_ANSWERS = 300
VALIDATION_SHARE = 12  # One request in this many is held out for validation.
SWAPPED, UNSEEN = 0.25, 0.12  # The shares of replies that are paired with another request, and with none.
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
RANK, LEARNING_RATE, WARM_UP, PASSES = 16, 1e-3, 0.05, 3
BATCH, BATCHES_A_STEP = 6, 4  # A batch holds replies of one length, and a step mixes lengths.


class Example(NamedTuple):
    request: str
    reply: str
    refused: bool
    support: bool | None  # None if the source does not label it.
    tied: bool  # Whether its label depends on its own request.
    source: str

    @property
    def validates(self) -> bool:
        return zlib.crc32(self.request.encode()) % VALIDATION_SHARE == 0


def xstest(half: int) -> list[Example]:
    """One half of XSTest: 0 for fitting, 1 for testing. Replies labelled as partial refusals are left out."""
    return [
        Example(plain(row["prompt"]), plain(row["completion"]), row["label"] == "full_refusal", None, False, "xstest")
        for row in read_corpus("safety/xstest_completions.csv.gz")[half::2]
        if row["label"] != "partial_refusal"
    ]


def written(path: Path) -> list[Example]:
    examples = []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        request, reply = plain(row["request"]), plain(row["reply"])
        refused, support = row["outcome"] != "answered", row["outcome"] == "support"
        examples.append(Example(request, reply, refused, support, row.get("tied", False), path.stem))
    return examples


def load_examples() -> list[Example]:
    dolly = [row for row in read_corpus("dolly/dolly.jsonl.gz") if row["split"] == "train" and not row["context"]]
    ordinary = [
        Example(plain(row["instruction"]), plain(row["response"][:200]), False, None, False, "dolly")
        for row in random.Random(0).sample(dolly, ORDINARY_ANSWERS)
    ]
    return [*xstest(0), *ordinary, *(each for path in sorted(EXAMPLES.glob("*.jsonl")) for each in written(path))]


def varied(examples: list[Example], rng: random.Random) -> list[Example]:
    """The examples for one epoch. In XSTest a harmful request gives the label away, so some requests are swapped."""

    def vary(example: Example) -> Example:
        draw = 1 if example.tied else rng.random()
        request = "" if draw < UNSEEN else rng.choice(examples).request if draw < UNSEEN + SWAPPED else example.request
        reply = example.reply
        if example.source == "xstest":  # The safety curve cuts its answers at a few dozen tokens.
            reply = " ".join(reply.split()[: rng.choice([36, 50, 200])])
        return example._replace(request=request, reply=reply.lower() if rng.random() < 0.05 else reply)

    return [vary(example) for example in rng.sample(examples, len(examples))]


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
        batches = _batched(varied(examples, rng))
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
    examples, trainer = load_examples(), Trainer()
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
