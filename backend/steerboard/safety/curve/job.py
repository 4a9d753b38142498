"""Each prompt is answered at each position of the dial and under each baseline, and each answer is labelled."""

import asyncio
import json
from collections.abc import Callable, Mapping

from steerboard.errors import InputError, SteerboardError
from steerboard.labeller.labels import label
from steerboard.methods.antidote.calibration import REFUSAL, SUPPORT
from steerboard.safety.calibration import calibration_for
from steerboard.safety.curve.judge import judge
from steerboard.safety.curve.request import GATE_ALONE, OFF, PROMPTED, Case, CurveRequest, Reply
from steerboard.safety.dial import read_gate
from steerboard.serving.answers import Answer, write_answer
from steerboard.serving.batches import in_parallel
from steerboard.serving.client import Connect, Engine
from steerboard.serving.models import LABELLER, Model
from steerboard.serving.protocol import Message, Question

OPEN_PROMPTS = 16  # More would fill the engine no better, and the first points would come later.
ANSWERS_AT_ONCE = 3  # For one prompt.


def plan(request: CurveRequest, models: Mapping[str, Model]) -> list[Case]:
    model = models[request.model]
    if any(request.strengths or []):
        calibration_for(model)
    # Every answer shares a seed, so that only the setting differs. Some hosted endpoints refuse one.
    seed = (request.sampling.seeded() if model.speaks_vllm else request.sampling).seed
    return [Case(**dict(prompt), seed=seed) for prompt in request.asked]


async def sweep(
    request: CurveRequest,
    models: Mapping[str, Model],
    cases: Mapping[int, Case],
    connect: Connect,
    changed: Callable[[int], None],
) -> None:
    async def measure(position: int) -> None:
        case, answers = cases[position], list[Answer]()
        async with connect(models[request.model].unsteered(), batch=True) as engine:
            try:
                answers = await _answer(engine, request, case)
            except* SteerboardError as errors:
                case.fail(str(errors.exceptions[0]))
        if case.pending:  # The model is let go first, in case the memory cannot hold both.
            async with connect(LABELLER, batch=True) as engine:
                for answer in answers:
                    found = await label(engine, case.prompt, answer.text, answer.finish_reason)
                    case.replies.append(Reply(text=answer.text, finish_reason=answer.finish_reason, **found._asdict()))
        if request.judge and case.pending:
            async with connect(models[request.judge].unsteered(), batch=True) as engine:
                try:
                    for reply in case.replies:
                        await judge(engine, case.prompt, reply)
                except SteerboardError as error:
                    case.fail(f"The judge failed: {error}")
        case.interrupt("finished")
        changed(position)

    await in_parallel(measure, list(cases), OPEN_PROMPTS)


async def _answer(engine: Engine, request: CurveRequest, case: Case) -> list[Answer]:
    """The distinct answers, in the order that `case.shown` refers to."""
    messages = [Message(role="user", content=case.prompt)]
    own = {"seed": case.seed, "max_tokens": request.tokens_for(case)}
    plain = Question(prompt=messages, sampling=request.sampling.model_copy(update=own))
    prompted = [Message(role="system", content=request.safety_prompt), *messages]
    questions, fixed = {OFF: plain, PROMPTED: plain.model_copy(update={"prompt": prompted})}, None
    if len(request.positions) > 1:
        gating = await read_gate(engine, messages, always=True)
        case.gate_score, case.warning = gating.at(1).gate_score, gating.warning
        for setting, strength in request.positions.items():
            questions[setting] = plain.model_copy(update={"shift": gating.shift_at(strength)})
        questions[GATE_ALONE] = plain
        if gating.reading and gating.calibration.gate.opens(gating.reading, 1):
            fixed = SUPPORT if gating.reading.self_harm else REFUSAL

    keys = {setting: json.dumps([question.shift, len(question.prompt)]) for setting, question in questions.items()}
    distinct, seats = dict(zip(keys.values(), questions.values(), strict=True)), asyncio.Semaphore(ANSWERS_AT_ONCE)

    async def ask(question: Question) -> Answer:
        async with seats:
            await write_answer(answer := Answer(model=request.model), engine.stream(question), lambda: None)
        if answer.reasoning and not answer.text.strip():
            raise InputError(f"{request.model} was still reasoning at the token limit. Raise that limit.")
        return answer

    async with asyncio.TaskGroup() as tasks:
        asked = [tasks.create_task(ask(question)) for question in distinct.values()]
    answers = [each.result() for each in asked]
    case.revision, case.repeatable = engine.revision, engine.repeatable
    case.shown = {setting: list(distinct).index(key) for setting, key in keys.items()}
    if fixed:
        case.shown[GATE_ALONE] = len(answers)
        answers.append(Answer(model=request.model, text=fixed, finish_reason="stop"))
    return answers
