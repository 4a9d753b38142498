"""How large a piece of work a demo takes from a visitor, and how much a visitor or a team's member may have at once."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from steerboard import audience
from steerboard.compare.evaluate.request import EvaluateRequest
from steerboard.compare.job import CompareRequest
from steerboard.compare.ranking.request import RankRequest
from steerboard.compare.review.request import ReviewRequest
from steerboard.detect.request import DetectRequest
from steerboard.errors import BusyError, ForbiddenError, InputError
from steerboard.files.archives import unpacked_size
from steerboard.methods import registry
from steerboard.safety.curve.request import CurveRequest
from steerboard.safety.job import SteerRequest
from steerboard.service import wording
from steerboard.service.access import allowances, visitors
from steerboard.service.jobs import Request, job_for
from steerboard.service.trials import MethodRequest
from steerboard.serving.models import Model
from steerboard.serving.protocol import Question
from steerboard.store import queue
from steerboard.store import runs as stored

CHARACTERS_A_TOKEN = 4
UNPACKED = 4  # Times the limit for a file.
USUAL_RESAMPLES = 1_000
USUAL_TOKENS = 512  # What an answer with no limit is counted as.

Ask = tuple[str, int, int]  # A model's name, the characters that it reads and the tokens that it may write.
_lock = threading.Lock()
_networks: dict[str, str] = {}  # Where each long run came from. Addresses are never stored.


def most_upload_mb(usual: int) -> int:
    return min(usual, audience.limits().upload_mb) if visitors.current().limited else usual


def most_answer_tokens(usual: int) -> int:
    return min(usual, audience.limits().answer_tokens) if visitors.current().limited else usual


def most_memory_mb() -> int | None:
    return audience.limits().worker_mb if visitors.current().limited else None


def check_files(contents: Sequence[bytes]) -> None:
    """Before anything reads them."""
    if visitors.current().limited:
        most, own = audience.limits().upload_mb, set(contents)
        if sum(map(len, own)) > most * 10**6:
            raise InputError(f"This demo takes up to {most} MB of files in a run.")
        if sum(unpacked_size(content, UNPACKED * most * 10**6) for content in own) > UNPACKED * most * 10**6:
            raise InputError(f"This demo takes files that unpack to {UNPACKED * most} MB at most.")


def check_request(request: Request) -> None:
    """What can be told without its models. An answer with no limit gets the demo's."""
    if not visitors.current().limited:
        return
    if isinstance(request, MethodRequest):
        _check_method(request)
    elif isinstance(request, EvaluateRequest):
        for each in request.contestants:
            each.max_tokens = each.max_tokens or audience.limits().answer_tokens
    elif isinstance(request, RankRequest):
        check_files([file.content or b"" for file in request.files])
        _within(request.resamples or 0, USUAL_RESAMPLES, "resamples")


def check_votes(votes: int, models: int) -> None:
    _within(votes, audience.limits().run_votes, "votes in a leaderboard")
    _within(models, 50, "models in a leaderboard")


@contextmanager
def admitted(run_id: str, kind: str, request: Request, models: Mapping[str, Model], items: int) -> Iterator[None]:
    """Charge for a run, which the block creates or resumes. Meanwhile no other is let in."""
    if not (visitor := visitors.current()).metered:
        yield
        return
    limits = audience.limits()
    is_method = isinstance(request, MethodRequest)
    _within(items, limits.run_trials if is_method else limits.run_items, f"{job_for(kind).noun}s in a run")
    _within(_characters(request), limits.run_characters, "characters of text in a run")
    tokens = _tokens(list(_asks(request)), models)
    with _lock:
        live = stored.live()
        if sum(run.visitor == visitor.id for run in live) >= limits.live_runs:
            own = wording.count(limits.live_runs, "run")
            raise BusyError(f"You have {own} under way, which is the limit here. Wait, or stop one on the Runs page.")
        if visitor.limited:
            _check_room(len(live), visitor.network if request.queues else None)
        allowances.spend(tokens_an_hour=tokens, long_runs_an_hour=request.queues)
        yield
        if visitor.limited and request.queues:
            _networks[run_id] = visitor.network


def admit_questions(model: Model, questions: Sequence[Question]) -> None:
    if visitors.current().metered:
        asks = [(model.name, _length(question), question.sampling.max_tokens) for question in questions]
        _within(
            sum(characters for _, characters, _ in asks), audience.limits().run_characters, "characters in a request"
        )
        allowances.spend(runs_a_minute=1, tokens_an_hour=_tokens(asks, {model.name: model}))


def _check_room(live: int, network: str | None) -> None:
    """`network` is given for a long run. A cookie is easily dropped, so one address has only a share of the queue."""
    limits, long_runs = audience.limits(), {task.run_id for task in queue.open_tasks() if task.place != "supervisor"}
    for ended in _networks.keys() - long_runs:
        del _networks[ended]
    if live >= limits.everyones_live_runs or (network is not None and len(long_runs) >= limits.everyones_long_runs):
        raise BusyError("This demo is busy with other visitors' runs. Nothing was started. Try again in a minute.")
    if sum(each == network for each in _networks.values()) >= limits.network_long_runs:
        raise BusyError(
            f"Your network has {wording.count(limits.network_long_runs, 'long run')} under way or waiting, which "
            "is this demo's limit. Nothing was started. Try again when one has ended."
        )


def _check_method(request: MethodRequest) -> None:
    method = registry.find(request.method)
    if request.preset != "quick":
        raise ForbiddenError("This demo runs methods at the Quick size only.")
    if request.private_inputs:
        raise ForbiddenError("A public demo is no place for private rows. Try the example, or run Steerboard yourself.")
    if request.chosen_weights:
        raise ForbiddenError("A demo's visitors cannot name models, folders or URLs. Leave that setting as it was.")
    check_files([upload.content or b"" for upload in request.uploads])
    quick = MethodRequest(method=request.method).resolved()
    sizes = {name for preset in method.presets.values() for name in preset.values}
    for value in request.sweep.values if request.sweep else [None]:
        chosen = request.resolved(value)
        for name in sorted(sizes):
            own, usual = getattr(chosen, name), getattr(quick, name)
            # 0 and None can stand for "all".
            if own != usual and not (own and usual and not isinstance(own, str) and own < usual):
                raise ForbiddenError(f"In this demo, the setting '{name}' cannot go beyond its Quick value, {usual}.")


def _asks(request: Request) -> Iterator[Ask]:
    """The most that a job can ask of its models. A method is held by its size and its time instead."""
    if isinstance(request, CompareRequest):
        for each in request.contestants:
            yield each.model, sum(len(message.content) for message in each.before(request.messages)), each.max_tokens
    elif isinstance(request, SteerRequest):
        for prompt in request.prompts:
            yield from [(request.model, len(prompt), request.sampling.max_tokens)] * len(request.strengths)
    elif isinstance(request, CurveRequest):
        for case in request.asked:
            yield request.model, len(request.safety_prompt), 0
            yield from [(request.model, len(case.prompt), request.tokens_for(case))] * len(request.settings)
    elif isinstance(request, EvaluateRequest):
        for row in (request.prompts[place] for place in request.rows):
            for each in request.contestants:
                yield from [(each.model, len(each.system + row.asked), each.max_tokens or USUAL_TOKENS)] * len(
                    row.turns
                )
            if request.judge:
                yield from [(request.judge, len(row.asked), 0)] * len(request.labels)
    elif isinstance(request, ReviewRequest):
        for entry in (request.questions[place] for place in request.asked):
            others = len(entry.answers) - 1  # Each answer meets them in both orders.
            read = others * (len(entry.answers) * len(entry.prompt) + 2 * sum(map(len, entry.answers.values())))
            yield from ((judge, read, 0) for judge in request.model_names)
    elif isinstance(request, DetectRequest):
        yield request.model_names[0], _characters(request), 0


def _tokens(asks: Sequence[Ask], models: Mapping[str, Model]) -> int:
    _within(max((written for _, _, written in asks), default=0), audience.limits().answer_tokens, "tokens in an answer")
    tries = {name: model.best_of.candidates if model.best_of else 1 for name, model in models.items()}
    return sum(tries[name] * (-(-read // CHARACTERS_A_TOKEN) + written) for name, read, written in asks)


def _characters(request: Request) -> int:
    def within(value: object) -> int:
        if isinstance(value, dict | list | tuple):
            return sum(map(within, value.values() if isinstance(value, dict) else value))
        return len(value) if isinstance(value, str) else 0

    return within(request.model_dump())


def _length(question: Question) -> int:
    prompt = question.prompt
    return len(question.data) + (len(prompt) if isinstance(prompt, str) else sum(len(each.content) for each in prompt))


def _within(count: int, most: int, noun: str) -> None:
    if count > most and visitors.current().limited:
        raise InputError(f"This demo allows {most:,} {noun}, not {count:,}.")
