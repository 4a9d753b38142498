"""A toy kind: a model answers each word. docs/architecture.md points here as the smallest example."""

from pydantic import Field

from steerboard.access.limits import Usage
from steerboard.core.types import Message
from steerboard.files.writing import csv_of
from steerboard.kinds.base import Item, Request
from steerboard.kinds.contract import Export, Kind
from steerboard.kinds.result import Result
from steerboard.kinds.view import View, ViewTable
from steerboard.serving.protocol import GenerationRequest, Sampling


class EchoRequest(Request):
    data_fields = {"words"}

    words: list[str] = Field(min_length=1)
    model: str
    max_tokens: int = 100

    @property
    def title(self):
        return ", ".join(self.words)

    @property
    def model_names(self):
        return [self.model]


class Echo(Item):
    word: str
    reply: str = ""


class Echoes(Result):
    items_name = "echoes"

    request: EchoRequest = Field(exclude=True)
    echoes: list[Echo]


def words_file(results):
    return csv_of(["word"], [[echo.word] for result in results for echo in result.echoes])


class EchoKind(Kind):
    name, title, noun = "echo", "Echo", "word"
    request, item, result = EchoRequest, Echo, Echoes
    exports = {"words": Export("The words (CSV)", "-words.csv", words_file)}

    def plan(self, request, setup):
        return [Echo(word=word) for word in request.words]

    def cost(self, request):
        return [Usage(request.model, len(word), request.max_tokens) for word in request.words]

    async def run(self, job):
        sampling = Sampling(max_tokens=job.request.max_tokens)
        async with job.connect(job.models[job.request.model]) as engine:
            for position, echo in job.items.items():
                asked = GenerationRequest(prompt=[Message(role="user", content=echo.word)], sampling=sampling)
                echo.reply = "".join([chunk.text async for chunk in engine.stream(asked)])
                echo.finish()
                job.changed(position)

    def disclosure(self, result):
        return [f"All {result.total} words, and the replies"]

    def view(self, result, *, full):
        rows = [{"Word": echo.word, "Reply": echo.reply} for echo in result.echoes]
        return View(f"{result.done} words came back.", tables=[ViewTable.of("Replies", rows)])


KIND = EchoKind()
