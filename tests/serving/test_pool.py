"""Real engine processes of a tiny model: replicas, restarts, the memory budget and idleness."""

import asyncio
import shutil

import psutil
import pytest

import steerboard
from steerboard import EngineError, runs
from steerboard.serving import client, pool, process
from steerboard.serving.models import Model
from steerboard.serving.protocol import GenerationRequest, Sampling
from tests.support.processes import alive, cli_json, engines, wait_for

pytestmark = pytest.mark.slow
LONG = GenerationRequest(prompt="Once", sampling=Sampling(max_tokens=900), ignore_eos=True)


def in_pool(test):
    async def run():
        engine_pool = pool.EnginePool()
        try:
            await test(engine_pool)
        finally:
            await engine_pool.close()

    asyncio.run(run())


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.05)


def process_at(engine):
    port = int(engine._replica.url.split(":")[2].removesuffix("/v1"))
    return next(
        each for each in psutil.Process().children() if any(c.laddr.port == port for c in each.net_connections())
    )


@pytest.mark.parametrize("fault", ["kill", "suspend"])
def test_a_replica_that_dies_or_hangs_fails_over_and_is_restarted(tiny_folder, monkeypatch, fault):
    monkeypatch.setattr(process, "HEALTH_SECONDS", 1.0)
    model = Model(name="tiny", source=str(tiny_folder), replicas=2)

    async def test(engine_pool):
        def states():
            return engine_pool.states()[model.deployment]

        engine_pool.start(model)
        await until(lambda: [state.state for state in states()] == ["ready"] * 2)
        async with (
            client.connect(engine_pool.lease, model) as first,
            client.connect(engine_pool.lease, model) as second,
        ):
            assert [state.requests for state in states()] == [1, 1]
            expected = "".join([chunk.text async for chunk in second.stream(LONG)])
            victim, text = process_at(first), ""
            async for chunk in first.stream(LONG):
                if not text and chunk.text:
                    getattr(victim, fault)()
                text += chunk.text
        assert text == expected
        await until(lambda: sorted((state.state, state.restarts) for state in states()) == [("ready", 0), ("ready", 1)])
        assert not alive(victim)

    in_pool(test)


def test_an_engine_that_keeps_dying_is_given_up_on(tiny_folder, monkeypatch):
    monkeypatch.setattr(process, "MOST_RESTARTS", 0)
    model = Model(name="tiny", source=str(tiny_folder))

    async def test(engine_pool):
        async with client.connect(engine_pool.lease, model) as engine:
            process_at(engine).kill()
        await until(lambda: engine_pool.states()[model.deployment][0].state == "failed")
        [state] = engine_pool.states()[model.deployment]
        assert ("was killed" in state.detail, state.memory) == (True, 0)

    in_pool(test)


def test_models_take_turns_within_the_memory_budget(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("STEERBOARD_MEMORY_GB", "1.5")
    monkeypatch.setattr(pool, "ROOM_SECONDS", 0.5)
    first = Model(name="first", source=str(tiny_folder))
    second = Model(name="second", source=str(shutil.copytree(tiny_folder, tmp_path / "second")), replicas=2)

    async def test(engine_pool):
        async with client.connect(engine_pool.lease, first) as engine:
            evicted = process_at(engine)
            with pytest.raises(EngineError, match=r"memory budget of 1\.5 GB is busy with first"):
                async with engine_pool.lease(second):
                    pass
        async with engine_pool.lease(second):
            assert (alive(evicted), list(engine_pool.states())) == (False, [second.deployment])
            await until(lambda: sorted(s.state for s in engine_pool.states()[second.deployment]) == ["failed", "ready"])
            assert "does not fit the memory budget" in "".join(
                s.detail for s in engine_pool.states()[second.deployment]
            )

    in_pool(test)


def test_an_idle_model_unloads_while_other_work_goes_on(tiny_folder, own_home, endpoint, monkeypatch):
    monkeypatch.setenv("STEERBOARD_IDLE_SECONDS", "3")
    contestants = [{"model": name} for name in endpoint.add("endless") * 2]
    run = runs.start("compare", {"messages": [{"role": "user", "content": "Hi"}], "contestants": contestants})
    name = steerboard.add_model(str(tiny_folder)).name
    steerboard.compare_models("Hi", [name] * 2, max_tokens=2)
    [engine] = engines()
    wait_for(lambda: not alive(engine), 30)
    assert (steerboard.list_models()[-1].state, runs.load_result(run).status) == ("stopped", "running")


def test_the_commands_start_restart_and_stop_a_labelled_int8_model(tiny_folder, own_home):
    name = cli_json("models", "add", tiny_folder, "--quantisation", "int8")["model"]["name"]
    started = cli_json("models", "start", name)["model"]
    assert (name.endswith("(int8)"), started["engine"], started["state"]) == (True, "Embedded, int8", "ready")
    assert started["notes"][0].startswith("Cost of int8") and started["memory_bytes"] > 0
    [before] = engines()
    assert cli_json("models", "restart", name)["model"]["state"] == "ready"
    [after] = engines()
    assert (alive(before), cli_json("models", "stop", name)["model"]["state"], alive(after)) == (
        False,
        "stopped",
        False,
    )
