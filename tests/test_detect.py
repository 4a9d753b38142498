import csv
import random

import numpy as np
import pytest

import steerboard
from steerboard.detect import refit
from steerboard.detect.detector import Detector
from steerboard.detect.splicing import KnownText
from steerboard.files.corpora import read_corpus
from steerboard.serving.protocol import SentenceFeatures
from steerboard.ui.examples import ESSAY
from tests.support.processes import cli_json

FORMAL = ESSAY.split("\n\n")[1]


def simulated(by_llm, randomness):
    """Features of sentences whose authors can be told apart, though not perfectly."""
    statistics = dict.fromkeys(["log_probability", "log_rank", "top_choice", "entropy", "variance"], 1.0)
    return [SentenceFeatures(tokens=20, state=[randomness.gauss(3 * llm, 1)], **statistics) for llm in by_llm]


def test_a_refitted_detector_finds_the_llm_part_and_keeps_its_false_alarm_rate():
    randomness = random.Random(0)
    labellings = [[place < k for place in range(n)] for n in (10, 20) for k in range(n + 1)] * 8 + [[False] * 10] * 300
    texts = [KnownText(str(n), ["x"] * len(by_llm), by_llm) for n, by_llm in enumerate(labellings)]
    fitted = refit.fit_detector(texts, [simulated(text.by_llm, randomness) for text in texts], None)
    detector = Detector.model_validate_json(fitted.model_dump_json())

    half = detector.read(simulated([False] * 10 + [True] * 10, randomness), [1] * 20)
    assert (half.verdict, half.interval[0] < 0.5 < half.interval[1]) == ("some", True)
    assert sum(half.flagged[10:]) - sum(half.flagged[:10]) >= 9
    for length in (10, 200):
        readings = [detector.read(simulated([False] * length, randomness), [1] * length) for _ in range(100)]
        assert sum(any(reading.flagged) for reading in readings) <= 4


def test_no_left_out_essay_is_fitted_on(public_data, monkeypatch):
    monkeypatch.setattr(refit, "TEXTS_FROM", {"outfox": 100})
    left_out = " ".join(row["text"] for row in read_corpus("detection/outfox.jsonl.gz") if refit.LEFT_OUT in row["id"])
    longest = [max(text.sentences, key=len) for text in refit.fitting_texts()]
    assert sum(sentence in left_out for sentence in longest) <= 2  # Students quote the same sources.


@pytest.mark.slow
def test_a_mixed_text_gets_a_share_an_interval_and_places():
    [found] = steerboard.detect_text(ESSAY).documents
    assert (found.status, found.verdict) == ("scored", "some")
    assert found.interval[0] < found.share < found.interval[1]
    assert " ".join(ESSAY[sentence.start : sentence.end] for sentence in found.sentences if sentence.flagged) == FORMAL


@pytest.mark.slow
def test_a_text_scores_the_same_pasted_in_a_file_or_in_a_table(tmp_path):
    (tmp_path / "essay.txt").write_bytes(ESSAY.replace("\n", "\r\n").encode("utf-8-sig"))
    with (tmp_path / "table.csv").open("w", newline="") as table:
        csv.writer(table).writerows([["id", "text"], ["blank", ""], ["007", ESSAY]])
    filed, blank, tabled = cli_json("detect", tmp_path / "essay.txt", tmp_path / "table.csv")["documents"]
    [pasted] = steerboard.detect_text(ESSAY).model_dump(mode="json")["documents"]

    assert (blank["status"], blank["share"], tabled["id"]) == ("empty", None, "007")
    for found in (filed, tabled):
        assert (found["share"], found["interval"]) == (pasted["share"], pasted["interval"])
        assert [row["score"] for row in found["sentences"]] == [row["score"] for row in pasted["sentences"]]
    assert filed["sentences"][-1]["end"] == len(ESSAY) + 2


@pytest.mark.slow
def test_a_text_longer_than_the_models_context_is_scored_to_its_end():
    randomness = random.Random(0)
    log = " ".join(f"Bus {randomness.randrange(10**12)} left at {randomness.randrange(10**12)}." for _ in range(280))
    text = f"{log}\n\n{FORMAL}"  # Each digit is a token, so this passes 8,192.
    [found] = steerboard.detect_text(text).documents
    assert found.sentences[-1].end == len(text)
    assert found.sentences[-1].score > 0.5


@pytest.mark.slow
def test_another_language_carries_a_warning():
    spanish = "El autobús llegó tarde tres veces esta semana, así que perdí parte del examen de química. " * 3
    assert "English" in steerboard.detect_text(spanish).documents[0].warnings[0]


@pytest.mark.slow
def test_left_out_essays_are_told_apart(public_data):
    essays = [row for row in read_corpus("detection/outfox.jsonl.gz") if refit.LEFT_OUT in row["id"]][:24]
    documents = steerboard.detect_text([essay["text"] for essay in essays]).documents
    shares = np.array([found.share for found in documents])
    by_llm = np.array([essay["generator"] != "human" for essay in essays])
    assert shares[by_llm].mean() > 0.7
    assert shares[~by_llm].mean() < 0.15
