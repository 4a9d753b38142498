"""What the dashboard does as it starts and as it ends."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module
from typing import Any

import streamlit as st

from steerboard import supervisor_client
from steerboard.access import tokens, visitors
from steerboard.access.visitors import HOST, Visitor
from steerboard.core import hosting, logs, settings
from steerboard.kinds.result import note_dashboard
from steerboard.ops import recordings, retention
from steerboard.runs import feed


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    logs.begin()
    address = st.get_option("server.address") or "0.0.0.0"
    hosting.check(address)  # Also for `streamlit run`.
    url = settings.url_of(address, st.get_option("server.port"))
    note_dashboard(f"{url}/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/"))
    if hosting.mode() == "demo":
        recordings.install()
    if hosting.is_for_others():
        import_module("steerboard.ui.one_run")  # With every result's view, which the first visitor would wait for.
    visitors.find_with(lambda: page_identity()())
    _end_streams_on(signal.SIGTERM)
    _end_streams_on(signal.SIGINT)
    with retention.enforced():
        yield
    if hosting.is_for_others():  # Its container ends next, and would leave the runs lost and not stopped.
        await asyncio.to_thread(supervisor_client.shutdown)


def _end_streams_on(number: signal.Signals) -> None:
    def handle(*arguments: Any) -> None:
        feed.closing.set()
        if callable(servers_own):
            servers_own(*arguments)

    if callable(servers_own := signal.getsignal(number)) and threading.current_thread() is threading.main_thread():
        signal.signal(number, handle)


def page_identity() -> Callable[[], Visitor]:
    """Tells who this page's visitor is. It also works later, outside the page, and fails once they are signed out."""
    if hosting.mode() == "personal":
        return lambda: HOST
    context = st.context
    return partial(tokens.identify, dict(context.cookies), context.headers.get("Authorization", ""), context.ip_address)
