"""Trains any missing networks, chooses correctly classified examples, and attacks each with four searches."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steerboard.core.errors import InputError
from steerboard.files.writing import npz_of
from steerboard.methods import classifying
from steerboard.methods.contract import Outcome, Run, tracked
from steerboard.methods.prior_opt import outcome, search, whitebox
from steerboard.methods.prior_opt.data import Data, Settings, check, target_of
from steerboard.methods.prior_opt.outcome import CHANGES, CLASSIFIER, Chosen, Flip, report, summarise
from steerboard.methods.prior_opt.rays import Goal, Logits, Oracle
from steerboard.training.classifiers.networks import Classifier

SURROGATE_CHANNELS, MOST_AIMS, MOST_KEPT = (24, 12, 20), 10, 100


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    study = Study(data, settings, run)
    arms = (
        [outcome.OWN, outcome.WITH_SIGNS, outcome.SIGN_OPT, outcome.CONTROL] if study.has_prior else [outcome.SIGN_OPT]
    )
    run.plan(3 + study.to_train + len(arms))
    run.step("Preparing the classifier", study.prepare)
    for number in range(study.to_train):
        run.step(f"Training surrogate {number + 1}", partial(study.train_surrogate, number))
    chosen = Chosen(**run.step("Choosing examples", study.choose))
    flips = {arm: run.step(arm, partial(study.search, arm, chosen, keep=arm == arms[0])) for arm in arms}
    reference = run.step(outcome.WHITE_BOX, partial(study.with_gradients, chosen))
    found = {arm: [Flip(*each) for each in rows] for arm, rows in flips.items()}
    return summarise(data, settings, study.start.blueprint, chosen, found, reference, trained_here=not study.given)


class Study:
    def __init__(self, data: Data, settings: Settings, run: Run) -> None:
        self.examples, self.settings, self.run = (examples := data.examples), settings, run
        self.start, self.given = data.origin.open(examples, examples.training, run.seed)
        self.given_surrogates = [
            Classifier.load(each.content) if each.content else Classifier.pretrained(each.source)
            for each in data.surrogates
        ]
        check(blueprint := self.start.blueprint, [each.blueprint for each in self.given_surrogates], settings)
        can_train = blueprint.knows(examples) and len(examples.training) >= classifying.FEWEST_TRAINED
        self.to_train = settings.surrogates if can_train and examples.unseen and not self.given_surrogates else 0
        self.has_prior, self.target = bool(self.to_train or self.given_surrogates), target_of(blueprint, settings)
        trains = self.to_train or not self.given or (examples.split_given and examples.unseen)
        self.candidates = examples.unseen if trains else list(range(len(examples.labels)))

    def prepare(self) -> None:
        if not self.given:
            self.run.save(CLASSIFIER, self._trained(self.start, "The classifier"))

    def train_surrogate(self, number: int) -> None:
        self.run.save(f"surrogate-{number}", self._trained(self._built_in(number), f"Surrogate {number + 1}"))

    def choose(self) -> dict[str, Any]:
        order = np.random.default_rng(self.run.seed).permutation(self.candidates)[: max(200, 5 * self.settings.audited)]
        inputs, labels = self.classifier.rows(self.examples, order.tolist())
        if not (logits := self.classifier.logits(inputs)).isfinite().all():
            raise InputError("The classifier's scores are not finite numbers, so it cannot be audited.")
        answers = logits.argmax(1).numpy()
        right, aimed = answers == labels.numpy(), answers == self.target
        if self.target is not None and not aimed.any():
            raise InputError(f"The classifier calls no example '{self.settings.target}', so there is none to aim at.")
        if not (rows := order[right & ~aimed][: self.settings.audited].tolist()):
            raise InputError("The classifier gets none of the examples right, so there is no answer to flip.")
        # Random directions never flip an example of the class that noise falls into, so also start from real examples.
        others = order[np.unique(answers, return_index=True)[1]] if self.target is None else order[aimed]
        return Chosen(rows, others[:MOST_AIMS].tolist(), right.tolist())._asdict()

    def search(self, arm: str, chosen: Chosen, *, keep: bool) -> list[Flip]:
        estimator = search.from_slopes if arm in (outcome.OWN, outcome.CONTROL) else search.from_signs
        surrogates, goals, flips, changed = self._surrogates(arm), self._goals(chosen), [], []
        aims = self.classifier.rows(self.examples, chosen.aims)[0]
        answers = self.classifier.logits(aims)
        for number, goal in enumerate(tracked(self.run, goals)):
            oracle = Oracle(self._logits, goal, self.settings.queries)
            walk = search.Search(oracle, self.settings.probes, self.settings.sigma, self.run.seed * 1_000 + number)
            walk.start([(aim - goal.original)[goal.movable] for aim in aims[goal.flips(answers)]])
            start = oracle.distortion
            walk.descend(estimator, [partial(whitebox.prior, surrogate, goal) for surrogate in surrogates])
            answer = int(self.classifier.logits(oracle.best[None]).argmax())
            flips.append(Flip(oracle.history, _finite(start), oracle.queries, goal.label, answer))
            if number < MOST_KEPT:
                changed.append(oracle.best)
        if keep:
            originals = torch.stack([goal.original for goal in goals[:MOST_KEPT]])
            self.run.save(CHANGES, npz_of(original=originals.numpy(), changed=torch.stack(changed).numpy()))
        report(self.run, arm, flips, self.settings)
        return flips

    def with_gradients(self, chosen: Chosen) -> list[float | None]:
        goals = tracked(self.run, self._goals(chosen))
        return [_finite(whitebox.with_gradients(self.classifier, goal)) for goal in goals]

    @cached_property
    def classifier(self) -> Classifier:
        return self._frozen(self.start if self.given else Classifier.load(self.run.load(CLASSIFIER)))

    def _logits(self, inputs: Tensor) -> Tensor:
        return torch.cat([self.classifier(batch) for batch in inputs.split(self.classifier.batch)])

    def _goals(self, chosen: Chosen) -> list[Goal]:
        (inputs, labels), blueprint = self.classifier.rows(self.examples, chosen.rows), self.start.blueprint
        movable = torch.from_numpy(blueprint.movable)
        return [Goal(x, int(y), movable, blueprint.limits, self.target) for x, y in zip(inputs, labels, strict=True)]

    def _surrogates(self, arm: str) -> list[Logits]:
        trained = [Classifier.load(self.run.load(f"surrogate-{n}")) for n in range(self.to_train)]
        networks = {outcome.SIGN_OPT: [], outcome.CONTROL: [self._built_in(0)]}.get(
            arm, self.given_surrogates or trained
        )
        return [whitebox.adapted_to(self.start.blueprint, self._frozen(network)) for network in networks]

    def _built_in(self, number: int) -> Classifier:
        """An untrained surrogate, which differs from the audited classifier in its width and its seed."""
        blueprint = self.start.blueprint
        side = min(blueprint.side, self.settings.side) if blueprint.config else blueprint.side
        changes = {"config": None, "side": side, "channels": SURROGATE_CHANNELS[number]}
        return Classifier(blueprint.model_copy(update=changes), self.run.seed + 1_000 + number)

    def _trained(self, network: Classifier, name: str) -> bytes:
        rows, epochs = network.rows(self.examples, self.examples.training), self.settings.training_epochs
        return classifying.train(network, name, rows, epochs, self.run).dump()

    def _frozen(self, network: Classifier) -> Classifier:
        return network.placed(self.run.gpus).eval().requires_grad_(False)


def _finite(distortion: float) -> float | None:
    return distortion if distortion < math.inf else None
