"""Start-up and shutdown of the dashboard's server."""

import asyncio
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import streamlit as st

from steerboard import supervisor_client
from steerboard.access import visitors
from steerboard.core import hosting, logs, settings
from steerboard.kinds.result import note_dashboard
from steerboard.ops import recordings, retention
from steerboard.runs import feed
from steerboard.ui.downloads import page_identity


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    logs.begin()
    address = st.get_option("server.address") or "0.0.0.0"
    hosting.check(address)  # `steerboard serve` checks this too, but `streamlit run` bypasses it.
    url = settings.url_of(address, st.get_option("server.port"))
    note_dashboard(f"{url}/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/"))
    if hosting.mode() == "demo":
        recordings.install()
    if hosting.is_for_others():
        import_module("steerboard.ui.history.detail")  # It imports every view, so the first visitor need not wait.
    visitors.find_with(lambda: page_identity()())
    _end_streams_on(signal.SIGTERM)
    _end_streams_on(signal.SIGINT)
    with retention.enforced():
        yield
    if hosting.is_for_others():  # The container exits next, which would mark live runs as lost, not as stopped.
        await asyncio.to_thread(supervisor_client.shutdown)


def _end_streams_on(number: signal.Signals) -> None:
    """Close the event streams at this signal, since the server waits for open requests before it exits."""

    def handle(*arguments: Any) -> None:
        feed.closing.set()
        if callable(server_handler):
            server_handler(*arguments)

    if callable(server_handler := signal.getsignal(number)) and threading.current_thread() is threading.main_thread():
        signal.signal(number, handle)
