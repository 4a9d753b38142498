"""An embedded engine's process. The supervisor starts it."""

import threading

from steerboard.core.errors import EngineError
from steerboard.core.types import Message
from steerboard.lm import memory, weights
from steerboard.serving.child import SupervisorPipe, run_engine
from steerboard.serving.protocol import GenerationRequest, Replica, Sampling

RUNTIME_BYTES = 0.6e9  # Python, torch and one pass's activations.


def serve(supervisor: SupervisorPipe) -> None:
    from steerboard.lm import hardware  # Imported late: torch takes seconds, and the pipes must be watched first.

    source, quantisation = supervisor.orders.model.source, supervisor.orders.model.quantisation
    parameters = weights.check(source)
    device = "cpu" if quantisation else hardware.pick_device(supervisor.orders.number)
    dtype = hardware.DTYPES["float32"] if quantisation else hardware.pick_dtype(device, parameters)
    if quantisation and not hardware.has_packed_kernels(device, dtype):
        raise EngineError(f"{quantisation} needs an x86 processor with AVX2. Add the model without it.")
    weight_bytes = parameters * dtype.itemsize  # The peak, while loading. Packing then halves most of the weights.
    cache_bytes = memory.cache_bytes(weight_bytes)
    supervisor.wait_for_memory(weight_bytes + cache_bytes + RUNTIME_BYTES)
    memory.check_fit(source, weight_bytes + cache_bytes, hardware.free_memory(device), "the free memory is")
    folder = supervisor.fetch_weights()

    from steerboard.lm.model import LocalModel
    from steerboard.serving.embedded import tuning
    from steerboard.serving.embedded.generation import generate
    from steerboard.serving.embedded.routes import engine_app
    from steerboard.serving.embedded.scheduler import Scheduler
    from steerboard.serving.loopback import listen

    hardware.use_threads(supervisor.orders.threads)
    model = LocalModel(folder, device, dtype)
    reader = tuning.tune(model)
    agreement = tuning.quantise(reader) if quantisation else None
    # Warm up: the first passes are slow, and must not count as some answer's time to first token.
    greeting = [Message(role="user", content="Hi")]
    warm_up = GenerationRequest(prompt=greeting, sampling=Sampling(max_tokens=2), ignore_eos=True)
    list(reader.run(generate(model, warm_up)))

    scheduler = Scheduler(reader, cache_bytes // model.cache_bytes_per_token, lambda: supervisor.orders.threads)
    token, precision = supervisor.orders.token, quantisation or str(dtype).removeprefix("torch.")
    server, listener, url = listen(engine_app(model, scheduler, token))
    threading.Thread(target=server.run, args=[[listener]], name="http", daemon=True).start()
    supervisor.report(
        state="ready",
        detail=f"{device.upper()}, {precision}" + ("" if reader.batches else ". Its requests take turns"),
        replica=Replica(url=f"{url}/v1", token=token, revision=model.revision, repeatable=precision == "float32"),
        agreement=agreement,
    )
    scheduler.work()


if __name__ == "__main__":
    run_engine(serve)
