"""Train what is lacking, choose examples that the classifier gets right, and search from each in four ways."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steerboard.core import settings as environment
from steerboard.core.errors import InputError
from steerboard.files.writing import npz_of
from steerboard.lm import hardware
from steerboard.methods import classifying
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.prior_opt import charts, search, whitebox
from steerboard.methods.prior_opt.material import Material, check, target_of
from steerboard.methods.prior_opt.outcome import CHANGES, CLASSIFIER, Chosen, Flip, outcome, report
from steerboard.methods.prior_opt.rays import Goal, Logits, Oracle
from steerboard.methods.prior_opt.settings import Settings
from steerboard.training.classifiers.networks import Classifier

SURROGATE_CHANNELS, MOST_AIMS, MOST_KEPT = (24, 12, 20), 10, 100


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    hardware.use_threads(environment.threads())
    audit = Audit(material, settings, run)
    ways = [charts.OWN, charts.WITH_SIGNS, charts.SIGN_OPT, charts.CONTROL] if audit.helped else [charts.SIGN_OPT]
    run.plan(3 + audit.to_train + len(ways))
    run.step("Preparing the classifier", audit.prepare)
    for number in range(audit.to_train):
        run.step(f"Training surrogate {number + 1}", partial(audit.train_surrogate, number))
    chosen = Chosen(**run.step("Choosing examples", audit.choose))
    flips = {way: run.step(way, partial(audit.search, way, chosen, keep=way == ways[0])) for way in ways}
    reference = run.step(charts.WHITE_BOX, partial(audit.with_gradients, chosen))
    found = {way: [Flip(*each) for each in own] for way, own in flips.items()}
    return outcome(material, settings, audit.start.blueprint, chosen, found, reference, trained_here=not audit.given)


class Audit:
    def __init__(self, material: Material, settings: Settings, run: Run) -> None:
        self.examples, self.settings, self.run = (examples := material.examples), settings, run
        self.start, self.given = material.origin.open(examples, examples.training, run.seed)
        self.own_surrogates = [
            Classifier.load(own.content) if own.content else Classifier.pretrained(own.source)
            for own in material.surrogates
        ]
        check(blueprint := self.start.blueprint, [own.blueprint for own in self.own_surrogates], settings)
        can_train = blueprint.knows(examples) and len(examples.training) >= classifying.FEWEST_TRAINED
        self.to_train = settings.surrogates if can_train and examples.unseen and not self.own_surrogates else 0
        self.helped, self.target = bool(self.to_train or self.own_surrogates), target_of(blueprint, settings)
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
        # No random direction flips an example of the class that noise is given, so each starts with another's.
        others = order[np.unique(answers, return_index=True)[1]] if self.target is None else order[aimed]
        return Chosen(rows, others[:MOST_AIMS].tolist(), right.tolist())._asdict()

    def search(self, way: str, chosen: Chosen, *, keep: bool) -> list[Flip]:
        estimator = search.from_slopes if way in (charts.OWN, charts.CONTROL) else search.from_signs
        surrogates, goals, flips, changed = self._surrogates(way), self._goals(chosen), [], []
        aims = self.classifier.rows(self.examples, chosen.aims)[0]
        answers = self.classifier.logits(aims)
        for number, goal in enumerate(goals):
            oracle = Oracle(self._logits, goal, self.settings.queries)
            walk = search.Search(oracle, self.settings.probes, self.settings.sigma, self.run.seed * 1_000 + number)
            walk.start([(aim - goal.original)[goal.movable] for aim in aims[goal.flips(answers)]])
            start = oracle.distortion
            walk.descend(estimator, [partial(whitebox.prior, surrogate, goal) for surrogate in surrogates])
            answer = int(self.classifier.logits(oracle.best[None]).argmax())
            flips.append(Flip(oracle.history, _finite(start), oracle.queries, goal.label, answer))
            changed += [oracle.best] * (number < MOST_KEPT)
            self.run.advance((number + 1) / len(goals))
        if keep:
            originals = torch.stack([goal.original for goal in goals[:MOST_KEPT]])
            self.run.save(CHANGES, npz_of(original=originals.numpy(), changed=torch.stack(changed).numpy()))
        report(self.run, way, flips, self.settings)
        return flips

    def with_gradients(self, chosen: Chosen) -> list[float | None]:
        goals, found = self._goals(chosen), []
        for goal in goals:
            found.append(_finite(whitebox.with_gradients(self.classifier, goal)))
            self.run.advance(len(found) / len(goals))
        return found

    @cached_property
    def classifier(self) -> Classifier:
        return self._frozen(self.start if self.given else Classifier.load(self.run.load(CLASSIFIER)))

    def _logits(self, inputs: Tensor) -> Tensor:
        return torch.cat([self.classifier(batch) for batch in inputs.split(self.classifier.batch)])

    def _goals(self, chosen: Chosen) -> list[Goal]:
        (inputs, labels), blueprint = self.classifier.rows(self.examples, chosen.rows), self.start.blueprint
        movable = torch.from_numpy(blueprint.movable)
        return [Goal(x, int(y), movable, blueprint.limits, self.target) for x, y in zip(inputs, labels, strict=True)]

    def _surrogates(self, way: str) -> list[Logits]:
        trained = self.own_surrogates or [
            Classifier.load(self.run.load(f"surrogate-{n}")) for n in range(self.to_train)
        ]
        networks = {charts.SIGN_OPT: [], charts.CONTROL: [self._built_in(0)]}.get(way, trained)
        return [whitebox.speaking_for(self.start.blueprint, self._frozen(network)) for network in networks]

    def _built_in(self, number: int) -> Classifier:
        """Of another width, and from another seed, than the classifier."""
        blueprint = self.start.blueprint
        side = min(blueprint.side, self.settings.side) if blueprint.config else blueprint.side
        changes = {"config": None, "side": side, "channels": SURROGATE_CHANNELS[number]}
        return Classifier(blueprint.model_copy(update=changes), self.run.seed + 1_000 + number)

    def _trained(self, network: Classifier, name: str) -> bytes:
        rows, epochs = network.rows(self.examples, self.examples.training), self.settings.training_epochs
        return classifying.train(network.placed(self.run.gpus), name, rows, epochs, self.run).dump()

    def _frozen(self, network: Classifier) -> Classifier:
        return network.placed(self.run.gpus).eval().requires_grad_(False)


def _finite(distortion: float) -> float | None:
    return distortion if distortion < math.inf else None
