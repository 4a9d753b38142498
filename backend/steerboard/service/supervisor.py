"""The one background process of a home folder. It owns the engines and the runs, and exits when idle."""

import asyncio
import logging
import os
import secrets
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Body, FastAPI

from steerboard import settings
from steerboard.service import link
from steerboard.service.jobs import Submission
from steerboard.service.runner import Runner
from steerboard.serving.loopback import listen, private_app
from steerboard.serving.pool import EnginePool
from steerboard.serving.protocol import EngineState
from steerboard.store import runs


def supervisor_app(token: str) -> FastAPI:
    pool = EnginePool()
    runner = Runner(pool)
    address, patience = link.address_file(), settings.idle_seconds()

    async def leave_when_idle() -> None:
        while address.exists() and (runner.idle_seconds <= patience or pool.busy):
            await asyncio.sleep(0.5)
        signal.raise_signal(signal.SIGTERM)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        watcher = asyncio.create_task(leave_when_idle())
        yield
        watcher.cancel()
        address.unlink(missing_ok=True)
        await asyncio.wait([asyncio.create_task(runner.close())], timeout=5)
        await pool.close()

    app = private_app(token, lifespan)

    @app.post("/runs")
    async def start(submission: Submission) -> str:
        return runner.start(submission)

    @app.post("/runs/stop")
    async def stop(run_id: Annotated[str, Body()]) -> None:
        await runner.stop(run_id)

    @app.post("/engines")
    async def engines() -> dict[str, EngineState]:
        return pool.states()

    @app.post("/engines/unload")
    async def unload(source: Annotated[str, Body()]) -> None:
        await pool.unload(source)

    @app.post("/shutdown")
    async def shutdown() -> None:
        signal.raise_signal(signal.SIGTERM)

    return app


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with link.life_lock().acquire(timeout=link.START_SECONDS):
        runs.mark_lost()
        token = secrets.token_urlsafe()
        server, listener, url = listen(supervisor_app(token))
        link.publish(link.Address(url=url, token=token, pid=os.getpid()))
        server.run([listener])


if __name__ == "__main__":
    main()
