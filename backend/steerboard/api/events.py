"""A run as a stream of server-sent events."""

import asyncio
import time
from collections.abc import AsyncGenerator

from steerboard.access import visitors
from steerboard.core.errors import SteerboardError
from steerboard.runs.feed import Feed
from steerboard.serving.web import event

POLL_SECONDS = 0.2
QUIET_SECONDS = 15  # Proxies hang up on a stream that says nothing.


async def of(run_id: str) -> AsyncGenerator[str, None]:
    feed, spoke = Feed(run_id), time.monotonic()
    try:
        while not feed.ended:
            for name, content in await asyncio.to_thread(feed.news):
                yield f"event: {name}\n{event(content)}"
                spoke = time.monotonic()
            if time.monotonic() - spoke > QUIET_SECONDS:
                yield ": waiting\n\n"
                spoke = time.monotonic()
            await asyncio.sleep(0 if feed.ended else POLL_SECONDS)
    except SteerboardError as error:
        yield f"event: error\n{event({'error': {'message': visitors.told(error)}})}"
