"""Detection with the real model, through the front ends."""

import csv
import io
import json
import random
from html import unescape
from itertools import islice

import numpy as np
import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

import steerboard
from steerboard import InputError, runs
from steerboard.api.routes import ROUTES
from steerboard.detect import model
from steerboard.detect.example import manual_passages
from steerboard.detect.training import corpora
from steerboard.files.writing import csv_of
from steerboard.kinds.detect import calibrations, summary
from steerboard.kinds.detect.example import BY_MODEL, BY_PERSON, ESSAY
from steerboard.kinds.detect.result import CALIBRATIONS
from steerboard.runs import exports, replay
from steerboard.serving.models import DETECTOR
from tests.support.documents import CHAT_ANSWER, gptzero, odt_file, pdf_file, word_file, zip_file

pytestmark = pytest.mark.slow


def flagged_text(document):
    return " ".join(document.text[each.start : each.end] for each in document.sentences if each.flagged)


def human_passages():
    return [" ".join(text.split()[:30]) for text in manual_passages()[:21]]


def rows_of(run, form):
    return list(csv.DictReader(io.StringIO(exports.export([run], form).decode("utf-8-sig"))))


def test_a_mixed_text_gets_a_share_a_chance_and_places():
    [found] = steerboard.detect_text(ESSAY).documents
    assert (found.status, found.verdict, flagged_text(found)) == ("scored", "some", BY_MODEL)
    assert found.share == pytest.approx(len(BY_MODEL) / len(ESSAY), abs=0.01)
    assert found.interval[0] < found.share < found.interval[1] < found.chance


def test_a_chat_answer_is_flagged_whole_and_a_persons_text_is_not():
    chat, person = steerboard.detect_text([CHAT_ANSWER, BY_PERSON]).documents
    assert (summary.verdict(chat), chat.share) == ("This text was likely written by an LLM", 1)
    assert (summary.verdict(person), person.share) == ("No clear sign of LLM writing", 0)


def test_invisible_and_look_alike_characters_hide_nothing_and_shift_nothing():
    disguised = "\u200d".join(BY_MODEL.translate(str.maketrans("aeopcI", "аеορсІ"))).replace(" ", "\u2009\ufe0f")
    plain, found = steerboard.detect_text([ESSAY, f"{BY_PERSON}\n\n{disguised}"]).documents
    assert (found.share, found.words) == (plain.share, plain.words)
    assert [each.evidence for each in found.sentences] == pytest.approx(
        [s.evidence for s in plain.sentences], abs=0.002
    )
    flagged = [found.text[each.start] + found.text[each.end - 1] for each in found.sentences if each.flagged]
    assert flagged == ["T.", "W.", "B.", "U."]
    assert ("look-alike" in found.warnings[0], plain.warnings) == (True, [])


def test_a_text_scores_the_same_however_it_arrives_and_exports_whole(command, tmp_path):
    files = {
        "essay.txt": ESSAY.replace("\n", "\r\n").encode("utf-8-sig"),
        "class.zip": zip_file({"a.docx": word_file(ESSAY), "b.pdf": pdf_file(ESSAY), "scan.pdf": pdf_file(None)}),
        "table.csv": csv_of(["id", "text", "label"], [["blank", "", ""], ["=<b>7</b>", ESSAY, "mixed"]]),
        "zero.json": gptzero(BY_PERSON, BY_MODEL),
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
    assert all(row["text"] == ESSAY[int(row["start"]) : int(row["end"])] for row in sentences[-9:])
    report = exports.export([result["run"]], "html").decode()
    assert (report.count("<mark"), "<b>7" in report) == (16, False)
    for phrase in (
        DETECTOR.name,
        "False-alarm rate: 1%",
        "threshold",
        "Calibration: built-in",
        "may be a scan",
    ):
        assert phrase in unescape(report)


def test_the_same_prose_scores_the_same_in_every_format_whatever_is_quoted_or_cited(command, tmp_path):
    quoted, cited = "Sorting plays a pivotal role in our ever-evolving digital landscape.", "Knuth, D. (1973). Sorting."
    files = {
        "a.txt": ESSAY.encode(),
        "a.md": f"{BY_PERSON}\n\n> {quoted}\n\n{BY_MODEL}\n\n```\nheap.sort()\n```\n".encode(),
        "a.html": f"<nav>Home</nav><p>{BY_PERSON}<blockquote>{quoted}</blockquote><p>{BY_MODEL}".encode(),
        "a.docx": word_file(f"{ESSAY}\n\nReferences\n\n{cited}\n\n{cited}"),
        "a.odt": odt_file(f"<text:p>{BY_PERSON}</text:p><text:p>{BY_MODEL}</text:p>"),
        "a.rtf": rf"{{\rtf1 {BY_PERSON}\par {BY_MODEL}}}".encode(),
        "a.pdf": pdf_file(ESSAY),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    found = json.loads(command("detect", *(tmp_path / name for name in files), "--json").stdout)["documents"]
    assert len({(each["text_score"], each["share"], each["words"]) for each in found}) == 1
    left_out = [[part["kind"] for part in each["excluded"]] for each in found]
    assert left_out == [[], ["quotation", "code"], ["quotation"], ["references"], [], [], []]


def test_text_without_spaces_is_refused_unread():
    [found] = steerboard.detect_text("abcdefghij" * 40_000).documents
    assert (found.status, found.words, found.share) == ("not_english", 0, None)
    assert "400,000 characters have hardly any spaces" in found.reason


def test_a_text_longer_than_the_models_context_is_scored_to_its_end():
    randomness = random.Random(0)
    log = " ".join(f"Bus {randomness.randrange(10**12)} left at {randomness.randrange(10**12)}." for _ in range(280))
    [found] = steerboard.detect_text(f"{log}\n\n{BY_MODEL} {BY_MODEL}").documents
    assert flagged_text(found).endswith(BY_MODEL)


def test_short_english_is_scored_and_doubtful_text_never_reads_as_zero():
    texts = [
        " ".join(BY_PERSON.split()[:25]),
        " ".join(BY_PERSON.split()[:24]),
        "El autobús llegó tarde tres veces esta semana, así que perdí parte del examen de química. " * 3,
        "Bussi myöhästyi kolmesti tällä viikolla, joten menetin puolet kemian kokeesta tiistaina. " * 3,
    ]
    short, shorter, spanish, finnish = steerboard.detect_text(texts).documents
    assert [each.status for each in (short, shorter, spanish)] == ["scored", "too_short", "not_english"]
    assert (short.flagged, finnish.verdict, finnish.interval) == (False, "cannot tell", (0, 1))
    assert (finnish.share > 0, "English" in finnish.warnings[0]) == (True, True)


def test_a_calibration_is_saved_used_replayed_and_deleted(command, tmp_path):
    passages = human_passages()
    (tmp_path / "manual.csv").write_bytes(csv_of(["Answer"], [[text] for text in [*passages, passages[0], "Short."]]))
    done = command("calibrations", "add", "Manuals/old", tmp_path / "manual.csv", "--column", "text=Answer", "--json")
    made = json.loads(done.stdout)
    assert (made["calibration"]["texts"], {each["texts"] for each in made["false_alarms"]}) == (21, {21})

    usual, own = (
        steerboard.detect_text(ESSAY, false_alarm_rate=0.1, calibration=each) for each in (None, "MANUALS/old")
    )
    assert own.documents[0].humans_as_high.total == 21
    assert own.documents[0].threshold != usual.documents[0].threshold
    assert own.parameters() == {"false_alarm_rate": 0.1, "calibration": "Manuals/old"}
    assert runs.follow(replay.clone(usual.run, {"calibration": "Manuals/old"})).documents == own.documents

    with TestClient(Starlette(routes=ROUTES), "http://127.0.0.1/api") as api:
        assert [each["name"] for each in api.get("/calibrations").json()["calibrations"]] == ["Manuals/old"]
        for name, run, complaint in [("manuals/OLD", made["run"], "already"), ("Other", own.run, "known to be human")]:
            assert complaint in api.post("/calibrations", json={"name": name, "run": run}).json()["error"]["message"]
        assert [api.delete("/calibrations/Manuals/old").status_code for _ in range(2)] == [204, 404]
    assert runs.follow(replay.replay("a.json", exports.export([own.run], "settings"))).documents == own.documents
    with pytest.raises(InputError, match="There is no calibration 'Manuals/old'"):
        steerboard.detect_text(ESSAY, calibration="Manuals/old")


def test_another_detectors_calibration_is_made_again_from_its_run_or_refused():
    documents = [{"id": str(number), "text": text} for number, text in enumerate(human_passages())]
    made = runs.follow(runs.start("detect", {"documents": documents, "calibrating": True}))
    calibrations.save("Old", made)
    fresh = calibrations.find("Old")
    stale = fresh.model_dump() | {"detector": "0123456789abcdef", "level_spread": 0.4, "scores": [19.0] * 21}
    CALIBRATIONS.replace("old", {"calibration": stale, "run": made.run})
    CALIBRATIONS.add("orphan", {"calibration": stale | {"name": "Orphan"}, "run": "0" * 20})

    [found] = steerboard.detect_text(ESSAY, false_alarm_rate=0.1, calibration="Old").documents
    assert (found.threshold, found.flagged) == (model.shipped().threshold(0.1, fresh), True)
    assert calibrations.find("Old") == fresh
    with pytest.raises(InputError, match=r"run that held its texts is gone.*add it again"):
        steerboard.detect_text(ESSAY, calibration="Orphan")
    for name in ("Old", "Orphan"):
        calibrations.remove(name)


def test_essays_that_were_not_fitted_on_are_told_apart(public_data):
    def flagged(texts):
        return np.mean([each.flagged for each in steerboard.detect_text([" ".join(t.words) for t in texts]).documents])

    assert flagged(islice(corpora.read("argugpt"), 10)) >= 0.9
    assert flagged(islice(corpora.read("micusp"), 10)) <= 0.1
