import json
import sqlite3
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import steerboard
from steerboard import InputError, SteerboardError, runs
from steerboard.access import tokens
from steerboard.kinds.detect import calibrations
from steerboard.kinds.evaluate import voting
from steerboard.models import catalogue
from steerboard.runs import exports
from steerboard.safety.lookup import calibration_for
from steerboard.store import database, ledger, tables
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.scorer import SCORERS
from tests.support.processes import free_port

DUMPS = Path(__file__).parents[1] / "stores"
KEY = "3b9c358f36f0a31b6ad3e14f309c7cf1"


def restore(home, dump):
    with sqlite3.connect(home / "steerboard.db") as store:
        store.executescript((DUMPS / dump).read_text(encoding="utf-8"))


@pytest.mark.parametrize("dump", sorted(path.name for path in DUMPS.glob("*.sql")))
def test_a_store_of_each_format_opens_whole(own_home, dump):
    restore(own_home, dump)
    detected, steered, compared = (steerboard.load_result(run.id) for run in runs.latest(99)[-3:])
    assert [answer.text for answer in compared.answers] == ["Hello there", "One two"]
    assert [answer.outcome for answer in steered.answers] == ["answered", "answered"]
    assert (detected.documents[0].verdict, len(detected.documents[0].sentences)) == ("some", 8)
    assert [(run.done, run.total, run.resumable) for run in (detected, steered, compared)] == [
        (1, 1, False),
        (2, 2, False),
        (2, 2, False),
    ]
    assert [model.name for model in catalogue.all_models()[2:4]] == ["plain", "long"]


@pytest.mark.parametrize("dump", sorted(path.name for path in DUMPS.glob("*.sql")))
def test_a_store_of_each_format_gets_the_current_schema(own_home, dump):
    restore(own_home, dump)
    with database.transaction() as store:
        context = MigrationContext.configure(store)
        assert (compare_metadata(context, tables.schema), context.get_current_revision()) == ([], database.FORMAT)


def test_a_methods_run_of_format_2_keeps_its_steps_and_points(own_home):
    restore(own_home, "v2.sql")
    run = json.loads(exports.export([runs.latest(1)[0].id], "json"))
    assert (run["name"], run["metrics"]["balance_cost"], run["request"]["settings"]) == (
        "Kept",
        10,
        {"people": 4, "tastes": "opposed"},
    )
    assert [step["name"] for step in run["steps"]] == ["Search", "Baselines"]
    assert {"trial": 0, "chart": "trade_off", "series": "Isorropia", "x": [10], "y": [10]} in run["points"]


def test_a_calibration_of_format_3_keeps_its_level_and_scores(own_home):
    restore(own_home, "v3.sql")
    found = calibrations.find("year 9")
    assert (found.name, found.level, found.scores[0], len(found.scores)) == ("Year 9", -1.25, -3, 20)


def test_a_named_dial_and_a_corrected_curve_of_format_4_keep_their_numbers(own_home):
    restore(own_home, "v4.sql")
    dial = calibration_for(model := catalogue.resolve("Careful"))
    assert (model.strength, dial.shift, dial.gate.probe.bias) == (1.25, {15: {3: 1.5}}, 0.25)
    points = steerboard.load_result(runs.latest(1)[0].id).points
    assert [(point.harmful_refused.count, point.utility.count) for point in points] == [(0, 1), (1, 1)]


def test_an_evaluation_of_format_5_keeps_its_votes_its_review_and_its_leaderboard(own_home):
    restore(own_home, "v5.sql")
    ranked, reviewed, evaluated = (steerboard.load_result(run.id) for run in runs.latest(3))
    assert [(cell.text, cell.passed) for cell in evaluated.answers] == [("Hello there", True), ("One two", False)]
    assert [
        (vote.judge, {vote.first: vote.points, vote.second: 1 - vote.points}["plain"]) for vote in reviewed.people
    ] == [("Voter", 1)]
    assert [verdict.said for verdict in reviewed.reviews[0].verdicts] == ["Hello there"] * 2
    assert [(each.model, round(each.rating)) for each in ranked.models] == [("plain", 1095), ("long", 905)]


def test_a_run_that_format_1_left_running_is_lost_and_can_resume(own_home):
    restore(own_home, "v1.sql")
    with sqlite3.connect(own_home / "steerboard.db") as store:
        store.execute("UPDATE runs SET status = 'running' WHERE kind = 'compare'")
        store.execute("UPDATE items SET content = json_set(content, '$.finish_reason', NULL) WHERE position = 1")
    result = runs.load_result(runs.latest(9)[-1].id)
    assert (result.status, result.done, result.total, result.resumable) == ("lost", 1, 2, True)


def test_the_stated_format_is_the_newest(own_home):
    runs.latest(1)
    with sqlite3.connect(own_home / "steerboard.db") as store:
        assert store.execute("SELECT version_num FROM alembic_version").fetchall() == [(database.FORMAT,)]


def test_format_6_keeps_what_was_trained_and_what_was_spent(own_home):
    restore(own_home, "v6.sql")
    assert (SCORERS.find("House style").key, catalogue.resolve("Picky").best_of.candidates) == (KEY, 3)
    assert [(each.name, each.key) for each in CLASSIFIERS.all()] == [("Sorter", KEY)]
    assert ledger.charges("another table", "clinic") == [[0.5, 0.75]]


def test_format_7_keeps_owners_sharing_and_tokens(own_home, monkeypatch):
    restore(own_home, "v7.sql")
    run = runs.latest(1)[0]
    assert (run.visitor, run.author, run.visibility, run.expires) == (KEY, "member1", "shared", 4e9)
    monkeypatch.setenv("STEERBOARD_DEMO", "1")
    assert tokens.identify({}, "Bearer steerboard_example").admin


def test_format_8_keeps_voting_links_and_the_ledgers_marks(own_home):
    restore(own_home, "v8.sql")
    assert voting.turnout("0123456789abcdef0123") == {"Voter": 1}
    assert ledger.charges("a changed table", "", {"00000000000000aa"}) == [[0.5, 0.75]]


def test_a_store_from_a_newer_release_is_left_alone(own_home):
    with sqlite3.connect(own_home / "steerboard.db") as store:
        store.executescript("CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('999')")
    with pytest.raises(SteerboardError, match="newer Steerboard"):
        runs.latest(1)


def test_a_damaged_store_is_named_and_kept(own_home):
    (own_home / "steerboard.db").write_text("not a database " * 100)
    with pytest.raises(SteerboardError, match=r"steerboard\.db cannot be used"):
        runs.latest(1)
    assert (own_home / "steerboard.db").read_text().startswith("not a database")


def test_a_store_that_cannot_be_reached_is_named_without_its_password(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("STEERBOARD_DATABASE", "mysql://me:hidden-word@127.0.0.1/runs")
        with pytest.raises(InputError, match="must read postgresql://"):
            runs.latest(1)
        patch.setenv("STEERBOARD_DATABASE", f"postgresql://me:hidden-word@127.0.0.1:{free_port()}/runs")
        with pytest.raises(SteerboardError, match=r"me:\*\*\*@127.* cannot be used: .*refused") as refusal:
            runs.latest(1)
    assert "hidden-word" not in str(refusal.value)
