import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

import steerboard
from steerboard import runs, supervisor_client
from tests.support.processes import alive, cli_json, supervisor, wait_for

pytestmark = pytest.mark.slow  # Each starts and ends supervisors of its own.


def start_endless(endpoint):
    contestants = [{"model": name} for name in endpoint.add("endless") * 2]
    run = runs.start("compare", {"messages": [{"role": "user", "content": "Hi"}], "contestants": contestants})
    wait_for(lambda: all(answer.text for answer in runs.load_result(run).answers))
    return run


def test_front_ends_that_start_at_once_share_one_private_supervisor(own_home, endpoint):
    models = endpoint.add("plain", "long")
    with ThreadPoolExecutor(4) as front_ends:
        results = list(front_ends.map(lambda _: steerboard.compare_models("Hi", models), range(4)))
    assert [result.status for result in results] == ["finished"] * 4
    homes = [child.environ()["STEERBOARD_HOME"] for child in psutil.Process().children() if alive(child)]
    assert homes.count(str(own_home)) == 1

    [listener] = [socket.laddr for socket in supervisor().net_connections() if socket.status == "LISTEN"]
    assert listener.ip == "127.0.0.1"
    assert httpx.post(f"http://127.0.0.1:{listener.port}/shutdown", trust_env=False).status_code == 401
    assert stat.S_IMODE(supervisor_client.address_file().stat().st_mode) == 0o600


def test_a_killed_supervisor_leaves_a_true_status_and_the_text_so_far(own_home, endpoint):
    run = start_endless(endpoint)
    supervisor().kill()
    result = runs.follow(run)
    assert (result.status, result.answers[0].finish_reason) == ("lost", "lost")
    assert result.answers[0].text.startswith("more")
    assert steerboard.compare_models("Hi", endpoint.add("plain") * 2).status == "finished"


def test_shutdown_stops_runs_and_the_supervisor(own_home, endpoint):
    run, process = start_endless(endpoint), supervisor()
    assert cli_json("shutdown") == {"stopped": True}
    assert (alive(process), runs.load_result(run).status) == (False, "stopped")
    assert steerboard.shutdown() is False


def test_an_idle_supervisor_leaves(own_home, endpoint, monkeypatch):
    monkeypatch.setenv("STEERBOARD_IDLE_SECONDS", "0.1")
    run, process = start_endless(endpoint), supervisor()
    runs.stop(run)
    wait_for(lambda: not alive(process), 60)
    assert not supervisor_client.address_file().exists()
