"""The readiness check and the Prometheus metrics. No label holds a name, an id or any other text of a user's."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from steerboard import runs
from steerboard.access import visitors
from steerboard.api.guards import on_response_start
from steerboard.core.errors import SteerboardError
from steerboard.models import engines
from steerboard.ops import doctor

router, registry = APIRouter(), CollectorRegistry()
REPLIES = Histogram(
    "steerboard_reply_seconds",
    "The time until a reply begins.",
    ["door", "status"],  # "door" is the front end: api, v1 or pages.
    registry=registry,
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
)


class Workload(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        """A figure that cannot be read is left out, and never shown as 0."""
        counts = None
        with suppress(SteerboardError):
            counts = runs.count_by_status()
        yield GaugeMetricFamily("steerboard_store_up", "Whether the store answers.", counts is not None)
        if counts is not None:
            by_status = {status: counts.get(status, 0) for status in get_args(runs.Status)}
            yield _labelled("steerboard_runs", "Stored runs.", "status", by_status)
        with suppress(SteerboardError):
            replicas = [state for states in engines.replica_states().values() for state in states]
            by_state = dict.fromkeys(engines.PROGRESS, 0) | Counter(str(each.state) for each in replicas)
            yield _labelled("steerboard_replicas", "This home's engines.", "state", by_state)
            requests, held = sum(each.requests for each in replicas), sum(each.memory for each in replicas)
            yield GaugeMetricFamily("steerboard_open_requests", "Requests on those engines.", requests)
            yield GaugeMetricFamily("steerboard_engine_memory_bytes", "What they hold, or wait for.", held)


registry.register(Workload())
ProcessCollector(registry=registry)


@router.get("/ready")
def ready() -> dict[str, str]:
    """Whether the store and the files can be used."""
    if unready := doctor.unready():
        raise HTTPException(503, f"The {' and the '.join(unready)} cannot be used. 'steerboard doctor' says why.")
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics() -> Response:
    """In Prometheus's text format."""
    visitors.require_admin("read the metrics")
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def timed(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        began, path = time.perf_counter(), scope.get("path", "").removeprefix(scope.get("root_path", ""))
        front_end = next((name for name in ("api", "v1") if path.startswith(f"/{name}/")), "pages")

        def observe(start: Message) -> None:
            REPLIES.labels(front_end, start["status"]).observe(time.perf_counter() - began)

        await app(scope, receive, on_response_start(send, observe))

    return wrapped


def _labelled(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
