"""Borrowing a replica from the supervisor. A lease ends with its connection, so a dead client holds none."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import httpx
from pydantic import BaseModel

from steerboard import supervisor_client
from steerboard.core.errors import SteerboardError
from steerboard.serving.connection import certificates, events
from steerboard.serving.models import Model
from steerboard.serving.protocol import Replica
from steerboard.serving.web import error_for


class Application(BaseModel):
    model: Model
    batch: bool
    failed: list[str]


class Grant(BaseModel):
    replica: Replica | None = None
    status: int = 200
    error: str = ""


@asynccontextmanager
async def lease(model: Model, *, batch: bool = False, failed: Sequence[str] = ()) -> AsyncIterator[Replica]:
    application = Application(model=model, batch=batch, failed=list(failed))
    async with AsyncExitStack() as held:
        client = await held.enter_async_context(httpx.AsyncClient(timeout=None, trust_env=False, verify=certificates()))
        grant = await _apply(client, application, held)
        if grant.replica is None:
            raise error_for(grant.status, grant.error)
        yield grant.replica


async def _apply(client: httpx.AsyncClient, application: Application, held: AsyncExitStack) -> Grant:
    for _ in range(2):  # The supervisor that is found first may be exiting.
        address = await asyncio.to_thread(supervisor_client.reach)
        headers = {"Authorization": f"Bearer {address.token}"}
        with suppress(httpx.HTTPError, StopAsyncIteration, ValueError):
            request = client.stream("POST", f"{address.url}/leases", json=application.model_dump(), headers=headers)
            grants = events(await held.enter_async_context(request))
            held.push_async_callback(grants.aclose)
            return Grant.model_validate_json(await anext(grants))
        await asyncio.to_thread(supervisor_client.order, "/replicas", None)
    raise SteerboardError("Steerboard's background process did not answer. Run 'steerboard shutdown', and try again.")
