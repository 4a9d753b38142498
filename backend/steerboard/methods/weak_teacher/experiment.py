"""The teacher labels the hidden pairs, and identical students learn from each kind of label."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from steerboard.methods.contract import Asset, Outcome, Run, report_estimate
from steerboard.methods.preferences import LENGTH, by_length, embedded, sample
from steerboard.methods.weak_teacher import baselines, charts, outcome
from steerboard.methods.weak_teacher.cases import FEWEST_PROMPTS, Cases, Material
from steerboard.methods.weak_teacher.learners import DpoLearner, HeadLearner, Lesson, confidence
from steerboard.methods.weak_teacher.settings import Settings
from steerboard.training.heads import Array
from steerboard.votes.preferences import Pair, Preferences

if TYPE_CHECKING:
    from steerboard.training.trainer import Trainer

STUDENTS, ADAPTER = 5, "adapter.zip"


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    teacher_steps = 3 + (DpoLearner.STEPS if settings.teacher == "dpo" else 0)
    student_steps = 1 + STUDENTS * (DpoLearner.STEPS if settings.student == "dpo" else 1)
    run.plan(teacher_steps + student_steps + 2 * bool(settings.asked_pairs))
    trainers, problems = _trainers(settings, run), list[str]()
    labelled, unlabelled = (_fitting(each, trainers, settings.most_tokens) for each in vars(material).values())
    labelled.require(FEWEST_PROMPTS)
    cases = Cases.split(
        sample(labelled.pairs, settings.most_pairs, run.seed), unlabelled.pairs, settings.labelled, run.seed
    )

    def head_learner(step: str, encoder: str, pairs: list[Pair]) -> HeadLearner:
        return HeadLearner(cases, embedded(run, step, encoder, [pair[:3] for pair in pairs]), run)

    def dpo_learner(trainer: "Trainer") -> DpoLearner:
        groups = [
            trainer.policy.chat.answers(pair.prompt, pair[1:3], settings.most_tokens) or () for pair in cases.pairs
        ]
        return DpoLearner(trainer, groups, settings.beta, run, problems)

    # Margins on the test pairs, signed so that a positive one agrees with the label.
    tested: dict[str, Array] = {}
    given, asked = Lesson(cases.taught, cases.labels[cases.taught]), np.r_[cases.unseen, cases.fresh]
    margins = np.zeros(len(cases.pairs))
    margins[asked] = head_learner("The teacher reads", settings.encoder, cases.pairs).learn(
        "Head teacher", given, asked
    )
    if "teacher" in trainers:
        tested["A head as the teacher"] = (margins * cases.labels)[cases.test]
        margins[asked] = dpo_learner(trainers.pop("teacher")).learn(charts.TEACHER, given, asked)
    run.step("Agreement by confidence", partial(_report_confidence, cases, margins, run))

    if "student" in trainers:
        student: HeadLearner | DpoLearner = dpo_learner(trainers["student"])
    else:
        student = head_learner(
            "The students read", settings.student_encoder, cases.pairs[: len(cases.pairs) - len(cases.fresh)]
        )
    students = {
        name: student.learn(name, lesson, cases.test) * cases.labels[cases.test]
        for name, lesson in lessons(cases, margins, run.seed).items()
    }
    if "student" in trainers:
        run.step("The adapter", lambda: run.save(ADAPTER, trainers["student"].at(charts.WEAK).adapter()))

    test = cases.ordered(cases.test, cases.labels[cases.test])
    tested[LENGTH] = by_length(cases.ordered(given.places, given.labels), test)
    if few := test[: settings.asked_pairs]:
        for name, ask in ((baselines.LIKELIHOOD, baselines.by_likelihood), (baselines.JUDGE, baselines.by_judge)):
            tested[name] = np.array(run.step(name, partial(ask, few, settings, run)))

    found = outcome.outcome(cases, margins, students | tested)
    found.warnings = (
        labelled.warnings
        + [f"Among the pairs to label: {each}" for each in unlabelled.warnings]
        + problems
        + found.warnings
    )
    found.metrics |= labelled.counts
    if (used := len(cases.pairs) - len(cases.fresh)) < len(labelled.pairs):
        found.notes.append(f"This size uses {used:,} of the {len(labelled.pairs):,} usable pairs.")
    if "student" in trainers:
        found.downloads[ADAPTER] = Asset("adapter", "The weakly taught student's adapter")
    else:
        found.notes.append("The students are heads on a larger encoder: a stand-in for the paper's language models.")
    return found


def lessons(cases: Cases, margins: Array, seed: int) -> dict[str, Lesson]:
    hidden = cases.hidden
    weak, original = np.sign(margins[hidden]), cases.labels[hidden]
    return {
        charts.WEAK: Lesson(hidden, weak),
        charts.WEIGHTED: Lesson(hidden, weak, confidence(margins[hidden])),
        charts.ORIGINAL: Lesson(hidden, original),
        charts.ALONE: Lesson(cases.taught, cases.labels[cases.taught]),
        charts.RANDOM: Lesson(hidden, original * np.random.default_rng(seed).permutation(weak * original)),
    }


def _trainers(settings: Settings, run: Run) -> dict[str, "Trainer"]:
    models = {"teacher": settings.teacher_model, "student": settings.model}
    if not (models := {role: name for role, name in models.items() if getattr(settings, role) == "dpo"}):
        return {}
    from steerboard.training.trainer import Trainer

    return {role: Trainer(run.model(name).source, settings, run) for role, name in models.items()}


def _fitting(found: Preferences, trainers: dict[str, "Trainer"], most_tokens: int) -> Preferences:
    for trainer in trainers.values():
        found = found.where(partial(trainer.policy.chat.fits, most_tokens=most_tokens))
    return found


def _report_confidence(cases: Cases, margins: Array, run: Run) -> None:
    surest = outcome.by_confidence(cases, margins)
    for percent in range(10, 101, 10):
        kept = surest[: max(1, len(surest) * percent // 100)]
        report_estimate(run, charts.CONFIDENCE, charts.TEACHER, percent, outcome.agreement(cases, margins, kept))
        run.report(charts.CONFIDENCE, "A coin", percent, 0.5)
