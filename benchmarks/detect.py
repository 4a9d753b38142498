"""The detector on sources and generators left out of its fitting: `python -m benchmarks.detect [--cache FILE]`.

For each source, the whole detector is fitted again without it, without its topics, and without its generators. It is
then tried on the half of that source's topics that no design was chosen by. The last rows try the shipped detector.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from steerboard.detect.corpora import LEARNERS, Row, fitting_topics, rows_of, topics_of
from steerboard.detect.fitting import fit_detector
from steerboard.detect.refit import States
from steerboard.files.corpora import read_corpus
from steerboard.measures.intervals import Rate, mean_interval
from steerboard.methods.pald.detector import Detector, Reading, Signs, shipped, signs_of
from steerboard.methods.pald.gate import Calibration
from steerboard.methods.pald.sentences import split_sentences
from steerboard.methods.pald.splicing import FEWEST_WORDS, KnownText, splice_many
from steerboard.serving.models import SMALL

# Each source, and the generator that other sources share with it. The rest of its generators are its own.
LEFT_OUT = {"adadetect": None, "glimpse": None, "outfox": "gpt-3.5", "liang": "gpt-3.5", "seqxgpt_ood": "gpt-3.5"}
SPLICED, FOR_RIVALS = 400, 30  # Of each source.
LENGTHS = (4, 12, 40, 150, 600)  # Sentences.


@dataclass(frozen=True)
class Tried:
    text: KnownText
    truth: float
    share: float
    covered: bool | None
    flagged: bool
    scores: Sequence[float] | None
    chance: float | None = None


def test_rows(source: str, family: str | None = None) -> list[Row]:
    """The human texts, and those of the generators that are left out with the source."""
    wanted = ("human", family or LEFT_OUT[source] or "chat")
    rows = [row for row in rows_of(source) if row.for_testing and row.is_sampled and row.domain != LEARNERS]
    return [row for row in rows if row.family in wanted and len(row.text.split()) >= FEWEST_WORDS]


def spliced(source: str, count: int) -> list[KnownText]:
    return splice_many([topic for topic in topics_of(test_rows(source)) if topic.llm], count, random.Random(source))


def as_published(rows: Sequence[Row]) -> list[tuple[KnownText, float]]:
    return [(row.known(), sum(end - start for start, end in row.llm_spans) / len(row.text)) for row in rows]


def by_people(texts: Sequence[Sequence[str]]) -> list[tuple[KnownText, float]]:
    return [(KnownText("", list(text), [False] * len(text)), 0.0) for text in texts]


def report(name: str, tried: Sequence[Tried]) -> None:
    def rate(outcomes: Sequence[bool]) -> str:
        return str(Rate(count=sum(outcomes), total=len(outcomes))) if outcomes else "–"

    errors = [abs(each.share - each.truth) for each in tried]
    low, high = mean_interval(errors) or (0, 1)
    print(f"{name}: {len(tried)} texts; share's error {np.mean(errors):.3f} ({low:.3f} to {high:.3f}); {_auroc(tried)}")
    print(f"  covered {rate([each.covered for each in tried if each.covered is not None])}")
    print(f"  human flagged {rate([each.flagged for each in tried if each.truth == 0])}")
    print(f"  a third or more flagged {rate([each.flagged for each in tried if each.truth >= 1 / 3])}", flush=True)


def _auroc(tried: Sequence[Tried]) -> str:
    """With an interval from resampling whole texts."""
    texts = [
        np.array([pair for pair in zip(each.text.by_llm, each.scores, strict=True) if pair[0] is not None], float)
        for each in tried
        if each.scores is not None and any(label is not None for label in each.text.by_llm)
    ]
    if not texts or len(set(np.concatenate(texts)[:, 0])) < 2:
        return "no sentence AUROC"
    draws = np.random.default_rng(0).integers(len(texts), size=(200, len(texts)))
    low, high = np.quantile(
        [roc_auc_score(*np.concatenate([texts[n] for n in draw]).T) for draw in draws], [0.025, 0.975]
    )
    return f"sentence AUROC {roc_auc_score(*np.concatenate(texts).T):.3f} ({low:.3f} to {high:.3f})"


class Trial:
    def __init__(self, detector: Detector, states: States) -> None:
        self.detector, self._states = detector, states

    @classmethod
    def without(cls, source: str, states: States) -> "Trial":
        kinds = fitting_topics(source, LEFT_OUT.get(source))
        return cls(fit_detector(kinds, states, model=SMALL.source, revision=states.revision), states)

    def signs(self, sentences: Sequence[str]) -> Signs:
        return signs_of(sentences, self.detector.probed(self._states(sentences)))

    def on(
        self, texts: Sequence[tuple[KnownText, float]], rate: float = 0.01, calibration: Calibration | None = None
    ) -> list[Tried]:
        self._states([sentence for text, _ in texts for sentence in text.sentences])
        return [
            _tried(text, truth, self.detector.read(text.sentences, self.signs(text.sentences), rate, calibration))
            for text, truth in texts
        ]

    def calibrated_on(self, rows: Sequence[Row]) -> Calibration:
        texts = [topic.human for topic in topics_of(rows)]
        return self.detector.calibrate("own", texts, [self.signs(text).evidence for text in texts])


def _tried(text: KnownText, truth: float, reading: Reading) -> Tried:
    covered = reading.interval[0] <= truth <= reading.interval[1]
    return Tried(text, truth, reading.share, covered, any(reading.flagged), reading.scores, reading.chance)


def left_out_sources(states: States) -> None:
    pooled: dict[str, list[Tried]] = {}
    for source in LEFT_OUT:
        trial, mixed = Trial.without(source, states), [(text, text.share) for text in spliced(source, SPLICED)]
        rows = test_rows(source)
        found = {"spliced": trial.on(mixed), "as published": trial.on(as_published(rows))}
        for form, tried in found.items():
            report(f"{source}, {form}", tried)

        found["the texts of benchmarks.detect_rivals"] = found["spliced"][:FOR_RIVALS]
        found["spliced, at a rate of 5%"] = trial.on(mixed, 0.05)
        for domain in sorted({row.domain for row in rows if row.llm_spans}):  # As an analyst would calibrate.
            own = [row for row in rows_of(source) if row.domain == domain and row.is_sampled and not row.for_testing]
            topics = {row.topic for row in rows if row.domain == domain}
            same = [pair for pair in mixed if pair[0].topic in topics]
            found.setdefault("spliced, calibrated on its kind", []).extend(
                trial.on(same, 0.01, trial.calibrated_on(own))
            )
        for form, tried in found.items():
            pooled.setdefault(form, []).extend(tried)

        if source == "seqxgpt_ood":
            report(f"{source}, models not tuned for chat", trial.on(as_published(test_rows(source, "base"))))
        if source == "outfox":
            by_length(
                "outfox, essays joined end to end", trial, [each for topic in topics_of(rows) for each in topic.human]
            )
    for form, tried in pooled.items():
        report(f"ALL, {form}", tried)
    chances(pooled["spliced"])
    report("coauthor", Trial.without("coauthor", states).on(as_published(test_rows("coauthor", "base"))))


def chances(tried: Sequence[Tried]) -> None:
    """Weighted to even odds, as the chance assumes."""
    stated, any_llm = np.array([each.chance for each in tried]), np.array([each.truth > 0 for each in tried])
    weights = np.where(any_llm, 1 / any_llm.mean(), 1 / (1 - any_llm.mean()))
    for low, high in ((0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 0.95), (0.95, 1)):
        inside = (low < stated) & (stated <= high)
        said, held = (np.average(values[inside], weights=weights[inside]) for values in (stated, any_llm))
        print(f"  chance {low} to {high}: {inside.sum()} texts, said {said:.2f}, held LLM text {held:.2f}")


def by_length(name: str, trial: Trial, sentences: Sequence[str]) -> None:
    for length in LENGTHS:
        tried = trial.on(by_people([sentences[n : n + length] for n in range(0, len(sentences) - length + 1, length)]))
        flagged, share = (
            Rate(count=sum(each.flagged for each in tried), total=len(tried)),
            np.mean([t.share for t in tried]),
        )
        print(f"{name}, {length} sentences: flagged {flagged}, mean share {share:.3f}", flush=True)


def never_fitted(states: States) -> None:
    trial = Trial(shipped(), states)
    report("TOEFL essays", trial.on(as_published([row for row in rows_of("liang") if row.domain == LEARNERS])))
    essays = random.Random(0).sample(unused := [row for row in rows_of("outfox") if not row.is_sampled], len(unused))
    tested = as_published([row for row in essays if row.for_testing][:200])
    own = trial.calibrated_on([row for row in essays if not row.for_testing and not row.llm_spans][:100])
    report("Other outfox essays", trial.on(tested))
    report("Other outfox essays, calibrated on 100 more", trial.on(tested, 0.01, own))
    novels = [
        each.plain for book in read_corpus("long_documents/books.jsonl.gz") for each in split_sentences(book["text"])
    ]
    by_length("Novels", trial, novels)
    rows = random.Random(0).sample([row for row in rows_of("seqxgpt_doc") if row.family != "base"], 160)
    report("seqxgpt_doc, people and GPT-3.5", trial.on(as_published(rows)))


def other_collections(states: States) -> None:
    """Texts that were not gathered for detection at all."""

    def whole(texts: Sequence[str], by_llm: bool) -> list[tuple[KnownText, float]]:
        split = [[each.plain for each in split_sentences(text)] for text in texts if len(text.split()) >= FEWEST_WORDS]
        return [(KnownText("", text, [by_llm] * len(text)), float(by_llm)) for text in split]

    trial = Trial(shipped(), states)
    paragraphs = [chunk for article in read_corpus("xquad_en/articles.jsonl.gz") for chunk in article["chunks"]]
    dolly = [row["response"] for row in read_corpus("dolly/dolly.jsonl.gz") if row["split"] == "eval"]
    replies = [text for text in dolly if len(text.split()) >= 50]
    answers = [row for row in read_corpus("pico/prd_answers.jsonl.gz") if row["category"] not in ("coding", "math")]
    report("Wikipedia paragraphs", trial.on(whole(paragraphs, False)))
    report("Dolly's answers", trial.on(whole(replies, False)))
    report("Five chat models' answers", trial.on(whole([row["answer"] for row in answers[::2]], True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path)
    states = States(parser.parse_args().cache)
    left_out_sources(states)
    never_fitted(states)
    other_collections(states)


if __name__ == "__main__":
    main()
