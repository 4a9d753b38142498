"""The one background process of a home folder. It owns the engines and the queue, and exits when idle."""

import asyncio
import os
import secrets
import signal
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Body, FastAPI

from steerboard import supervisor_client
from steerboard.core import logs, settings
from steerboard.core.errors import SteerboardError
from steerboard.runtime.runner import Runner
from steerboard.serving.loopback import listen, private_app
from steerboard.serving.models import Model
from steerboard.serving.pool import EnginePool
from steerboard.serving.protocol import EngineState
from steerboard.serving.web import EventStream, event, status_of
from steerboard.store import database
from steerboard.store.queue import Ending
from steerboard.supervisor_client import Order, Submission, orphans
from steerboard.supervisor_client.leases import Application, Grant


def supervisor_app(token: str, unrecorded_endings: dict[str, Ending]) -> FastAPI:
    pool = EnginePool()
    runner = Runner(pool)
    runner.dispatcher.unrecorded |= unrecorded_endings
    address, patience = supervisor_client.address_file(), settings.environment().idle_seconds

    async def leave_when_idle() -> None:
        while address.exists() and (runner.idle_seconds <= patience or not pool.empty):
            await asyncio.sleep(0.5)
            await pool.unload_idle(patience)
        signal.raise_signal(signal.SIGTERM)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        watcher, tending = asyncio.create_task(leave_when_idle()), asyncio.create_task(runner.tend())
        yield
        watcher.cancel()
        address.unlink(missing_ok=True)
        await asyncio.wait([asyncio.create_task(runner.close(tending))], timeout=8)
        await pool.close()
        database.checkpoint()

    app = private_app(token, lifespan)

    @app.post("/runs")
    async def start(submission: Submission) -> None:
        await runner.start(submission)

    @app.post("/runs/resume")
    async def resume(order: Order) -> None:
        await runner.resume(order)

    @app.post("/runs/stop")
    async def stop(run_id: Annotated[str, Body()]) -> bool:
        await runner.stop(run_id)
        return True

    @app.post("/runs/unrecorded")
    async def unrecorded() -> dict[str, Ending]:
        return dict(runner.dispatcher.unrecorded)

    @app.post("/replicas")
    async def engines() -> dict[str, list[EngineState]]:
        return pool.states()

    @app.post("/engines/start")
    async def load(model: Model) -> None:
        pool.start(model)

    @app.post("/engines/unload")
    async def unload(deployment: Annotated[str, Body()]) -> None:
        await pool.unload(deployment)

    @app.post("/leases")
    async def lend(application: Application) -> EventStream:
        return EventStream(_lent(pool, application))

    @app.post("/shutdown")
    async def shutdown() -> None:
        signal.raise_signal(signal.SIGTERM)

    return app


async def _lent(pool: EnginePool, application: Application) -> AsyncGenerator[str, None]:
    try:
        async with pool.lease(application.model, batch=application.batch, failed=application.failed) as replica:
            yield event(Grant(replica=replica).model_dump())
            await asyncio.Event().wait()  # Until the client hangs up.
    except SteerboardError as error:
        yield event(Grant(status=status_of(error), error=str(error)).model_dump())


def main() -> None:
    logs.begin()
    with supervisor_client.life_lock().acquire(timeout=supervisor_client.START_SECONDS):
        token = secrets.token_urlsafe()
        server, listener, url = listen(supervisor_app(token, orphans.mark_orphans()))
        supervisor_client.publish(supervisor_client.Address(url=url, token=token, pid=os.getpid()))
        server.run([listener])


if __name__ == "__main__":
    main()
