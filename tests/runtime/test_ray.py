"""Runs on a real Ray cluster of two nodes, with PostgreSQL and an FTP server."""

import psutil
import pytest

import steerboard
from steerboard import SteerboardError, runs
from steerboard.kinds.detect.example import ESSAY
from tests.support import servers
from tests.support.counting import assert_whole, count, under_way
from tests.support.fakes import Endpoint
from tests.support.processes import alive, free_port, supervisor, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with servers.ray_cluster() as cluster:
        yield cluster


@pytest.fixture
def ray(cluster, new_database, ftp, monkeypatch, own_home):
    monkeypatch.setenv("STEERBOARD_DATABASE", new_database())
    monkeypatch.setenv("STEERBOARD_FILES", f"{ftp}/ray")
    monkeypatch.setenv("STEERBOARD_RAY", cluster.address)
    monkeypatch.setenv("RAY_AUTH_TOKEN", cluster.token)
    return cluster


def workers(cluster, run):
    children = psutil.Process(cluster.process.pid).children(recursive=True)
    return [each for each in children if alive(each) and each.cmdline()[-2:] == ["steerboard.runtime.worker", run]]


def test_the_cluster_listens_on_loopback_only(cluster):
    processes = psutil.Process(cluster.process.pid).children(recursive=True)
    addresses = {
        s.laddr.ip for each in processes if alive(each) for s in each.net_connections() if s.status == "LISTEN"
    }
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_a_sweep_spreads_over_the_nodes_and_losing_one_loses_and_doubles_nothing(ray):
    run = count(sweep={"setting": "steps", "values": [20, 21]}, points=10, pause=0.04)
    wait_for(lambda: all(trial.steps_done >= 2 for trial in runs.load_result(run).trials))
    assert len({job["driver_node_id"] for job in ray.jobs(run)}) == 2
    ray.kill_node()
    try:
        runs.follow(run)
    finally:
        ray.add_node()
    assert_whole(run)
    assert len(ray.jobs(run)) == 3


def test_a_jobs_listing_holds_no_key_and_no_address_of_the_store(ray, endpoint, monkeypatch):
    monkeypatch.setenv("LOCKED_KEY", Endpoint.KEY)
    steerboard.add_model("plain", url=f"{endpoint.url}/locked/v1", key_variable="LOCKED_KEY")
    result = steerboard.evaluate_models([f"Prompt {n}" for n in range(9)], ["plain"])
    [job] = ray.jobs(result.run)
    assert (result.done, set(job["runtime_env"]["env_vars"].values())) == (9, {"1"})
    assert Endpoint.KEY not in str(job) and "postgresql" not in str(job)


def test_a_run_gets_the_gpu_that_it_asks_for_and_outlives_its_supervisor_until_it_is_stopped(ray, request):
    ray.add_node(gpus=1)
    request.addfinalizer(ray.kill_node)
    run = under_way(count(preset="paper", steps=1000, points=10, pause=0.02))
    [worker], [job] = workers(ray, run), ray.jobs(run)
    [with_gpu] = [node["node_id"] for node in ray.nodes() if node["resources_total"].get("GPU")]
    assert (job["driver_node_id"], worker.environ()["CUDA_VISIBLE_DEVICES"]) == (with_gpu, "0")

    supervisor().kill()
    under_way(run, runs.load_result(run).trials[0].steps_done + 3)
    assert (runs.load_result(run).status, workers(ray, run)) == ("running", [worker])
    runs.stop(run)
    wait_for(lambda: not alive(worker), 30)
    assert runs.load_result(run).status == "stopped"


def test_a_large_batch_is_shared_out_and_equals_one_done_here(ray, monkeypatch):
    texts = [ESSAY[: 200 + 5 * number] for number in range(32)]
    shared = steerboard.detect_text(texts)
    assert len({job["driver_node_id"] for job in ray.jobs(shared.run)}) == 2
    for number in (0, 31):
        alone = steerboard.detect_text(texts[number])  # Interactive work stays on this machine.
        assert ray.jobs(alone.run) == []
        assert shared.documents[number].share == pytest.approx(alone.documents[0].share, abs=0.011)
    assert {finding.status for finding in shared.documents} == {"scored"}


def test_the_address_of_rays_own_port_serves_too_with_sqlite_on_the_same_machine(cluster, own_home, monkeypatch):
    for name, value in {
        "STEERBOARD_RAY": cluster.gcs,
        "RAY_AUTH_TOKEN": cluster.token,
        **servers.RAY_ON_LOOPBACK,
    }.items():
        monkeypatch.setenv(name, value)
    result = steerboard.run_method("isorropia", people=8, tastes="opposed")
    assert (result.metrics["balance_cost"], len(cluster.jobs(result.run))) == (36, 1)


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("RAY_AUTH_TOKEN", "wrong", "wants its token"),
        ("STEERBOARD_RAY", f"http://127.0.0.1:{free_port()}", "cannot be reached"),
        ("STEERBOARD_FILES", "memory://nowhere", "a place that every worker reaches"),
    ],
    ids=["token", "address", "files"],
)
def test_a_wrong_setting_is_named(ray, monkeypatch, variable, value, complaint):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SteerboardError, match=complaint):
        steerboard.run_method("counter")
