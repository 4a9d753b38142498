"""An encoder engine's process. The supervisor starts it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import BaseModel

from steerboard.serving.child import Supervisor, run_engine
from steerboard.serving.encoder import shipped
from steerboard.serving.loopback import listen, private_app
from steerboard.serving.protocol import Replica

MEMORY_BYTES = 1.3e9  # Python, torch, a base-sized encoder while it loads, and one pass's activations.


class Passage(BaseModel):
    sentences: list[str]


class Pairs(BaseModel):
    pairs: list[tuple[str, str]]


def serve(supervisor: Supervisor) -> None:
    adapter = shipped.adapter_folder(supervisor.orders.model.source)
    source, revision = shipped.base_of(adapter)
    supervisor.wait_for_memory(MEMORY_BYTES)
    base = supervisor.fetch_weights(source, revision, chat=False)

    import transformers  # Importing these takes seconds; the pipes are watched by now.

    from steerboard.lm import hardware
    from steerboard.serving.encoder.classifier import TokenClassifier

    transformers.logging.set_verbosity_error()  # It would report the head, which comes with the adapter, as missing.
    hardware.use_threads(supervisor.orders.threads)
    device = hardware.pick_device(supervisor.orders.number)
    classifier = TokenClassifier(base, adapter, device, int8=bool(supervisor.orders.model.quantisation))
    token = supervisor.orders.token
    app, worker = private_app(token), ThreadPoolExecutor(1)  # Passages are short, and take turns.

    def read(reader: Callable[[Any], list[list[float]]], texts: Any) -> list[list[float]]:
        hardware.use_threads(supervisor.orders.threads)
        return reader(texts)

    @app.get("/health")
    async def health() -> None:
        return None

    @app.post("/v1/classify")
    async def classify(passage: Passage) -> list[list[float]]:
        return await asyncio.wrap_future(worker.submit(read, classifier.read, passage.sentences))

    @app.post("/v1/classify_pairs")
    async def classify_pairs(given: Pairs) -> list[list[float]]:
        return await asyncio.wrap_future(worker.submit(read, classifier.read_pairs, given.pairs))

    server, listener, url = listen(app)
    supervisor.tell(
        state="ready",
        detail=f"{device.upper()}, {'int8' if classifier.int8 else 'float32'}",
        replica=Replica(url=f"{url}/v1", token=token, revision=revision, repeatable=True),
    )
    server.run([listener])


if __name__ == "__main__":
    run_engine(serve)
