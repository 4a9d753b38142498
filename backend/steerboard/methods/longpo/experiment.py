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
from steerboard.methods.longpo.data import FEWEST, Corpus, Document, Settings, split
from steerboard.methods.longpo.objective import Example, Recipe, objective, recipes
from steerboard.methods.longpo.outcome import MARGIN, TRADE_OFF, Dataset, Metrics, adapter_file, gap_alone, summarise
from steerboard.methods.longpo.turns import QUESTION_TOKENS, Turn, prompt, write_turns
from steerboard.methods.preferences import shuffled
from steerboard.serving.protocol import Sampling
from steerboard.training import losses
from steerboard.training.sequences import Group
from steerboard.training.trainer import Stage, Trainer

DOCUMENTS_A_STEP, CHECKPOINTS, SHORT_TOKENS = 8, 2, 160
FRAME_TOKENS = 64  # Room in each turn for the chat template and the instruction.


def experiment(corpus: Corpus, settings: Settings, run: Run) -> Outcome:
    trainer, arms = Trainer(run.model(settings.model).source, settings, run), recipes(settings.weight)
    chat, window = trainer.policy.chat, trainer.policy.model.context

    def fits(document: Document) -> bool:
        """Whether the document fits the model's window, with the longest that its turns could be."""
        question = max([QUESTION_TOKENS, *(len(chat.encode(each.question)) for each in document.given)])
        turn = FRAME_TOKENS + question + settings.answer_tokens
        return len(chat.encode(document.text)) + settings.turns * turn <= window

    fitting = list(filter(fits, corpus.documents))
    if len(fitting) < FEWEST:
        raise InputError(
            f"{settings.model} reads {window:,} tokens, which {len(fitting)} documents fit. Read fewer words at once."
        )
    trained, tested = (list(filter(fits, side)) for side in split(fitting, settings, run.seed))
    writing = sum(len(range(0, len(side), DOCUMENTS_A_STEP)) for side in (trained, tested))
    run.plan(writing + 1 + len(arms) * (CHECKPOINTS + 1))

    held_out = _turns("Held-out", tested, False, settings, run)
    training = _turns("Training", trained, settings.own_questions, settings, run)
    left_out = Counter(turn.flaw for _, turns in training for turn in turns if turn.flaw)
    pairs = [(each, kept) for each, turns in training if (kept := [turn for turn in turns if not turn.flaw])]
    asked = [(each, turn) for each, turns in held_out for turn in turns if turn.short]
    if not asked:
        raise InputError(
            f"{settings.model} wrote no question and answer for the held-out documents. Try a larger model."
        )
    overlong = len(corpus.documents) - len(fitting) + min(len(fitting), settings.documents) - len(trained) - len(tested)
    data = Dataset(pairs, asked, left_out, overlong, corpus.warnings)
    if not pairs:
        run.plan(writing)
        return gap_alone(data)

    tasks = shuffled(corpus.short_tasks, run.seed)
    groups = (chat.answers(question, [answer], SHORT_TOKENS) for question, answer in tasks)
    if not (short := list(islice(filter(None, groups), settings.short_tasks))):
        raise InputError(f"No short task fits in {SHORT_TOKENS} tokens.")
    study = Study(trainer, data, short, settings, run)
    untrained_answers = [turn.long for _, turn in asked]
    start = Metrics(**run.step("Before training", lambda: study.evaluate(None, untrained_answers)._asdict()))
    examples = [Example.of(chat, each.text, turns) for each, turns in pairs]
    metrics = {name: study.train(name, recipe, examples, start) for name, recipe in arms.items()}
    data.warnings += trainer.problems
    return summarise(data, start, metrics)


@dataclass
class Study:
    trainer: Trainer
    data: Dataset
    short_tasks: Sequence[Group]
    settings: Settings
    run: Run

    def train(self, name: str, recipe: Recipe, examples: Sequence[Example], start: Metrics) -> Metrics:
        preference_losses = list[float]()

        def report(update: int, loss: float) -> None:
            if recipe.weight:
                size = len(batches[update - 1])
                self.run.report(MARGIN, name, update, fmean(preference_losses[-size:]))

        def test() -> dict[str, Any]:
            self.run.save(adapter_file(name), adapter := self.trainer.at(name).adapter())
            metrics = self.evaluate(name, self._answers(adapter))
            gain, drift = metrics.gain(start, self.data), metrics.drift(start)
            report_estimate(self.run, TRADE_OFF, name, drift.value or 0, gain)
            return metrics._asdict()

        goal = objective(self.trainer, examples, recipe, self.settings.beta, preference_losses.append)
        stage = Stage(name, len(examples), goal, self.settings.epochs, CHECKPOINTS, report=report)
        batches = self.trainer.batches(stage)
        self.trainer.train(stage)
        return Metrics(**self.run.step(f"{name}, tested", test))

    @torch.no_grad()
    def evaluate(self, stage: str | None, answers: list[str]) -> Metrics:
        """Score a stage's model. Each held-out question is asked alone, but those on one document share a pass."""
        metrics, chat = Metrics(answers, [], [], [], []), self.trainer.policy.chat
        for text in dict.fromkeys(each.text for each, _ in self.data.asked):
            singles = [Example.of(chat, text, [turn]) for each, turn in self.data.asked if each.text == text]
            from_passage = [next(self.trainer.at(None).distributions(each.short[0], [0]))[0] for each in singles]
            scored = self.trainer.at(stage).distributions(tuple(side for each in singles for side in each.long[:2]))
            for example, teacher, chosen, rejected in zip(singles, from_passage, scored, scored, strict=False):
                sums = torch.stack([rows.gather(1, tokens[:, None]).sum() for rows, tokens in (chosen, rejected)])
                metrics.log_probs.append(float(sums[0]) / len(teacher))
                reference = self.trainer.reference(None, example.short[0])
                metrics.margins.append(float(losses.margin(sums, reference, self.settings.beta)))
                metrics.divergences.append(float((chosen[0].exp() * (chosen[0] - teacher)).sum(1).mean()))
        for group in self.short_tasks:
            metrics.short_losses.append(float(losses.sft(self.trainer.policy.log_probs(group), len(group[0].places))))
        return metrics

    def _answers(self, adapter: bytes) -> list[str]:
        sampling = Sampling(max_tokens=self.settings.answer_tokens)
        asked = [(prompt(each.text, turn.question), sampling) for each, turn in self.data.asked]
        with adapters.unpacked(adapter) as folder:
            return [answer.text.strip() for answer in ask_all(self.run, self.settings.model, asked, folder)]


def _turns(
    name: str, documents: Sequence[Document], own_questions: bool, settings: Settings, run: Run
) -> list[tuple[Document, list[Turn]]]:
    rows = []
    for first in range(0, len(documents), DOCUMENTS_A_STEP):
        work = partial(write_turns, documents[first : first + DOCUMENTS_A_STEP], own_questions, settings, run)
        rows += run.step(f"{name} questions from {first}", work)
    return [(document, [Turn(*each) for each in turns]) for document, turns in zip(documents, rows, strict=True)]
