"""Retries, balancing and failover, against endpoints that fail on demand."""

import asyncio
from contextlib import AsyncExitStack

import pytest

import steerboard
from steerboard import EngineError, InputError
from steerboard.core.errors import BusyError
from steerboard.models import catalogue
from steerboard.serving import client, connection
from steerboard.serving.models import Model
from steerboard.serving.pool import BATCH_LEASES, EnginePool
from steerboard.supervisor_client import leases
from tests.support import fakes
from tests.support.processes import free_port
from tests.support.tiny import SHIFT, question

CUT = (["Hel"], None)


@pytest.fixture(autouse=True)
def impatient(request, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0, 0))
    if "silent" in request.node.name:
        monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.3)


@pytest.fixture
def second():
    with fakes.serving(fakes.Endpoint) as fake:
        yield fake


def served_by(*urls, engine="other"):
    first, *others = (f"{url}/v1" for url in urls)
    return Model(name="plain", source="plain", engine=engine, url=first, replica_urls=others)


async def hear(pool, model, **settings):
    """The text that arrived, and the error that ended it, if any."""
    text = ""
    try:
        async with client.connect(pool.lease, model) as engine:
            async for piece in engine.stream(question(**settings)):
                text += piece.text
    except EngineError as error:
        return text, str(error)
    return text, None


def heard(model, **settings):
    return asyncio.run(hear(EnginePool(), model, **settings))


@pytest.mark.parametrize("faults", [[429], [500, 503], [([], None)]])
def test_a_passing_fault_is_retried(endpoint, faults):
    endpoint.faults += faults
    assert (heard(served_by(endpoint.url)), len(endpoint.seen)) == (("Hello there", None), len(faults) + 1)


@pytest.mark.parametrize(
    ("fault", "tries", "kept", "complaint"),
    [
        (500, 3, "", "failed (HTTP 500). It said: Not now"),
        (429, 3, "", "is busy"),
        (400, 1, "", "refused the request"),
        (401, 1, "", "did not accept the key"),
        ("silent", 1, "", "sent nothing for 0.3 seconds"),
        (CUT, 1, "Hel", "broke off"),
    ],
)
def test_retries_are_bounded_and_keep_the_text(endpoint, fault, tries, kept, complaint):
    endpoint.faults += [fault] * 9
    text, error = heard(served_by(endpoint.url))
    assert (len(endpoint.seen), text, complaint in error) == (tries, kept, True)


def test_a_server_that_asks_for_a_long_wait_is_reported_at_once(endpoint):
    endpoint.faults, endpoint.fault_headers = [429], {"Retry_After": 3600}
    assert ("busy" in heard(served_by(endpoint.url))[1], len(endpoint.seen)) == (True, 1)


@pytest.mark.parametrize("fault", [500, 429, "silent", CUT])
def test_another_replica_takes_over_and_repeats_nothing(endpoint, second, fault):
    endpoint.faults.append(fault)
    assert heard(served_by(endpoint.url, second.url)) == ("Hello there", None)
    assert (len(endpoint.seen), len(second.seen)) == (1, 1)


@pytest.mark.parametrize("script", [(["Goodbye"], "stop"), (["He"], "stop")])
def test_two_different_answers_are_never_spliced(endpoint, second, script):
    endpoint.faults, second.faults = [CUT], [script]
    text, error = heard(served_by(endpoint.url, second.url))
    assert (text, "differently" in error) == ("Hel", True)


def test_a_cut_sample_without_a_seed_is_not_tried_again(endpoint, second):
    endpoint.faults.append(CUT)
    assert (heard(served_by(endpoint.url, second.url), temperature=1)[0], second.seen) == ("Hel", [])


def test_requests_are_spread_and_a_failing_replica_is_shunned(endpoint, second):
    async def ask():
        pool, model = EnginePool(), served_by(endpoint.url, second.url, f"http://127.0.0.1:{free_port()}")
        async with pool.lease(model) as one, pool.lease(model) as two, pool.lease(model) as three:
            assert [one.url, two.url, three.url] == model.urls
        assert {await hear(pool, model) for _ in range(6)} == {("Hello there", None)}
        assert (len(endpoint.seen), len(second.seen)) == (3, 3)
        endpoint.faults += [500] * 9
        assert {await hear(pool, model) for _ in range(4)} == {("Hello there", None)}
        assert (len(endpoint.seen), len(second.seen)) == (4, 7)

    asyncio.run(ask())


def test_a_full_queue_says_busy_and_batch_work_never_fills_it(endpoint, monkeypatch):
    monkeypatch.setenv("STEERBOARD_QUEUE", "2")

    async def crowd():
        pool, model = EnginePool(), served_by(endpoint.url)
        async with AsyncExitStack() as held:
            for batch in [True] * BATCH_LEASES + [False] * 2:
                await held.enter_async_context(pool.lease(model, batch=batch))
            with pytest.raises(BusyError, match="plain is busy: 2 requests are open"):
                await held.enter_async_context(pool.lease(model))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(held.enter_async_context(pool.lease(model, batch=True)), 0.05)
        return await hear(pool, model)

    assert asyncio.run(crowd()) == ("Hello there", None)


def test_a_steered_answer_without_the_plugins_mark_is_never_shown(endpoint):
    text, error = heard(served_by(endpoint.url, engine="vllm"), shift=SHIFT)
    assert (text, "without the steering plugin" in error) == ("", True)


def test_an_unsupported_vllm_version_is_named():
    with fakes.serving(fakes.Endpoint, vllm="0.11.2") as old:
        steerboard.add_model("plain", url=old.url)
        with pytest.raises(InputError, match=r"cannot be steered\. vLLM 0\.11\.2 is not supported.* needs vLLM 0\.35"):
            steerboard.steer_model("Hi", "plain")
        assert "vLLM 0.11.2 is not supported" in steerboard.list_models()[-1].notes[0]


def test_replicas_are_checked_when_added_and_watched_afterwards(endpoint, command):
    with fakes.serving(fakes.Endpoint) as doomed:
        assert command("models", "add", "plain", "--url", endpoint.url, "--url", doomed.url).returncode == 0
    status = steerboard.list_models()[-1]
    assert [status.state, *(replica.state for replica in status.replicas)] == ["ready", "ready", "unavailable"]
    assert status.notes[0].startswith("1 of 2 replicas ready.")
    assert [answer.text for answer in steerboard.compare_models("Hi", ["plain"] * 2).answers] == ["Hello there"] * 2
    with pytest.raises(EngineError, match="cannot be reached"):
        steerboard.add_model("long", url=endpoint.url, replica_urls=[doomed.url])


@pytest.mark.slow
def test_batch_work_outwaits_a_busy_embedded_engine(tiny_folder, monkeypatch):
    model = catalogue.resolve(str(tiny_folder))

    async def ask():
        async with client.connect(leases.lease, model, batch=True) as engine:
            return [piece async for piece in engine.stream(question("word " * 190, max_tokens=2, seed=0))]

    monkeypatch.setattr(connection, "OWN_SILENCE_SECONDS", 1e-3)
    assert asyncio.run(ask())[-1].finish_reason
