"""The detector's own mathematics and fitting, on evidence whose truth is known."""

import random
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import stats

from steerboard.detect import corpora, fitting
from steerboard.methods.pald import authorship, gate, language
from steerboard.methods.pald.authorship import Habits, RunModel, Voices
from steerboard.methods.pald.detector import Detector, Signs, signs_of
from steerboard.methods.pald.kinds import Kind
from steerboard.methods.pald.sentences import split_sentences
from steerboard.methods.pald.share import GRID
from steerboard.methods.pald.splicing import Topic
from steerboard.training.probe import Probe

VOICES = Voices(level=-1, level_spread=0.8, gap=2, gap_spread=0.5)
HABITS = Habits(voices=VOICES, drift=0, human_noise=(0.5, 2), llm_noise=(0.6, 5))
NOISE = (0.5, 2)
SENTENCE = "This is one of the sentences that stand in for a text of the usual length."
DETECTOR = Detector(
    model="",
    revision=None,
    blocks=[0],
    probe=Probe(weights=[1], bias=0),
    habits=Habits(voices=VOICES, drift=0.3, human_noise=NOISE, llm_noise=NOISE),
    kinds=[
        Kind(
            name=name,
            resemblance=Probe(weights=[0], bias=0),
            voices=Voices(level=level, level_spread=0.3, gap=3, gap_spread=0.4),
        )
        for name, level in (("casual", -3), ("formal", 1))
    ],
    familiar=Probe(weights=[20, 0, 0, 0], bias=-15),
    odds=Probe(weights=[1], bias=0),
    human_scores=np.random.default_rng(0).normal(-1, 1.6, 999).tolist(),
)


def read(evidence, resemblances=None, **options):
    return DETECTOR.read([SENTENCE] * len(evidence), Signs(list(evidence), resemblances), **options)


def test_the_run_model_equals_summing_over_every_labelling():
    evidence, lengths = np.array([-1.2, 1.5, np.nan, 2.0, -0.4]), np.array([80.0, 20, 50, 120, 60])
    labellings = np.array(list(product([0, 1], repeat=5)))
    variances = np.where(labellings, 0.6 + 5 / lengths**0.5, 0.5 + 2 / lengths**0.5)

    def density(level, gap):
        means = -1 + 0.8 * level + labellings * (2 + 0.5 * gap) * (1 - np.exp(-lengths / authorship.FRAGMENT))
        return np.nanprod(stats.t.pdf(evidence, 8, means, np.sqrt(variances * 6 / 8)), 1)

    weights = {each: np.prod(stats.norm.pdf(each)) for each in product(authorship.LEVELS, authorship.GAPS)}
    likelihood = sum(weight * density(*each) for each, weight in weights.items())
    prior = np.zeros(len(labellings))
    for weight, begins, enters, leaves in authorship.patterns_of_use(5):
        step = np.array([[1 - enters, enters], [leaves, 1 - leaves]])
        paths = [[1 - begins, begins][row[0]] * np.prod([step[pair] for pair in pairwise(row)]) for row in labellings]
        prior[1:] += weight * np.array(paths[1:]) / sum(paths[1:])
    posterior = prior * likelihood / (prior @ likelihood)

    model = RunModel(evidence, lengths, HABITS, [(1, VOICES)])
    by_llm, shares = model.given_any()
    assert model.log_bayes_factor() == pytest.approx(np.log(prior @ likelihood / likelihood[0]))
    assert by_llm == pytest.approx(posterior @ labellings, abs=0.005)
    assert GRID @ shares == pytest.approx(posterior @ labellings @ lengths / lengths.sum(), abs=0.02)


def test_the_verdict_can_be_none_some_all_or_cannot_tell():
    texts = {"none": [-2] * 12, "some": [-2] * 6 + [2] * 6, "all": [3.5] * 12, "cannot tell": [0.3] * 12}
    readings = {verdict: read(evidence) for verdict, evidence in texts.items()}
    assert [reading.verdict for reading in readings.values()] == list(texts)
    assert [readings[verdict].share for verdict in ("none", "some", "all")] == [0, 0.5, 1]
    assert readings["some"].flagged == [False] * 6 + [True] * 6
    assert all(sum(reading.distribution) == pytest.approx(1, abs=0.002) for reading in readings.values())
    assert read([-2] * 2).verdict == "cannot tell"  # Too short to clear.


def test_a_text_is_judged_by_its_kind_only_where_that_is_plain():
    casual, formal, neither = (read([0.6] * 12, np.array(each)) for each in ([1, 0], [0, 1], [0.5, 0.45]))
    assert (casual.verdict, formal.verdict) == ("all", "none")
    assert neither.chance == pytest.approx(read([0.6] * 12).chance, abs=0.02)


def test_an_llms_part_is_found_alike_at_either_end():
    evidence = [-1.5, -0.4, -2.2, -1, -1.7, 0.2, -1.1, 1.9, 2.4, 0.8, 2.2]
    forwards, backwards = read(evidence), read(evidence[::-1])
    assert forwards.scores == pytest.approx(backwards.scores[::-1], abs=0.05)


def test_a_higher_rate_flags_more_and_changes_no_estimate():
    strict, lax = (read([0.6] * 12, rate=rate) for rate in (0.001, 0.25))
    assert (any(strict.flagged), any(lax.flagged)) == (False, True)
    assert (strict.share, strict.chance) == (lax.share, lax.chance)


@pytest.mark.slow
def test_a_formal_text_is_no_more_suspect_for_being_long():
    noise = np.random.default_rng(0).normal(0.3, 0.85, 1_000)
    scores = [read(noise[:length]).text_score for length in (12, 100, 1_000)]
    assert max(scores) < DETECTOR.threshold(0.01)
    assert scores[2] < scores[0]


def test_sentences_that_are_not_english_count_for_nobody():
    unknown = read([None] * 8)
    assert (unknown.verdict, unknown.interval, unknown.chance) == ("cannot tell", (0, 1), 0.5)
    assert unknown.share > 0
    assert read([-2] * 5 + [3, 3, None, 3, 3]).flagged[5:] == [True, True, False, True, True]


@pytest.mark.parametrize(("texts", "rate", "above"), [(99, 0.01, 0), (199, 0.01, 1), (100, 0.05, 4), (20, 0.01, 0)])
def test_a_threshold_counts_the_new_text_among_the_known_ones(texts, rate, above):
    assert sum(score > gate.threshold_for(range(texts), rate) for score in range(texts)) == above


@pytest.mark.slow
def test_a_calibration_mends_the_false_alarms_and_shares_of_its_kind():
    generator = np.random.default_rng(0)
    own, new = (generator.normal(generator.normal(1.6, 0.4, (count, 1)), 0.85, (count, 8)) for count in (99, 60))
    calibration = DETECTOR.calibrate("Theses", [[SENTENCE] * 8] * 99, own.tolist())
    before, after = ([read(text, calibration=each) for text in new] for each in (None, calibration))
    assert sum(any(reading.flagged) for reading in before) > 15
    assert sum(any(reading.flagged) for reading in after) <= 3
    assert np.mean([reading.share for reading in after]) < 0.1
    assert read([1.6] * 6 + [4.5] * 6, calibration=calibration).verdict == "some"

    few = calibration.model_copy(update={"scores": [-3.0] * 20})
    assert (DETECTOR.threshold(0.01, few), DETECTOR.threshold(0.05, few)) == (DETECTOR.threshold(0.01), -3)


@pytest.mark.slow
def test_a_refitted_detector_learns_the_gap_and_keeps_its_rate_on_a_new_kind(monkeypatch):
    monkeypatch.setattr(fitting, "TEXTS_OF_A_KIND", 20)
    generator, known = np.random.default_rng(0), {}

    def text(by_llm, level):
        sentences = [f"{SENTENCE} {len(known) + place}" for place in range(10)]
        known.update(zip(sentences, generator.normal([level + 4 * by_llm, 0], 1, (10, 2)), strict=True))
        return sentences

    def states(sentences):
        return np.array([known[each] for each in sentences])

    kinds = {
        str(level): [Topic(str(n), text(0, level), [text(1, level)]) for n in range(25)] for level in (-1, 0, 0.5, 1)
    }
    fitted = Detector.model_validate_json(
        fitting.fit_detector(kinds, states, model="", revision=None).model_dump_json()
    )

    def reading(sentences):
        return fitted.read(sentences, signs_of(sentences, fitted.probed(states(sentences))))

    assert fitted.habits.voices.gap == pytest.approx(4 * fitted.probe.weights[0], rel=0.15)
    assert sum(any(reading(text(0, -0.5)).flagged) for _ in range(50)) <= 2
    assert reading(text(1, -0.5) + text(0, -0.5)).share == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
def test_what_is_left_out_is_not_fitted_on(public_data):
    def sentences(kinds):
        return {each for topics in kinds.values() for each in fitting.sentences_of(topics) if len(each) > 80}

    def written(rows):
        return {each for row in random.Random(0).sample(rows, 90) for each in row.known().sentences}

    fitted = sentences(corpora.fitting_topics())
    assert fitted.isdisjoint(written([row for row in corpora.rows_of("liang") if row.domain == corpora.LEARNERS]))
    assert not any(corpora.PLACEHOLDER.search(each) or not set(each).isdisjoint("’“—\u00a0\n*") for each in fitted)
    assert not fitted.isdisjoint(shared := written(corpora.rows_of("glimpse")))
    assert sentences(corpora.fitting_topics("glimpse")).isdisjoint(shared)


@pytest.mark.parametrize(
    "text",
    [
        "El autobús llegó tarde tres veces esta semana, así que perdí parte del examen de química.",
        "Der Bus kam diese Woche dreimal zu spät, und ich habe die Hälfte der Prüfung verpasst.",
        "Le bus était en retard trois fois cette semaine, et j'ai manqué la moitié de l'examen.",
        "Автобус опоздал три раза на этой неделе, и я пропустил половину контрольной по химии.",
        "公交车这周迟到了三次，所以我错过了一半的 chemistry 测验。",
    ],
)
def test_other_languages_are_known_alone_and_inside_english(text):
    [plain] = [sentence.plain for sentence in split_sentences(text)]
    assert language.is_foreign(plain)
    assert language.doubtful([SENTENCE, SENTENCE, plain, SENTENCE]) == [False, False, True, False]


def test_terse_english_is_not_taken_for_another_language():
    assert not language.is_foreign("Randomised trials show reduced mortality in older patients de novo, per protocol.")
