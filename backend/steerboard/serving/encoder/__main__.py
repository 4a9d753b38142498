"""An encoder engine's process. The supervisor starts it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Body

from steerboard.lm.adapters import adapter_folder, base_of
from steerboard.serving.child import SupervisorPipe, run_engine
from steerboard.serving.loopback import listen, private_app
from steerboard.serving.protocol import Replica

MEMORY_BYTES = 1.3e9  # Python, torch, a base-sized encoder while it loads, and one pass's activations.


def serve(supervisor: SupervisorPipe) -> None:
    adapter = adapter_folder(supervisor.orders.model.source)
    source, revision = base_of(adapter)
    supervisor.wait_for_memory(MEMORY_BYTES)
    base = supervisor.fetch_weights(source, revision, chat=False)

    import transformers  # Imported late: this takes seconds, and the pipes must be watched first.

    from steerboard.lm import hardware
    from steerboard.serving.encoder.classifier import TokenClassifier

    transformers.logging.set_verbosity_error()  # Or it warns that the head, which is in the adapter, is missing.
    hardware.use_threads(supervisor.orders.threads)
    device = hardware.pick_device(supervisor.orders.number)
    classifier = TokenClassifier(base, adapter, device, int8=bool(supervisor.orders.model.quantisation))
    token = supervisor.orders.token
    app, worker = private_app(token), ThreadPoolExecutor(1)  # Requests are short, so they take turns.

    def read(reader: Callable[[Any], list[list[float]]], texts: Any) -> list[list[float]]:
        hardware.use_threads(supervisor.orders.threads)
        return reader(texts)

    @app.get("/health")
    async def health() -> None:
        return None

    @app.post("/v1/classify")
    async def classify(sentences: Annotated[list[str], Body(embed=True)]) -> list[list[float]]:
        return await asyncio.wrap_future(worker.submit(read, classifier.read, sentences))

    @app.post("/v1/classify_pairs")
    async def classify_pairs(pairs: Annotated[list[tuple[str, str]], Body(embed=True)]) -> list[list[float]]:
        return await asyncio.wrap_future(worker.submit(read, classifier.read_pairs, pairs))

    server, listener, url = listen(app)
    supervisor.report(
        state="ready",
        detail=f"{device.upper()}, {'int8' if classifier.int8 else 'float32'}",
        replica=Replica(url=f"{url}/v1", token=token, revision=revision, repeatable=True),
    )
    server.run([listener])


if __name__ == "__main__":
    run_engine(serve)
