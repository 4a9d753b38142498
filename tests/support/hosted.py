"""Visitors of a demo or a team's server, who come through the dashboard's own routes and middleware."""

from starlette.applications import Starlette
from starlette.testclient import TestClient

from steerboard.api.routes import MIDDLEWARE, ROUTES

VOTES = {"kind": "rank", "request": {"resamples": 100}}


def client(address="203.0.113.1", token=None):
    """The address is only a label here: no socket is opened."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    app = Starlette(routes=ROUTES, middleware=MIDDLEWARE)
    return TestClient(app, "http://127.0.0.1", headers=headers, client=(address, 1), follow_redirects=False)


def comparison(model="plain", prompt="A private question", **options):
    messages, contestants = [{"role": "user", "content": prompt}], [{"model": model, **options}] * 2
    return {"kind": "compare", "request": {"messages": messages, "contestants": contestants}}


def started(visitor, recipe):
    reply = visitor.post("/api/runs", json=recipe)
    assert reply.status_code == 201, reply.text
    return reply.json()["run"]


def finished(visitor, recipe):
    run = started(visitor, recipe)
    assert "event: end" in visitor.get(f"/api/runs/{run}/events").text
    return run


def said(reply):
    return reply.status_code, reply.json()["error"]["message"]
