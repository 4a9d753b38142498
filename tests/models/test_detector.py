"""The detector's mathematics and fitting, on evidence whose truth is known."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steerboard.detect import model, posterior, thresholds
from steerboard.detect.model import Detector, Evidence
from steerboard.detect.posterior import SHARES, AuthorModel
from steerboard.detect.prose import doubtful, is_foreign, lacks_spaces, prose_of
from steerboard.detect.sentences import split_sentences
from steerboard.detect.thresholds import Calibration
from steerboard.kinds.detect import summary
from steerboard.kinds.detect.request import Finding
from steerboard.training.probe import Probe

SENTENCE = "This is one of the sentences that stand in for a text of the usual length."
PARAGRAPH = " ".join([SENTENCE] * 3)
AUTHORS = AuthorModel(slope=0.8, boundary=0.2, offset_spread=0.9, switch_cost=2.5, all_human=1, all_llm=0.5)
RNG = np.random.default_rng(0)
DETECTOR = Detector(
    adapter="",
    authors=AUTHORS,
    width_cost=0.2,
    odds=Probe(weights=[1], bias=0),
    written_below=-1,
    edited_above=1,
    human_level=-3,
    human_scores={"casual": RNG.normal(-3, 1, 900).tolist(), "formal": RNG.normal(-1, 1, 300).tolist()},
)


def evidence_of(values, edited=-3, lengths=None):
    lengths = np.array(lengths or [100] * len(values), float)
    return Evidence(lengths, np.array(values, float), np.full(len(values), edited))


def read(values, edited=-3, **options):
    return DETECTOR.read(evidence_of(values, edited), **options)


def test_the_posterior_equals_summing_over_every_labelling():
    evidence, lengths = np.array([-1.2, 1.5, 0.3, 2.0, -0.4]), np.array([80.0, 20, 50, 190, 60])
    labellings = np.array(list(product([0, 1], repeat=5)))
    probabilities = np.zeros(len(labellings))
    for offset in posterior.OFFSETS:
        misses = evidence + 0.9 * offset - (0.2 + 4 * (labellings - 0.5))  # Each author's level is half the gap away.
        log_normal = -(misses**2 @ (0.8 / 4 * (lengths / 100) ** 0.7) + offset**2) / 2
        probabilities += np.exp(log_normal - 2.5 * np.abs(np.diff(labellings)).sum(1))
    probabilities[[0, -1]] *= 1 + np.exp([1, 0.5])
    probabilities /= probabilities.sum()

    by_llm, shares, no_llm = AUTHORS.posterior(evidence, lengths)
    assert by_llm == pytest.approx(probabilities @ labellings)
    assert no_llm == pytest.approx(probabilities[0])
    assert shares == pytest.approx(np.bincount(labellings @ lengths.astype(int) // 2, probabilities))
    repeated = [np.tile(each, (len(labellings), 1)) for each in (evidence, lengths)]
    assert np.exp(AUTHORS.log_likelihood(*repeated, labellings > 0)) == pytest.approx(probabilities)


def test_an_interval_widens_only_for_probability_that_outweighs_the_cost():
    probabilities = np.zeros(len(SHARES))
    probabilities[[0, 100, 120, 200]] = 0.03, 0.5, 0.46, 0.01
    assert [posterior.best_interval(probabilities, cost) for cost in (0.01, 0.05, 0.2)] == [
        (0, 1),
        (0, 0.6),
        (0.5, 0.6),
    ]


def test_the_verdict_can_be_none_some_all_or_cannot_tell():
    texts = {"none": [-3] * 12, "some": [-3] * 6 + [4] * 6, "all": [4] * 12, "cannot tell": [0.3] * 12}
    readings = {verdict: read(evidence) for verdict, evidence in texts.items()}
    assert [reading.verdict for reading in readings.values()] == list(texts)
    assert [readings[verdict].share for verdict in ("none", "some", "all")] == [0, 0.5, 1]
    assert readings["some"].flagged == [False] * 6 + [True] * 6


@given(
    st.lists(st.tuples(st.floats(-6, 6), st.integers(2, 600)), min_size=1, max_size=30),
    st.sampled_from([0.001, 0.01, 0.25]),
)
def test_verdict_share_interval_and_highlights_always_agree(sentences, rate):
    values, lengths = map(list, zip(*sentences, strict=True))
    found = DETECTOR.read(evidence_of(values, lengths=lengths), rate)
    (low, high), marked = found.interval, np.average(found.flagged, weights=lengths)
    assert low <= found.share <= high
    assert sum(found.distribution) == pytest.approx(1, abs=0.002)
    assert (found.verdict in ("some", "all")) == (marked > 0) == (low > 0) == (found.text_score > found.threshold)
    assert (found.verdict == "all") == (marked == 1)
    shown = Finding(id="", verdict=found.verdict, share=found.share, interval=found.interval).clear_share
    assert shown is None or (shown == pytest.approx(marked, abs=0.002) and high - low <= 0.5)
    assert shown is None or summary.percent(shown) not in ("0%", "100%") or found.verdict in ("none", "all")


def test_a_share_whose_interval_spans_most_of_the_scale_is_not_a_figure():
    finding = Finding(id="", verdict="all", share=1, interval=(0.3, 1), detector="this one")
    assert summary.share(finding) == "The share is too uncertain for a figure: it could be anywhere from 30% to 100%"
    assert (finding.clear_share, finding.tabled_share) == (None, None)


def test_editing_is_named_apart_from_writing():
    roles = [read([4] * 6, edited).role for edited in (-2, 0, 2)]
    assert (roles, read([-4] * 6, 2).role) == (["written", "unclear", "edited"], None)
    assert summary.verdict(Finding(id="", verdict="all", role="edited")) == "This text was likely edited by an LLM"


def test_the_threshold_holds_for_the_worst_genre_too():
    bar = DETECTOR.threshold(0.05)
    assert np.mean(np.greater(DETECTOR.human_scores["formal"], bar)) == pytest.approx(0.1, abs=0.005)
    assert np.mean(np.greater(DETECTOR.all_human_scores, bar)) < 0.05


def test_a_human_text_is_no_more_suspect_for_being_long_and_an_insertion_is_still_found():
    noise = np.random.default_rng(0).normal(-2.5, 1.2, (20, 1_000))
    short, *longer = ([evidence_of(row[:length]).score for row in noise] for length in (10, 100, 1_000))
    assert np.mean(longer, 1).max() < np.mean(short) + 0.3
    assert np.max([short, *longer]) < DETECTOR.threshold(0.01)
    noise[0, 100:108] = 4.5
    assert np.flatnonzero(read(noise[0, :200]).flagged).tolist() == list(range(100, 108))


@pytest.mark.parametrize(("texts", "rate", "above"), [(99, 0.01, 0), (199, 0.01, 1), (100, 0.05, 4), (20, 0.01, 0)])
def test_a_threshold_counts_the_new_text_among_the_known_ones(texts, rate, above):
    assert sum(score > thresholds.threshold_for(range(texts), rate) for score in range(texts)) == above


def test_a_calibration_mends_the_false_alarms_and_shares_of_its_kind():
    rng = np.random.default_rng(0)
    own, new = (rng.normal(rng.normal(1.2, 0.3, (count, 1)), 0.5, (count, 8)) for count in (99, 40))
    calibration = Calibration(name="Theses", detector="", level=1.2, scores=[evidence_of(text).score for text in own])
    before, after = ([read(text, calibration=each) for text in new] for each in (None, calibration))
    assert sum(any(reading.flagged) for reading in before) > 10
    assert sum(any(reading.flagged) for reading in after) <= 2
    assert np.mean([reading.share for reading in after]) < 0.1
    assert read([1.2] * 6 + [4.5] * 6, calibration=calibration).share == pytest.approx(0.5, abs=0.1)

    few = calibration.model_copy(update={"scores": [-3.0] * 20})
    assert (DETECTOR.threshold(0.01, few), DETECTOR.threshold(0.05, few)) == (DETECTOR.threshold(0.01), -3)


@given(st.lists(st.integers(1, 600), min_size=1, max_size=120))
def test_passages_keep_every_sentence_and_none_is_a_scrap(lengths):
    parts = model.passages(sentences := ["a" * length for length in lengths])
    sizes = [sum(map(len, part)) for part in parts]
    assert [sentence for part in parts for sentence in part] == sentences
    assert max(sizes) <= model.PASSAGE_CHARACTERS + 600
    assert len(parts) == 1 or min(sizes) > 2_000


@pytest.mark.parametrize(
    "text", ["a" * 400_000, "ab1+/" * 80_000, ("x" * 150 + " ") * 2_000, "one,two,three," * 900, f"See {'Q' * 9_000}"]
)
def test_text_without_spaces_is_not_prose(text):
    assert lacks_spaces(text)


def test_encoded_data_inside_prose_is_left_out():
    text = f"{PARAGRAPH}\n\n{'QUJD' * 20_000}\n\n{PARAGRAPH}"
    assert not lacks_spaces(text)
    assert (prose_of(text).readable, [each.kind for each in prose_of(text).excluded]) == ([SENTENCE] * 6, ["code"])


@pytest.mark.parametrize(
    "frame", ["Here is a draft:\n\n> {0}\n>\n> {0}", "```\n{0}\n\n{0}\n```", "```text\n{0} {0}\n```"]
)
def test_a_draft_that_a_chatbot_set_as_a_quotation_or_as_code_is_read(frame):
    assert prose_of(frame.format(PARAGRAPH)).readable[-5:] == [SENTENCE] * 5


def test_a_text_that_is_mostly_code_is_read_without_it():
    code = "\n".join(f"def area_{n}(width, height):\n    return width * height + {n}\n" for n in range(20))
    assert prose_of(f"{PARAGRAPH}\n\n```python\n{code}```").readable == [SENTENCE] * 3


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
    assert is_foreign(plain)
    assert doubtful([SENTENCE, SENTENCE, plain, SENTENCE]) == [False, False, True, False]


def test_terse_english_is_not_taken_for_another_language():
    assert not is_foreign("Randomised trials show reduced mortality in older patients de novo, per protocol.")
    assert not any(doubtful(["Ingredients", "2 cups plain flour", "🥚", "3 large eggs, lightly beaten"]))


@pytest.mark.parametrize(
    ("sentence", "english"),
    [
        ("Custom rich comparison methods may return non-boolean values.", True),
        ("Los Angeles attracts many ambitious young actors every single year.", True),
        ("Smith et al. found strong effects across all three groups.", True),
        ("Van drivers often work long hours during busy holiday periods.", True),
        ("Serve warm, au gratin, alongside fresh green salad leaves.", True),
        ("Rio de Janeiro hosts a huge carnival each February.", True),
        ("La question des transports publics est importante pour les villes.", False),
        ("El control de la capital es un factor central del plan.", False),
        ("Der Computer ist nicht mit dem Server und Router verbunden.", False),
        ("Il film non ha una trama che mi piace molto.", False),
    ],
)
def test_a_borrowed_word_makes_no_sentence_foreign(sentence, english):
    assert prose_of(f"{PARAGRAPH} {sentence} {PARAGRAPH}").english.count(False) == (not english)
