"""The store, with no process behind it. Every test runs on SQLite with a folder, and on PostgreSQL with FTP."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from steerboard import InputError, SteerboardError
from steerboard.runtime.dispatcher import Dispatcher
from steerboard.store import artifacts, database, queue, runs, tables, traces
from steerboard.store.queue import Changes, ClaimLostError, Ending, Task
from tests.support.processes import free_port

pytestmark = pytest.mark.usefixtures("either_store")
NASTY = "'; DROP TABLE runs; -- \0 😀"


@pytest.fixture(autouse=True)
def no_runs(either_store):
    with database.transaction() as store:
        store.execute(tables.runs.delete())


def queued(items=2, tasks=1, place="local", **fields):
    run, size = runs.new_id(), items // tasks
    work = [Task(run_id=run, start=start, stop=start + size, place=place) for start in range(0, items, size)]
    fields = {"kind": "counter", "title": "Title", "request": {}, "models": {}} | fields
    queue.create(run, fields, [{"n": number} for number in range(items)], work)
    return run, work


def chunk(stage, pairs=b"p" * 16):
    return {(0, stage, 0): traces.PointBlock(0, stage, 0, "chart", NASTY, pairs)}


def test_the_migrations_build_the_schema_that_the_code_uses():
    with database.transaction() as store:
        context = MigrationContext.configure(store)
        assert (compare_metadata(context, tables.schema), context.get_current_revision()) == ([], database.FORMAT)


def test_a_run_comes_back_as_it_was_stored():
    run_id, [task] = queued(request={"prompt": NASTY}, title=NASTY)
    queue.complete(queue.hand_over(task, "mine"), Changes({1: ({"text": NASTY}, 1)}), "")
    run = runs.load(run_id)
    assert (run.status, run.request, run.items) == ("finished", {"prompt": NASTY}, [{"n": 0}, {"text": NASTY}])
    assert (run.done, run.total, run.progress) == (1, 2, 0.5)


@pytest.mark.parametrize("run_id", ["' OR 1=1 --", "\0", "\ud800"], ids=ascii)
def test_an_unknown_id_is_named(run_id):
    with pytest.raises(InputError, match="No stored result"):
        runs.load(run_id)


def test_the_queue_keeps_its_order_and_a_resumed_run_goes_to_its_end():
    (first, work), (second, _), (third, _) = queued(), queued(), queued()
    assert [runs.summary(run).position for run in (first, second, third)] == [1, 2, 3]
    queue.end(first, Ending(status="stopped"))
    assert [queue.reopen(first, {}, work), queue.reopen(first, {}, work)] == [True, False]
    assert [task.run_id for task in queue.open_tasks()] == [second, third, first]
    assert runs.summary(first).position == 3


def test_rival_claimers_take_each_task_once():
    _, work = queued(items=30, tasks=30)
    with ThreadPoolExecutor(4) as rivals:
        taken = rivals.map(lambda name: [task.start for task in work if queue.hand_over(task, name)], "abcd")
    assert sorted(start for starts in taken for start in starts) == list(range(30))


def test_a_worker_that_was_given_up_for_dead_can_write_nothing():
    run, [task] = queued()
    old = queue.hand_over(task, "old")
    queue.save(old, Changes(steps=[traces.Step(0, 1, "kept", "1")], blocks=chunk(0) | chunk(1) | chunk(3)))
    new = queue.hand_over(queue.hand_over(old, None), "new")
    queue.begin(new)
    for write in (queue.save, lambda *given: queue.complete(*given, "")):
        with pytest.raises(ClaimLostError):
            write(old, Changes({0: ({"late": True}, 1)}, blocks=chunk(3)))
    assert (runs.load(run).items[0], runs.summary(run).status, new.attempts) == ({"n": 0}, "running", 2)
    assert [each.stage for each in traces.blocks(run)] == [1]  # Only the finished step's.


def test_a_write_that_is_tried_twice_counts_once():
    run, [task] = queued()
    task = queue.hand_over(task, "mine")
    for pairs in (b"a" * 16, b"a" * 32, b"a" * 32):
        queue.save(task, Changes(steps=[traces.Step(0, 1, "one", "NaN")], blocks=chunk(1, pairs)))
    assert (len(traces.finished_steps(run)), traces.block_sizes(run)) == (1, {(0, 1, 0): 32})


def test_only_the_last_of_several_tasks_ends_the_run():
    run, work = queued(items=8, tasks=8)
    first, *others = (queue.hand_over(task, f"claim {task.start}") for task in work)
    queue.complete(first, Changes({0: ({}, 1)}), "")
    assert runs.summary(run).status == "queued"
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda task: queue.complete(task, Changes(), "None of mine"), others))
    assert (runs.summary(run).status, queue.open_tasks()) == ("finished", [])


def test_an_ending_never_replaces_another():
    run, [task] = queued()
    queue.complete(queue.hand_over(task, "mine"), Changes(), "All failed.")
    queue.end(run, Ending(status="lost"))
    assert (runs.summary(run).status, runs.summary(run).error) == ("failed", "All failed.")


def test_another_homes_run_is_left_alone_until_it_falls_silent():
    run, _ = queued()

    def heard(seconds_ago):
        with database.transaction() as store:
            then = time.time() - seconds_ago
            store.execute(tables.runs.update().values(owner="elsewhere", seen=then, updated=then))
        return queue.open_tasks(), queue.stale_runs()

    assert [heard(5), heard(100)] == [([], []), ([], [run])]


def test_a_silent_ray_head_loses_its_runs_only_after_a_while(monkeypatch):
    monkeypatch.setenv("STEERBOARD_RAY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "unused")
    (run, _), dispatcher, now = queued(place="ray"), Dispatcher(), time.monotonic
    for seconds, status in ((1000, "queued"), (1030, "queued"), (1070, "lost")):
        monkeypatch.setattr(time, "monotonic", lambda seconds=seconds: now() + seconds)
        dispatcher.tend()
        assert runs.summary(run).status == status
    assert "cannot be reached" in runs.summary(run).error


def test_search_takes_every_word_in_any_case_and_wildcards_as_text():
    named, _ = queued(name="Études at 100%", kind="compare")
    other, _ = queued(title="Plain 1000")
    queue.end(other, Ending(status="stopped"))

    def found(*arguments, **options):
        return [run.id for run in runs.find(*arguments, **options)[0]]

    assert found("éTUDES compare") == found("100%") == found(named[:8]) == found(kinds=["compare"]) == [named]
    assert found(statuses=["stopped"]) == found(limit=1) == [other]
    assert found("p_ain") == found(NASTY) == found(offset=10**30) == []
    assert (found(offset=1), runs.find(limit=1)[1]) == ([named], 2)


def test_files_are_replaced_whole_and_deleted_with_their_run():
    for content in (b"first", b"second"):
        artifacts.write("one", "0/file.bin", content)
    artifacts.write("two", "0/file.bin", b"other")
    assert artifacts.read("one", "0/file.bin") == b"second"
    artifacts.delete("one")
    with pytest.raises(SteerboardError, match="cannot be used") as refusal:
        artifacts.read("one", "0/file.bin")
    assert (artifacts.read("two", "0/file.bin"), "hidden-word" in str(refusal.value)) == (b"other", False)
