"""Fitting what the detector has besides its encoder: the n-gram models, the author model and the thresholds."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import normalize

from steerboard.detect.model import Detector, Evidence
from steerboard.detect.ngrams import BUCKETS, NgramModel, buckets_of
from steerboard.detect.posterior import Array, AuthorModel
from steerboard.detect.training.corpora import LabelledText
from steerboard.detect.training.samples import WHOLE, Sample, Windows, excerpts, grouped, spliced
from steerboard.training.probe import Probe

EXAMPLES, PENALTY, EPOCHS = 400_000, 2e-6, 5
HOW_TO_EXAMPLES, HOW_TO_PENALTY = 40_000, 2e-5
HUMANS_OF_A_GENRE, WRITTEN_OF_A_SOURCE, SPLICED, NATURAL = 400, 60, 360, 80
WIDTH_COSTS = [percent / 100 for percent in range(40, 0, -2)]
COVERAGE = 0.95
CALLED_WRITTEN, CALLED_EDITED = 0.1, 0.03  # The most edited texts that may be called written, and the reverse.

Read = Callable[[Sequence[Sequence[str]]], list[Evidence]]
Known = Sequence[tuple[Sample, Evidence]]


def fit_how_to(texts: Sequence[LabelledText], examples: int = HOW_TO_EXAMPLES) -> NgramModel:
    sides = [[text for text in texts if (text.genre == "how-to") == side] for side in (False, True)]
    rng, rows, labels = random.Random(0), list[np.ndarray](), [bool(number % 2) for number in range(examples)]
    for label in labels:
        start = rng.randrange(len(pieces := rng.choice(sides[label]).pieces))
        rows.append(np.array(buckets_of(" ".join(piece.plain for piece in pieces[start : start + 2])), np.int32))
    return _fitted(rows, labels, HOW_TO_PENALTY)


def fit_ngrams(texts: Sequence[LabelledText], examples: int = EXAMPLES) -> NgramModel:
    """Fit the n-gram model of authorship, on the same mix of genres and authors as the encoder."""
    windows, rng, rows, labels = Windows(texts), random.Random(0), list[np.ndarray](), list[bool]()
    while len(rows) < examples:
        by_llm = rng.random() < 0.5
        pieces = windows.passage(windows.genre(rng), by_llm, rng)
        start = rng.randrange(len(pieces))
        if own := [piece.plain for piece in pieces[start : start + 2] if (piece.author != "human") == by_llm]:
            rows.append(np.array(buckets_of(" ".join(own)), np.int32))
            labels.append(by_llm)
    return _fitted(rows, labels, PENALTY)


def _fitted(rows: Sequence[np.ndarray], labels: Sequence[bool], penalty: float) -> NgramModel:
    ends = np.cumsum([0, *map(len, rows)])
    features = csr_matrix((np.ones(ends[-1], np.float32), np.concatenate(rows), ends), (len(rows), BUCKETS))
    fitted = SGDClassifier("log_loss", alpha=penalty, max_iter=EPOCHS, tol=None, average=True, random_state=0)
    fitted.fit(normalize(features), labels)
    return NgramModel(np.append(fitted.coef_, fitted.intercept_).astype(np.float16))


def fit_detector(texts: Sequence[LabelledText], read: Read, adapter: str) -> Detector:
    """Fit the author model and the thresholds, on the validation half of the held-out corpora."""

    def known(chosen: Sequence[Sample]) -> Known:
        return list(zip(chosen, read([sample.sentences for sample in chosen]), strict=True))

    kinds = grouped(texts, lambda text: text.kind)
    genres = grouped(kinds["human"], lambda text: text.genre)
    humans = {genre: known(excerpts(own, HUMANS_OF_A_GENRE)) for genre, own in genres.items()}
    sources = grouped(kinds["written"], lambda text: text.source).values()
    written = known([sample for own in sources for sample in excerpts(own, WRITTEN_OF_A_SOURCE)])
    mixed = known([*spliced(texts, SPLICED), *excerpts(kinds["mixed"], NATURAL, [WHOLE])])
    edited = known(excerpts(kinds["edited"], len(kinds["edited"]), [WHOLE]))

    all_humans = [pair for own in humans.values() for pair in own]
    with_llm = [*written, *mixed]
    balanced = [*all_humans[:: max(1, len(all_humans) // len(with_llm))], *with_llm]
    as_written, as_edited = (
        [np.average(evidence.edited, weights=evidence.lengths) for _, evidence in own] for own in (written, edited)
    )
    bounds = sorted([np.quantile(as_edited, CALLED_WRITTEN), np.quantile(as_written, 1 - CALLED_EDITED)])
    detector = Detector(
        adapter=adapter,
        authors=fit_authors(balanced),
        width_cost=WIDTH_COSTS[0],
        odds=_even_odds([each.score for _, each in all_humans], [each.score for _, each in with_llm]),
        written_below=round(float(bounds[0]), 3),
        edited_above=round(float(bounds[1]), 3),
        human_level=round(float(np.mean([evidence.level for _, evidence in all_humans])), 3),
        human_scores={genre: sorted(evidence.score for _, evidence in own) for genre, own in humans.items()},
    )
    for detector.width_cost in WIDTH_COSTS:
        intervals = [(*detector.read(evidence).interval, sample.share) for sample, evidence in balanced]
        if np.mean([low <= share <= high for low, high, share in intervals]) >= COVERAGE:
            break
    return detector


def fit_authors(known: Known) -> AuthorModel:
    """Fit the author model by maximum likelihood. Texts with equally many sentences are batched together."""
    by_length = defaultdict(list)
    for sample, evidence in known:
        by_length[len(sample.sentences)].append((evidence.llm, evidence.lengths, sample.by_llm))
    batches = [[np.array(column) for column in zip(*rows, strict=True)] for rows in by_length.values()]
    start = AuthorModel().model_dump()

    def model(values: Array) -> AuthorModel:
        return AuthorModel(**dict(zip(start, values.tolist(), strict=True)))

    def loss(values: Array) -> float:
        return -sum(model(values).log_likelihood(*batch).sum() for batch in batches) / len(known)

    limits = [(0.1, 10) if name in ("slope", "gap", "offset_spread", "switch_cost") else (-10, 10) for name in start]
    return model(minimize(loss, list(start.values()), method="L-BFGS-B", bounds=limits).x.round(4))


def _even_odds(human: Sequence[float], with_llm: Sequence[float]) -> Probe:
    labels = np.repeat([False, True], [len(human), len(with_llm)])
    return Probe.fit([[score] for score in (*human, *with_llm)], labels, penalty=1)
