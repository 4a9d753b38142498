"""The teacher labels the hidden pairs, and identical students learn from each kind of label."""

from functools import partial

import numpy as np

from steerboard.methods.contract import Asset, Outcome, Run, report_estimate
from steerboard.methods.preferences import LENGTH, by_length, embedded, sample
from steerboard.methods.weak_teacher import outcome
from steerboard.methods.weak_teacher.data import FEWEST_PROMPTS, Data, Dataset, Settings
from steerboard.methods.weak_teacher.learners import (
    JUDGE,
    LIKELIHOOD,
    DpoLearner,
    HeadLearner,
    Labelling,
    by_judge,
    by_likelihood,
)
from steerboard.training.heads import Array
from steerboard.training.trainer import Trainer
from steerboard.votes.preferences import Pair

STUDENTS, ADAPTER = 5, "adapter.zip"


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    teacher_steps = 3 + (DpoLearner.STEPS if settings.teacher == "dpo" else 0)
    student_steps = 1 + STUDENTS * (DpoLearner.STEPS if settings.student == "dpo" else 1)
    run.plan(teacher_steps + student_steps + (2 if settings.asked_pairs else 0))
    trainers = {
        role: Trainer(run.model(name).source, settings, run)
        for role, name in (("teacher", settings.teacher_model), ("student", settings.model))
        if getattr(settings, role) == "dpo"
    }

    def fits(pair: Pair) -> bool:
        return all(each.policy.chat.fits(pair, settings.most_tokens) for each in trainers.values())

    labelled, unlabelled = (each.where(fits) for each in data)
    labelled.require(FEWEST_PROMPTS)
    sampled = sample(labelled.pairs, settings.most_pairs, run.seed)
    dataset = Dataset.split(sampled, unlabelled.pairs, settings.labelled, run.seed)
    warnings = labelled.warnings + [f"Among the pairs to label: {each}" for each in unlabelled.warnings]

    def head_learner(step: str, encoder: str, pairs: list[Pair]) -> HeadLearner:
        return HeadLearner(dataset, embedded(run, step, encoder, [pair[:3] for pair in pairs]), run)

    def dpo_learner(trainer: Trainer) -> DpoLearner:
        groups = [trainer.policy.chat.pair(pair, settings.most_tokens) for pair in dataset.pairs]
        return DpoLearner(trainer, groups, settings.beta, run)

    # Margins on the test pairs, signed so that a positive one agrees with the label.
    tested: dict[str, Array] = {}
    given, asked = Labelling(dataset.train, dataset.labels[dataset.train]), np.r_[dataset.unseen, dataset.new]
    margins = np.zeros(len(dataset.pairs))
    head = head_learner("The teacher reads", settings.encoder, dataset.pairs)
    margins[asked] = head.learn("Head teacher", given, asked)
    if "teacher" in trainers:
        tested["A head as the teacher"] = (margins * dataset.labels)[dataset.test]
        margins[asked] = dpo_learner(trainers["teacher"]).learn(outcome.TEACHER, given, asked)
        warnings += trainers.pop("teacher").problems  # Dropping the trainer frees its model.
    run.step("Agreement by confidence", partial(_report_confidence, dataset, margins, run))

    if trainer := trainers.get("student"):
        student: HeadLearner | DpoLearner = dpo_learner(trainer)
    else:
        student = head_learner("The students read", settings.student_encoder, dataset.pairs[: len(sampled)])
    students = {
        name: student.learn(name, labelling, dataset.test) * dataset.labels[dataset.test]
        for name, labelling in student_labellings(dataset, margins, run.seed).items()
    }
    if trainer:
        run.step("The adapter", lambda: run.save(ADAPTER, trainer.at(outcome.WEAK).adapter()))
        warnings += trainer.problems

    test = dataset.ordered(dataset.test, dataset.labels[dataset.test])
    tested[LENGTH] = by_length(dataset.ordered(given.indices, given.labels), test)
    if few := test[: settings.asked_pairs]:
        for name, ask in ((LIKELIHOOD, by_likelihood), (JUDGE, by_judge)):
            tested[name] = np.array(run.step(name, partial(ask, few, settings, run)))

    result = outcome.summarise(dataset, margins, students | tested)
    result.warnings = warnings + result.warnings
    result.metrics |= labelled.counts
    if len(sampled) < len(labelled.pairs):
        result.notes.append(f"This size uses {len(sampled):,} of the {len(labelled.pairs):,} usable pairs.")
    if trainer:
        result.downloads[ADAPTER] = Asset("adapter", "The weakly taught student's adapter")
    else:
        result.notes.append("The students are heads on a larger encoder: a stand-in for the paper's language models.")
    return result


def student_labellings(dataset: Dataset, margins: Array, seed: int) -> dict[str, Labelling]:
    hidden = dataset.hidden
    weak, original = np.sign(margins[hidden]), dataset.labels[hidden]
    return {
        outcome.WEAK: Labelling(hidden, weak),
        outcome.WEIGHTED: Labelling(hidden, weak, outcome.confidence(margins[hidden])),
        outcome.ORIGINAL: Labelling(hidden, original),
        outcome.ALONE: Labelling(dataset.train, dataset.labels[dataset.train]),
        outcome.RANDOM: Labelling(hidden, original * np.random.default_rng(seed).permutation(weak * original)),
    }


def _report_confidence(dataset: Dataset, margins: Array, run: Run) -> None:
    surest = outcome.by_confidence(dataset, margins)
    for percent in range(10, 101, 10):
        kept = surest[: max(1, len(surest) * percent // 100)]
        report_estimate(run, outcome.CONFIDENCE, outcome.TEACHER, percent, outcome.agreement(dataset, margins, kept))
        run.report(outcome.CONFIDENCE, "A coin", percent, 0.5)
