"""What the home folder gives away, and how a demo shares its queue and its memory."""

import shutil
import sqlite3

import pytest

import steerboard
from steerboard import runs
from steerboard.access import allowances
from steerboard.core import settings
from steerboard.ops import backups
from steerboard.store import queue
from steerboard.store import runs as stored
from steerboard.store.queue import Ending, Task
from tests.support.hosted import client, finished, said, started

SECRET = "quokkas-owe-me-marbles"
COUNTING = {"kind": "counter", "request": {}}


def stored_run(visitor=None, title="A run", queued=False):
    run, fields = stored.new_id(), {"kind": "counter", "title": title, "request": {"x": title}, "models": {}}
    queue.create(run, fields | {"visitor": visitor}, [{}], [Task(run_id=run, start=0, stop=1, place="local")] * queued)
    return run


@pytest.mark.parametrize("mode", [0o755, 0o1777])
def test_no_other_user_can_read_a_home_that_already_existed(tmp_path, monkeypatch, mode):
    (home := tmp_path / "home").mkdir()
    home.chmod(mode)
    monkeypatch.setenv("STEERBOARD_HOME", str(home))
    steerboard.rank_votes(run=runs.start("rank", {"resamples": 100}), resamples=100)
    for path in [*home.glob("steerboard.db*"), *home.glob("files/*/*")]:
        inside = [each for each in (path, *path.parents) if each.is_relative_to(home)]
        assert any(not each.stat().st_mode & 0o077 for each in inside), path
    assert settings.home().stat().st_mode & 0o7777 == (0o700 if mode == 0o755 else mode)


def test_a_deleted_run_leaves_no_text_and_after_shutdown_the_database_file_holds_the_rest(own_home, tmp_path):
    stored.delete(stored_run(title=SECRET * 999))
    assert not any(SECRET.encode() in path.read_bytes() for path in own_home.glob("steerboard.db*"))
    kept = stored_run()
    steerboard.shutdown()
    with sqlite3.connect(shutil.copy(own_home / "steerboard.db", tmp_path / "alone.db")) as alone:
        assert alone.execute("SELECT id FROM runs").fetchall() == [(kept,)]


def test_visitors_take_turns_in_the_queue(own_home):
    names = {stored_run(name[0], queued=True): name for name in ("a1", "a2", "a3", "b1", "b2", "c1")}
    assert [names[task.run_id] for task in queue.open_tasks()] == ["a1", "b1", "c1", "a2", "b2", "a3"]
    assert [stored.summary(run).position for run in names] == [1, 4, 6, 2, 5, 3]
    for run in names:
        queue.end(run, Ending(status="stopped"))


@pytest.fixture
def demo(own_home, monkeypatch):
    monkeypatch.setenv("STEERBOARD_DEMO", "1")
    allowances.counter.storage.reset()
    return lambda limits: monkeypatch.setenv("STEERBOARD_LIMITS", limits)


@pytest.mark.slow
def test_dropping_cookies_gets_one_address_no_more_of_the_queue(demo):
    demo("network_long_runs=2")
    slow = {"kind": "counter", "request": {"settings": {"pause": 1}}}
    for _ in range(2):
        started(client(), slow)
    status, message = said(client().post("/api/runs", json=slow))
    assert (status, "Your network has 2 long runs" in message) == (429, True)
    assert started(client("203.0.113.2"), slow)


@pytest.mark.slow
def test_a_visitors_worker_is_ended_at_its_limit_of_memory(demo):
    demo("worker_mb=20")
    run = stored.summary(finished(client(), COUNTING))
    assert (run.status, "more than the 20 MB" in run.error) == ("failed", True)


def test_a_backup_is_made_whatever_a_request_holds(either_store, tmp_path):
    queue.create(stored.new_id(), {"kind": "counter", "title": "", "request": {"x": "\0"}, "models": {}}, [{}], [])
    assert backups.back_up(tmp_path / "all.zip").runs == 1
