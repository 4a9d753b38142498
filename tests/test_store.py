import sqlite3
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import steerboard
from steerboard import InputError, SteerboardError
from steerboard.service import catalogue
from steerboard.store import database, runs


def test_the_migrations_build_the_schema_that_the_code_uses(own_home):
    with database.transaction() as store:
        assert compare_metadata(MigrationContext.configure(store), database.schema) == []


def test_a_run_comes_back_as_it_was_stored(own_home):
    text = "'; DROP TABLE runs; -- \0 😀"
    run_id = runs.create("compare", "Title", {"prompt": text}, {}, [{"n": 0}, {"n": 1}])
    runs.save(run_id, {1: {"text": text}}, "finished")
    run = runs.load(run_id)
    assert (run.status, run.request, run.items) == ("finished", {"prompt": text}, [{"n": 0}, {"text": text}])


@pytest.mark.parametrize("dump", sorted(Path(__file__).with_name("stores").glob("*.sql")), ids=lambda path: path.stem)
def test_a_store_of_each_format_opens_whole(own_home, dump):
    with sqlite3.connect(own_home / "steerboard.db") as store:
        store.executescript(dump.read_text(encoding="utf-8"))
    detected, steered, compared = (steerboard.load_result(run.id) for run in runs.latest(9))
    assert [answer.text for answer in compared.answers] == ["Hello there", "One two"]
    assert [answer.outcome for answer in steered.answers] == ["answered", "answered"]
    assert (detected.documents[0].verdict, len(detected.documents[0].sentences)) == ("some", 8)
    assert [model.name for model in catalogue.all_models()[2:]] == ["plain", "long"]


def test_an_unknown_id_is_named(own_home):
    with pytest.raises(InputError, match="No stored result"):
        runs.load("' OR 1=1 --")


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
