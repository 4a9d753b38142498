"""Runs through real workers, while things go wrong. Every test runs on both stores."""

import csv
import io
import json
import sys
from pathlib import Path

import psutil
import pytest

import steerboard
from steerboard import InputError, runs, supervisor_client
from steerboard.core import settings
from steerboard.measures import series
from steerboard.runs import exports, replay
from steerboard.store import artifacts
from steerboard.store.database import transaction
from tests.support.counting import assert_whole, count, under_way, workers
from tests.support.processes import alive, cli, cli_json, supervisor, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("either_store")]
LONG = {"steps": 12, "points": 10, "pause": 0.02}
ENDLESS = {"steps": 1000, "points": 10, "pause": 0.02}


def ended(run):
    result = runs.follow(run)
    return result.status, result.trials[0].status


def test_long_work_queues_in_order_while_interactive_work_starts_at_once(endpoint):
    first, second, third = under_way(count(**ENDLESS)), count(), count()
    assert [(run.status, run.position) for run in map(runs.load_result, (second, third))] == [
        ("queued", 1),
        ("queued", 2),
    ]
    assert steerboard.compare_models("Hi", endpoint.add("plain") * 2).status == "finished"
    assert 100 < wait_for(lambda: runs.load_result(first).seconds_left) < 1000  # It sleeps for 200 in all.

    runs.stop(second)
    assert (runs.load_result(second).status, runs.load_result(third).position) == ("stopped", 1)
    runs.stop(first)
    runs.follow(third)
    assert_whole(third)
    assert series.load(second) == []


def test_stop_ends_even_a_worker_that_hangs_while_it_holds_the_stores_lock():
    run = count(failing_step=1, fault="hang", pause=0.1)
    wait_for(lambda: series.load(run))
    [worker] = workers(run)
    wait_for(lambda: worker.cpu_percent(0.3) > 30)
    runs.stop(run)
    assert (runs.load_result(run).status, supervisor_client.ask("/runs/unrecorded")) == ("stopped", {})
    wait_for(lambda: not alive(worker), 30)


@pytest.mark.parametrize("victim", ["worker", "supervisor", "stop", "shutdown"])
def test_an_interrupted_run_says_so_and_resumes_without_redoing_or_doubling(victim, tmp_path):
    run = under_way(count(**LONG, diary=str(diary := tmp_path / "diary")), 2)
    [worker] = workers(run)
    {
        "worker": worker.kill,
        "supervisor": supervisor().kill,
        "stop": lambda: runs.stop(run),
        "shutdown": supervisor_client.shutdown,
    }[victim]()
    status = "lost" if victim in ("worker", "supervisor") else "stopped"
    assert ended(run) == (status, status)
    wait_for(lambda: not alive(worker), 30)

    kept = len(json.loads(exports.export([run], "json"))["steps"])
    assert 2 <= kept == runs.load_result(run).trials[0].steps_done < 12
    diary.unlink()
    runs.resume(run)
    runs.follow(run)
    assert_whole(run)
    assert sorted({int(line.split()[1]) for line in diary.read_text().splitlines()}) == list(range(kept, 12))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems choose for themselves")
def test_short_of_memory_the_system_would_kill_a_worker_before_the_process_that_holds_the_engines():
    [worker] = workers(run := under_way(count(**ENDLESS)))
    first, later, usual = (
        int(Path(f"/proc/{each.pid}/oom_score_adj").read_text()) for each in (worker, supervisor(), psutil.Process())
    )
    runs.stop(run)
    assert (first, later) == (1000, usual)


def test_the_queue_goes_on_after_its_supervisor_is_killed():
    first, second = under_way(count(**ENDLESS)), count()
    supervisor().kill()
    assert (ended(first), ended(second)) == (("lost", "lost"), ("finished", "finished"))


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="this system cannot limit another process's files")
def test_a_full_disk_shows_as_a_failure_although_that_cannot_be_stored(either_store):
    run = under_way(count(**LONG), 2)
    unlimited = supervisor().rlimit(psutil.RLIMIT_FSIZE)
    if either_store == "remote":  # Here it is the database that refuses to write.

        def refuse(sql):
            with transaction() as store:
                store.exec_driver_sql(sql)

        refuse("CREATE FUNCTION no_room() RETURNS trigger AS $$ BEGIN RAISE disk_full; END $$ LANGUAGE plpgsql")
        refuse("CREATE TRIGGER no_room BEFORE UPDATE ON runs EXECUTE FUNCTION no_room()")
    else:
        for process in (supervisor(), *workers(run)):
            process.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited[1]))
    try:
        result = runs.follow(run)
        assert (result.status, "disk" in result.error, result.trials[0].steps_done >= 2) == ("failed", True, True)
        assert runs.latest(1)[0].status == "failed"
        with pytest.raises(steerboard.SteerboardError, match="disk"):
            runs.resume(run)
    finally:
        supervisor().rlimit(psutil.RLIMIT_FSIZE, unlimited)
        if either_store == "remote":
            refuse("DROP FUNCTION no_room CASCADE")
    runs.resume(run)
    runs.follow(run)
    assert_whole(run)


def test_a_failed_trial_leaves_the_others_and_a_fault_of_ours_shows_no_traceback():
    result = runs.follow(count(sweep={"setting": "failing_step", "values": [1, 9]}, seeds=2))
    assert [trial.error for trial in result.trials] == ["It was told to fail."] * 2 + [None] * 2
    assert (result.status, result.done, result.resumable) == ("finished", 2, True)
    assert result.metrics["failing_step=9/sum"] == pytest.approx(sum(t.metrics["sum"] for t in result.trials[2:]) / 2)
    assert "This rests on 2 of 4 trials." in result.verdict

    done = cli("run", "counter", "--set", "failing_step=0", "--set", "fault=bug")
    assert (done.returncode, "fault of its own" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert "ZeroDivisionError" in (settings.home() / "workers.log").read_text()


def test_a_batch_of_prompts_resumes_with_its_seed_and_its_key(endpoint, monkeypatch):
    monkeypatch.setenv("TEST_KEY", endpoint.RequestHandlerClass.KEY)
    steerboard.add_model("plain", url=endpoint.url.replace("/v1", "/locked/v1"), key_variable="TEST_KEY")
    prompts = [f"Prompt {number}" for number in range(200)]
    run = runs.start("steer", {"prompts": prompts, "model": "plain", "strengths": [0], "sampling": {"temperature": 1}})
    wait_for(lambda: runs.summary(run).done)
    workers(run)[0].kill()
    before = runs.follow(run)
    assert before.status == "lost" and 0 < before.done < 200

    endpoint.seen.clear()
    runs.resume(run)
    after = runs.follow(run)
    asked = sorted(body["messages"][0]["content"] for body in endpoint.seen)
    assert asked == sorted(answer.prompt for answer in before.answers if not answer.done)
    assert {body["seed"] for body in endpoint.seen} == {before.answers[0].seed}
    assert (after.status, [answer.text for answer in after.answers]) == ("finished", ["Hello there"] * 200)


def test_the_commands_detach_list_name_stop_resume_and_delete(command):
    run = cli_json(
        "run", "counter", "--detach", "--seed", 3, "--name", "First", *(f"--set={k}={v}" for k, v in LONG.items())
    )["run"]

    def said(*arguments):
        done = command("runs", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    under_way(run)
    assert said("stop", run)["status"] == said("show", run)["status"] == "stopped"
    assert "of 12 steps done" in command("runs", "show", run).stdout
    assert said("rename", run, "=Second")["name"] == "=Second"
    assert [each["run"] for each in said("list", "second", "--status", "stopped")["runs"]] == [run]
    assert said("resume", run)["metrics"] == said("resume", run)["metrics"] == assert_whole(run).metrics
    assert said("show", run)["metrics"]["void"] is None

    assert said("delete", run) == {"deleted": [run]}
    assert command("runs", "show", run).returncode == 2
    with pytest.raises(steerboard.SteerboardError):
        artifacts.read(run, "0/sums.parquet")


def test_a_run_on_an_upload_is_cloned_replayed_and_exported(command, tmp_path):
    (table := tmp_path / "people.csv").write_text("team;Person;1st;2nd\nx;=Ann;Cy;Di\nx;Bo;Cy\ny;Cy;Bo;=Ann\ny;Di;Bo\n")
    done = command("run", "isorropia", "-i", table, "--column", "side=team", "--name", "<b>Mine</b>", "--json")
    first = runs.load_result(json.loads(done.stdout)["run"])
    table.unlink()
    assert first.download(0, "pairs.csv").decode().splitlines()[1:] == ['"\'=Ann","Di",2,2', '"Bo","Cy",1,1']

    clone = runs.follow(replay.clone(first.run, {"unranked": "are never paired"}))
    assert (first.metrics["pairs"], clone.metrics["pairs"]) == (2, 1)
    with pytest.raises(InputError, match="no setting 'colour'"):
        replay.clone(first.run, {"colour": 1})

    command("runs", "export", clone.run, "--format", "settings", "-o", recipe := tmp_path / "recipe.json")
    rows = list(csv.DictReader(io.StringIO(exports.export([first.run, clone.run], "mlflow").decode())))
    assert [(row["status"], row["params.unranked"], row["metrics.pairs"]) for row in rows] == [
        ("FINISHED", "come last", "2"),
        ("FINISHED", "are never paired", "1"),
    ]
    report = exports.export([first.run, clone.run], "html").decode()
    assert ("<svg" in report, "&lt;b&gt;Mine" in report, "<b>" in report, "<script" in report) == (
        True,
        True,
        False,
        False,
    )

    runs.delete(clone.run)
    again = runs.load_result(json.loads(command("run", "--replay", recipe, "--json").stdout)["run"]).trials[0]
    assert again.model_dump(exclude={"metrics"}) == clone.trials[0].model_dump(exclude={"metrics"})


def test_a_front_end_whose_settings_differ_from_its_supervisors_is_refused(monkeypatch, tmp_path):
    supervisor_client.reach()
    monkeypatch.setenv("STEERBOARD_FILES", str(tmp_path))
    with pytest.raises(InputError, match="STEERBOARD_FILES is not what it was"):
        count()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("either_store", ["remote"], indirect=True)
def test_a_second_home_on_one_database_sees_and_stops_the_firsts_run(either_store, tmp_path):
    run = under_way(count(**ENDLESS))
    [worker] = workers(run)
    assert cli_json("runs", "show", run, STEERBOARD_HOME=str(tmp_path))["status"] == "running"
    assert cli_json("runs", "stop", run, STEERBOARD_HOME=str(tmp_path))["status"] == "stopped"
    wait_for(lambda: not alive(worker), 30)
