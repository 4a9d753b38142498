"""Detection with the real model, through the doors."""

import csv
import io
import json
import random
from html import unescape

import numpy as np
import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

import steerboard
from steerboard import InputError
from steerboard.api.routes import ROUTES
from steerboard.detect import corpora
from steerboard.files.writing import csv_of
from steerboard.methods.pald.example import manual_passages
from steerboard.service import exports, replay, runs
from steerboard.service.examples import ESSAY
from tests.support.documents import gptzero, pdf_file, word_file, zip_file

pytestmark = pytest.mark.slow

CASUAL, FORMAL = ESSAY.split("\n\n")


def flagged_text(document):
    return " ".join(document.text[each.start : each.end] for each in document.sentences if each.flagged)


def rows_of(run, form):
    return list(csv.DictReader(io.StringIO(exports.export([run], form).decode("utf-8-sig"))))


def test_a_mixed_text_gets_a_share_a_chance_and_places():
    [found] = steerboard.detect_text(ESSAY).documents
    assert (found.status, found.verdict, flagged_text(found)) == ("scored", "some", FORMAL)
    assert found.interval[0] < len(FORMAL) / len(ESSAY) < found.interval[1]
    assert found.interval[0] < found.share < found.interval[1] < found.chance


def test_invisible_and_look_alike_characters_hide_nothing_and_shift_nothing():
    disguised = "\u200d".join(FORMAL.translate(str.maketrans("aeopcI", "аеορсІ"))).replace(" ", "\u2009\ufe0f")
    plain, found = steerboard.detect_text([ESSAY, f"{CASUAL}\n\n{disguised}"]).documents
    assert (found.share, found.words) == (plain.share, plain.words)
    assert [each.evidence for each in found.sentences] == pytest.approx(
        [s.evidence for s in plain.sentences], abs=0.002
    )
    assert [found.text[each.start] + found.text[each.end - 1] for each in found.sentences if each.flagged] == [
        "І.",
        "B.",
        "F.",
        "U.",
    ]
    assert ("look-alike" in found.warnings[0], plain.warnings) == (True, [])


def test_a_text_scores_the_same_however_it_arrives_and_exports_whole(command, tmp_path):
    files = {
        "essay.txt": ESSAY.replace("\n", "\r\n").encode("utf-8-sig"),
        "class.zip": zip_file({"a.docx": word_file(ESSAY), "b.pdf": pdf_file(ESSAY), "scan.pdf": pdf_file(None)}),
        "table.csv": csv_of(["id", "text", "label"], [["blank", "", ""], ["=<b>7</b>", ESSAY, "mixed"]]),
        "zero.json": gptzero(CASUAL, FORMAL),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    result = json.loads(command("detect", *(tmp_path / name for name in files), "--json").stdout)
    filed, word, pdf, scan, blank, tabled = result["documents"]
    [pasted] = steerboard.detect_text(ESSAY).documents

    assert [(each["status"], each["share"]) for each in (scan, blank)] == [("unreadable", None), ("empty", None)]
    for found in (filed, word, pdf, tabled):
        assert found["share"] == pasted.share
        assert [row["score"] for row in found["sentences"]] == pytest.approx(
            [s.score for s in pasted.sentences], abs=1e-3
        )
    assert filed["sentences"][-1]["end"] == len(ESSAY) + 2

    documents, sentences = (rows_of(result["run"], form) for form in ("csv", "sentences"))
    assert [(row["share"], row["gptzero_chance"]) for row in documents[2:4]] == [(str(pasted.share), "0.75"), ("", "")]
    assert [(row["id"], row["flagged"], row["gptzero_flagged"]) for row in sentences[-5:-3]] == [
        ("'=<b>7</b>", "False", "False"),
        ("'=<b>7</b>", "True", "True"),
    ]
    assert all(row["text"] == ESSAY[int(row["start"]) : int(row["end"])] for row in sentences[-8:])
    report = exports.export([result["run"]], "html").decode()
    assert (report.count("<mark"), "<b>7" in report) == (16, False)
    for words in (
        "SmolLM2-135M-Instruct",
        "False-alarm rate: 1%",
        "threshold",
        "Calibration: built-in",
        "may be a scan",
    ):
        assert words in unescape(report)


def test_a_text_longer_than_the_models_context_is_scored_to_its_end():
    randomness = random.Random(0)
    log = " ".join(f"Bus {randomness.randrange(10**12)} left at {randomness.randrange(10**12)}." for _ in range(280))
    [found] = steerboard.detect_text(f"{log}\n\n{FORMAL} {FORMAL}").documents  # Each digit is a token: over 8,192.
    assert flagged_text(found).endswith(FORMAL)


def test_short_english_is_scored_and_doubtful_text_never_reads_as_zero():
    texts = [
        " ".join(CASUAL.split()[:25]),
        " ".join(CASUAL.split()[:24]),
        "El autobús llegó tarde tres veces esta semana, así que perdí parte del examen de química. " * 3,
        "Bussi myöhästyi kolmesti tällä viikolla, joten menetin puolet kemian kokeesta tiistaina. " * 3,
    ]
    short, shorter, spanish, finnish = steerboard.detect_text(texts).documents
    assert [each.status for each in (short, shorter, spanish)] == ["scored", "too_short", "not_english"]
    assert (short.verdict, finnish.verdict, finnish.interval) == ("cannot tell", "cannot tell", (0, 1))
    assert (finnish.share > 0, "English" in finnish.warnings[0]) == (True, True)


def test_a_calibration_is_saved_used_replayed_and_deleted(command, tmp_path):
    passages = [" ".join(text.split()[:30]) for text in manual_passages()[:21]]
    (tmp_path / "manual.csv").write_bytes(csv_of(["Answer"], [[text] for text in [*passages, passages[0], "Short."]]))
    done = command("calibrations", "add", "Manuals/old", tmp_path / "manual.csv", "--column", "text=Answer", "--json")
    made = json.loads(done.stdout)
    assert (made["calibration"]["texts"], {each["texts"] for each in made["false_alarms"]}) == (21, {21})

    usual, own = (
        steerboard.detect_text(ESSAY, false_alarm_rate=0.1, calibration=each) for each in (None, "MANUALS/old")
    )
    assert own.documents[0].humans_as_high.total == 21
    assert own.documents[0].threshold != usual.documents[0].threshold
    assert replay.parameters(own) == {"false_alarm_rate": 0.1, "calibration": "Manuals/old"}
    assert runs.follow(replay.clone(usual.run, {"calibration": "Manuals/old"})).documents == own.documents

    with TestClient(Starlette(routes=ROUTES), "http://127.0.0.1/api") as api:
        assert [each["name"] for each in api.get("/calibrations").json()["calibrations"]] == ["Manuals/old"]
        for name, run, complaint in [("manuals/OLD", made["run"], "already"), ("Other", own.run, "known to be human")]:
            assert complaint in api.post("/calibrations", json={"name": name, "run": run}).json()["error"]["message"]
        assert [api.delete("/calibrations/Manuals/old").status_code for _ in range(2)] == [204, 404]
    assert runs.follow(replay.replay("a.json", exports.export([own.run], "settings"))).documents == own.documents
    with pytest.raises(InputError, match="There is no calibration 'Manuals/old'"):
        steerboard.detect_text(ESSAY, calibration="Manuals/old")


def test_essays_that_were_not_fitted_on_are_told_apart(public_data):
    essays = [row for row in corpora.rows_of("outfox") if not row.is_sampled][:20]
    shares = np.array([found.share for found in steerboard.detect_text([essay.text for essay in essays]).documents])
    by_llm = np.array([essay.generator != "human" for essay in essays])
    assert shares[by_llm].mean() > 0.7
    assert shares[~by_llm].mean() < 0.15
