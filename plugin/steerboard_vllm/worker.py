"""Wiring the steering into a vLLM worker's model runner."""

from functools import wraps
from importlib.metadata import version
from typing import Any

from steerboard_vllm.shift import parse, shift_text
from steerboard_vllm.steering import Steering, find_blocks


def install() -> None:
    # The base class, since importing a platform's own worker here would run its set-up in every process.
    from vllm.v1.worker.worker_base import WorkerBase

    construct = WorkerBase.__init__

    @wraps(construct)
    def construct_steered(worker: Any, *args: Any, **options: Any) -> None:
        construct(worker, *args, **options)
        load_model = worker.load_model

        def load_steered_model(*args: Any, **options: Any) -> None:
            # Part of the compile cache's key, so that code compiled without the hooks is not reused.
            if isinstance(worker.vllm_config.additional_config, dict):
                worker.vllm_config.additional_config["steerboard"] = version("steerboard-vllm")
            load_model(*args, **options)
            steer(worker.model_runner, worker.vllm_config)

        worker.load_model = load_steered_model

    WorkerBase.__init__ = construct_steered


def steer(runner: Any, config: Any) -> None:
    """A model whose blocks cannot be found is left alone, and then fails the endpoint's probe."""
    text, model = config.model_config.hf_text_config, runner.get_model()
    if (blocks := find_blocks(model, getattr(text, "num_hidden_layers", 0))) is None:
        return
    steering = Steering(
        blocks,
        next(model.parameters()).new_zeros(0, dtype=config.model_config.dtype),
        text.hidden_size,
        runner.max_num_reqs,
        runner.max_num_tokens,
        eager=config.model_config.enforce_eager,
    )
    add_requests, prepare_inputs = runner.add_requests, runner.prepare_inputs

    def add_steered_requests(scheduled: Any) -> None:
        add_requests(scheduled)
        for request in scheduled.scheduled_new_reqs:  # A preempted request comes back here too.
            given = shift_text(request.sampling_params)
            shift = {} if given is None else parse(given, len(blocks), text.hidden_size)
            steering.assign(runner.req_states.req_id_to_index[request.req_id], shift, request.prompt_len)

    def prepare_steered_inputs(*args: Any, **options: Any) -> Any:
        batch = prepare_inputs(*args, **options)
        count = batch.num_reqs
        steering.lay_out(
            batch.idx_mapping_np[:count], batch.query_start_loc_np[: count + 1], batch.num_computed_tokens_np[:count]
        )
        return batch

    runner.add_requests, runner.prepare_inputs = add_steered_requests, prepare_steered_inputs
