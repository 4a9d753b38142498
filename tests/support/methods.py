"""Running a method in this process, with no store and no worker."""

import asyncio
import json
import secrets
from functools import cached_property

from steerboard import runs
from steerboard.kinds.method.request import open_inputs
from steerboard.methods import registry
from steerboard.models import catalogue
from steerboard.serving import client
from steerboard.supervisor_client import leases


class Notebook:
    """A `Run` that keeps everything in memory. Given another's steps, it resumes from them."""

    gpus = 0

    def __init__(self, seed=0, steps=None, files=None):
        self.seed, self.steps, self.files, self.points, self.planned = seed, steps or {}, files or {}, [], None

    @cached_property
    def key(self):
        return secrets.token_hex(16)

    def plan(self, steps):
        self.planned = steps

    def step(self, name, work):
        if name not in self.steps:
            self.steps[name] = json.dumps(work(), default=lambda value: value.tolist())
        return json.loads(self.steps[name])

    def advance(self, fraction):
        assert 0 <= fraction <= 1

    def report(self, chart, series, x, y):
        self.points.append((chart.key, series, x, y))

    def save(self, name, content):
        self.files[name] = content

    def load(self, name):
        return self.files[name]

    def model(self, name):
        return catalogue.resolve(name)

    def ask(self, model, work):
        async def connected():
            async with client.connect(leases.lease, self.model(model), batch=True) as engine:
                return await work(engine)

        return asyncio.run(connected())


def read(name, files=None, columns=None, more=None, **settings):
    """`files` are the first input's, by name. With none, it reads the example."""
    method = registry.find(name)
    uploads = [
        {"name": file, "content": text.encode() if isinstance(text, str) else text, "columns": columns or {}}
        for file, text in (files or {}).items()
    ]
    inputs = ({method.inputs[0].name: uploads} if uploads else {}) | (more or {})
    request = runs.checked(name, {"settings": settings, "inputs": inputs})
    opened = open_inputs(request, lambda upload: upload.content) if inputs else method.example(request.resolved(), 0)
    return method.read(opened, request.resolved()), request.resolved()


def run(name, files=None, notebook=None, **options):
    notebook = notebook or Notebook()
    outcome = registry.find(name).run(*read(name, files, **options), notebook)
    assert notebook.planned == len(notebook.steps)
    return outcome


def repeatable(outcome):
    metrics = {name: x for name, x in outcome.metrics.items() if "seconds" not in name}
    return {"verdict": outcome.verdict, **outcome.sheets, **metrics}
