"""What a host relies on: backups, the doctor, readiness and metrics."""

import json
import shutil
import sqlite3
import zipfile

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families
from starlette.applications import Starlette
from starlette.testclient import TestClient

import steerboard
from steerboard import SteerboardError, runs
from steerboard.api.routes import MIDDLEWARE, ROUTES
from steerboard.core import settings
from steerboard.models import catalogue
from steerboard.ops import backups
from steerboard.serving.models import SMALL
from steerboard.store import artifacts, database, tables
from tests.runtime.test_store_formats import DUMPS, restore
from tests.support.counting import assert_whole, count, under_way
from tests.support.defence import zipped
from tests.support.processes import free_port

NEWEST, FILE = f"v{database.FORMAT}.sql", bytes(range(256))


@pytest.fixture
def move(tmp_path, monkeypatch):
    def to(home, **places):
        steerboard.shutdown()
        monkeypatch.setenv("STEERBOARD_HOME", str(tmp_path / home))
        for name in ("DATABASE", "FILES"):
            monkeypatch.setenv(f"STEERBOARD_{name}", places.get(name, ""))

    return to


@pytest.fixture
def api():
    return TestClient(Starlette(routes=ROUTES, middleware=MIDDLEWARE), "http://127.0.0.1/api")


def stored():
    with database.transaction() as store:
        rows = {name: store.execute(sa.select(table)).all() for name, table in tables.schema.tables.items()}
    return {name: sorted(map(repr, own)) for name, own in rows.items()} | {"files": dict(artifacts.every_file())}


@pytest.mark.parametrize("remote", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_everything_survives_a_move_to_another_store_and_back(own_home, move, tmp_path, request, command, remote):
    restore(own_home, NEWEST)
    artifacts.write("a-run", "0/größe 1.bin", FILE)
    before, places = stored(), {}
    if remote:
        places = {
            "DATABASE": request.getfixturevalue("new_database")(),
            "FILES": f"{request.getfixturevalue('ftp')}/new",
        }
    for home, own in (("second", places), ("third", {})):
        made = json.loads(command("backup", file := tmp_path / f"{home}.zip", "--json").stdout)
        move(home, **own)
        assert (
            json.loads(command("restore", file, "--json").stdout) == made == {"runs": len(before["runs"]), "files": 1}
        )
        assert stored() == before and file.stat().st_mode & 0o077 == 0
    assert "only into an empty one" in command("restore", file).stderr
    assert "exists already" in command("backup", file).stderr


def test_a_saved_adapter_moves_with_its_home(own_home, move, tmp_path):
    (folder := own_home / "adapters" / "abc").mkdir(parents=True)
    (folder / "adapter_model.safetensors").write_bytes(FILE)
    for name, adapter in (("Kept", folder), ("Elsewhere", tmp_path / "mine")):
        catalogue.register(SMALL.model_copy(update={"name": name, "adapter": str(adapter)}))
    backups.back_up(file := tmp_path / "a.zip")
    move("new")
    backups.restore(file)
    moved = settings.home() / "adapters" / "abc"
    assert [model.adapter for model in catalogue.all_models()[-2:]] == [str(moved), str(tmp_path / "mine")]
    assert (moved / "adapter_model.safetensors").read_bytes() == FILE


@pytest.mark.slow
def test_a_run_that_was_under_way_resumes_from_its_backup(own_home, move, tmp_path):
    run = under_way(count(steps=12, pause=0.3))
    backups.back_up(file := tmp_path / "a.zip")
    move("new")
    backups.restore(file)
    assert runs.summary(run).status == "lost"
    runs.resume(run)
    assert_whole(runs.follow(run).run)


def test_an_old_backup_is_migrated_and_a_bad_one_restores_nothing(own_home, tmp_path):
    with sqlite3.connect(tmp_path / "old.db") as old:
        old.executescript((DUMPS / "v1.sql").read_text("utf-8"))
    whole = {
        backups.MANIFEST: '{"adapters": "/old"}',
        backups.ROWS: (tmp_path / "old.db").read_bytes(),
        "files/a/b": FILE,
    }
    bad = {
        "cannot be read as a backup": zipped(whole)[:-99],
        "damaged at files/a/b": zipped(whole).replace(FILE, FILE[::-1]),
        "is not a backup": zipped({"a.txt": ""}),
        "leads out of it": zipped(whole | {"files/../../a": ""}),
        "not a database": zipped(whole | {backups.ROWS: FILE}),
    }
    for said, content in bad.items():
        (file := tmp_path / "a.zip").write_bytes(content)
        with pytest.raises(SteerboardError, match=said):
            backups.restore(file)
    assert not any(stored().values())
    file.write_bytes(zipped(whole))
    assert (
        backups.restore(file).runs == 3
        and steerboard.load_result(runs.latest(9)[-1].id).answers[0].text == "Hello there"
    )


def test_a_backup_that_fails_leaves_no_file(own_home, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "write", full)
    with pytest.raises(SteerboardError, match="No space left"):
        backups.back_up(tmp_path / "a.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_the_doctor_names_each_fault_and_shows_no_secret(own_home, monkeypatch, command, tmp_path, tiny_folder):
    def problems():
        done = command("doctor", "--json")
        found = {own["name"]: own["detail"] for own in json.loads(done.stdout)["checks"] if own["level"] == "problem"}
        assert (done.returncode, "hunter2" in done.stdout) == (int(bool(found)), False)
        return found

    steerboard.add_model(str(shutil.copytree(tiny_folder, tmp_path / "gone")))
    assert problems() == {} and not any(artifacts.every_file())
    shutil.rmtree(tmp_path / "gone")
    assert "holds no model" in problems()["Models"]
    (tmp_path / "file").touch()
    monkeypatch.setenv("STEERBOARD_FILES", str(tmp_path / "file"))
    monkeypatch.setenv("STEERBOARD_DATABASE", f"postgresql://ann:hunter2@127.0.0.1:{free_port()}/x")
    monkeypatch.setenv("STEERBOARD_RAY", f"http://127.0.0.1:{free_port()}")
    assert list(problems()) == ["Store", "Files", "Models", "Ray"]
    monkeypatch.setenv("STEERBOARD_URL", "example.org")
    assert list(problems()) == ["Settings"]
    monkeypatch.delenv("STEERBOARD_URL")


def test_metrics_count_runs_and_replies_and_readiness_follows_the_store(own_home, api, monkeypatch):
    def metrics():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(own.name, *own.labels.values()): own.value for family in families for own in family.samples}

    restore(own_home, "v1.sql")
    missed = ("steerboard_reply_seconds_count", "api", "404")
    before, _, after = metrics(), api.get("/runs/private-words"), metrics()
    assert (after["steerboard_runs", "finished"], after["steerboard_runs", "queued"]) == (3, 0)
    assert after[missed] == before.get(missed, 0) + 1 and "private-words" not in str(after)
    assert api.get("/ready").status_code == 200
    monkeypatch.setenv("STEERBOARD_DATABASE", f"postgresql://ann@127.0.0.1:{free_port()}/x")
    assert (api.get("/ready").status_code, api.get("/health").status_code) == (503, 200)
    assert metrics()["steerboard_store_up",] == 0 and ("steerboard_runs", "queued") not in metrics()


def test_links_use_the_public_address(own_home, monkeypatch):
    restore(own_home, "v1.sql")
    monkeypatch.setenv("STEERBOARD_URL", "https://example.org/tools/")
    assert steerboard.load_result(run := runs.latest(1)[0].id).link == f"https://example.org/tools/detect?run={run}"
