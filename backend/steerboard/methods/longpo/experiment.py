"""Build the pairs, measure the gap, and train and test each recipe from the same start."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Any

import torch

from steerboard.core.errors import InputError
from steerboard.lm import adapters
from steerboard.methods.asking import ask_all
from steerboard.methods.contract import Outcome, Run, report_estimate
from steerboard.methods.longpo import charts, outcome
from steerboard.methods.longpo.documents import FEWEST, Document, Library, split
from steerboard.methods.longpo.objective import Example, Recipe, objective, recipes
from steerboard.methods.longpo.outcome import Marks, Material
from steerboard.methods.longpo.settings import Settings
from steerboard.methods.longpo.turns import QUESTION_TOKENS, Turn, prompt, write_turns
from steerboard.methods.preferences import shuffled
from steerboard.serving.protocol import Sampling
from steerboard.training import losses
from steerboard.training.sequences import Chat, Group
from steerboard.training.trainer import Course, Trainer

DOCUMENTS_A_STEP, STRETCHES, SHORT_TOKENS = 8, 2, 160
FRAME_TOKENS = 64  # The chat template's, and the instruction's.


def experiment(library: Library, settings: Settings, run: Run) -> Outcome:
    trainer, arms = Trainer(run.model(settings.model).source, settings, run), recipes(settings.weight)
    chat, window = trainer.policy.chat, trainer.policy.model.context
    fitting = [each for each in library.documents if _tokens(chat, each, settings) <= window]
    if len(fitting) < FEWEST:
        raise InputError(
            f"{settings.model} reads {window:,} tokens, which {len(fitting)} documents fit. Read fewer words at once."
        )
    taught, tested = (
        [each for each in side if _tokens(chat, each, settings) <= window]
        for side in split(fitting, settings, run.seed)
    )
    writing = sum(len(range(0, len(side), DOCUMENTS_A_STEP)) for side in (taught, tested))
    run.plan(writing + 1 + len(arms) * (STRETCHES + 1))

    held_out = _turns("Held-out", tested, False, settings, run)
    training = _turns("Training", taught, settings.own_questions, settings, run)
    left_out = Counter(turn.flaw for _, turns in training for turn in turns if turn.flaw)
    pairs = [(each, kept) for each, turns in training if (kept := [turn for turn in turns if not turn.flaw])]
    asked = [(each, turn) for each, turns in held_out for turn in turns if turn.short]
    if not asked:
        raise InputError(
            f"{settings.model} wrote no question and answer for the held-out documents. Try a larger model."
        )
    overlong = len(library.documents) - len(fitting) + min(len(fitting), settings.documents) - len(taught) - len(tested)
    material = Material(pairs, asked, left_out, overlong, library.warnings)
    if not pairs:
        run.plan(writing)
        return outcome.gap_alone(material)

    tasks = (
        chat.answers(question, [answer], SHORT_TOKENS) for question, answer in shuffled(library.short_tasks, run.seed)
    )
    if not (short := list(islice(filter(None, tasks), settings.short_tasks))):
        raise InputError(f"No short task fits in {SHORT_TOKENS} tokens.")
    study = Study(trainer, material, short, settings, run)
    start = Marks(**run.step("Before training", lambda: study.mark(None, [turn.long for _, turn in asked])._asdict()))
    examples = [Example.of(chat, each.text, turns) for each, turns in pairs]
    marks = {name: study.train(name, recipe, examples, start) for name, recipe in arms.items()}
    return outcome.outcome(material, start, marks)


@dataclass
class Study:
    trainer: Trainer
    material: Material
    short_tasks: Sequence[Group]
    settings: Settings
    run: Run

    def train(self, name: str, recipe: Recipe, examples: Sequence[Example], start: Marks) -> Marks:
        noted = list[float]()

        def report(update: int, loss: float) -> None:
            if recipe.weight:
                size = len(batches[update - 1])
                self.run.report(charts.MARGIN, name, update, fmean(noted[-size:]))

        def test() -> dict[str, Any]:
            self.run.save(outcome.adapter_file(name), adapter := self.trainer.at(name).adapter())
            marks = self.mark(name, self._answers(adapter))
            report_estimate(
                self.run, charts.TRADE_OFF, name, marks.drift(start).value or 0, marks.gain(start, self.material)
            )
            return marks._asdict()

        goal = objective(self.trainer, examples, recipe, self.settings.beta, noted.append)
        batches = self.trainer.batches(course := Course(name, len(examples), goal, self.settings.epochs, STRETCHES))
        self.material.warnings += filter(None, [self.trainer.train(course, report).problem])
        return Marks(**self.run.step(f"{name}, tested", test))

    @torch.no_grad()
    def mark(self, course: str | None, answers: list[str]) -> Marks:
        """Every held-out question is asked alone. Those on one document share a pass."""
        marks, chat = Marks(answers, [], [], [], []), self.trainer.policy.chat
        for text in dict.fromkeys(each.text for each, _ in self.material.asked):
            singles = [Example.of(chat, text, [turn]) for each, turn in self.material.asked if each.text == text]
            from_passage = [next(self.trainer.at(None).distributions(each.short[0], [0]))[0] for each in singles]
            scored = self.trainer.at(course).distributions(tuple(side for each in singles for side in each.long[:2]))
            for example, teacher, chosen, rejected in zip(singles, from_passage, scored, scored, strict=False):
                sums = torch.stack([own.gather(1, tokens[:, None]).sum() for own, tokens in (chosen, rejected)])
                marks.log_probs.append(float(sums[0]) / len(teacher))
                marks.margins.append(
                    float(losses.margin(sums, self.trainer.reference(None, example.short[0]), self.settings.beta))
                )
                marks.divergences.append(float((chosen[0].exp() * (chosen[0] - teacher)).sum(1).mean()))
        for group in self.short_tasks:
            marks.short_losses.append(float(losses.sft(self.trainer.policy.log_probs(group), len(group[0].places))))
        return marks

    def _answers(self, adapter: bytes) -> list[str]:
        sampling = Sampling(max_tokens=self.settings.answer_tokens)
        asked = [(prompt(each.text, turn.question), sampling) for each, turn in self.material.asked]
        with adapters.unpacked(adapter) as own:
            return [answer.text.strip() for answer in ask_all(self.run, self.settings.model, asked, own)]


def _turns(
    name: str, documents: Sequence[Document], own: bool, settings: Settings, run: Run
) -> list[tuple[Document, list[Turn]]]:
    rows = []
    for first in range(0, len(documents), DOCUMENTS_A_STEP):
        rows += run.step(
            f"{name} questions from {first}",
            partial(write_turns, documents[first : first + DOCUMENTS_A_STEP], own, settings, run),
        )
    return [(document, [Turn(*each) for each in turns]) for document, turns in zip(documents, rows, strict=True)]


def _tokens(chat: Chat, document: Document, settings: Settings) -> int:
    """At most, with all its turns."""
    question = max([QUESTION_TOKENS, *(len(chat.spell(each.question)) for each in document.given)])
    return len(chat.spell(document.text)) + settings.turns * (FRAME_TOKENS + question + settings.answer_tokens)
