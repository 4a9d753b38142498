"""How large a piece of work a demo takes from a visitor, and what it is charged."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from steerboard.access import allowances, visitors
from steerboard.core import hosting
from steerboard.core.errors import InputError
from steerboard.files.archives import unpacked_size
from steerboard.serving.models import Model
from steerboard.serving.protocol import GenerationRequest

CHARACTERS_A_TOKEN = 4
UNPACKED = 4  # Times the limit for a file.


class Usage(NamedTuple):
    """One request to a model."""

    model: str
    characters: int  # That it reads.
    tokens: int = 0  # That it may write.


def most_upload_mb(usual: int) -> int:
    return min(usual, hosting.limits().upload_mb) if visitors.current().limited else usual


def most_answer_tokens(usual: int) -> int:
    return min(usual, hosting.limits().answer_tokens) if visitors.current().limited else usual


def most_memory_mb() -> int | None:
    return hosting.limits().worker_mb if visitors.current().limited else None


def check_files(contents: Sequence[bytes]) -> None:
    """Refuse files that are too large for a demo, before anything parses them."""
    if visitors.current().limited:
        most, own = hosting.limits().upload_mb, set(contents)
        if sum(map(len, own)) > most * 10**6:
            raise InputError(f"This demo takes up to {most} MB of files in a run.")
        if sum(unpacked_size(content, UNPACKED * most * 10**6) for content in own) > UNPACKED * most * 10**6:
            raise InputError(f"This demo takes files that unpack to {UNPACKED * most} MB at most.")


def charge_generation(model: Model, requests: Sequence[GenerationRequest]) -> None:
    if visitors.current().metered:
        asks = [Usage(model.name, _length(request), request.sampling.max_tokens) for request in requests]
        check(sum(characters for _, characters, _ in asks), hosting.limits().run_characters, "characters in a request")
        allowances.spend(runs_a_minute=1, tokens_an_hour=tokens_for(asks, {model.name: model}))


def tokens_for(asks: Sequence[Usage], models: Mapping[str, Model]) -> int:
    check(max((written for _, _, written in asks), default=0), hosting.limits().answer_tokens, "tokens in an answer")
    tries = {name: model.best_of.candidates if model.best_of else 1 for name, model in models.items()}
    return sum(tries[name] * (-(-read // CHARACTERS_A_TOKEN) + written) for name, read, written in asks)


def _length(request: GenerationRequest) -> int:
    prompt = request.prompt
    return len(request.data) + (len(prompt) if isinstance(prompt, str) else sum(len(each.content) for each in prompt))


def check(count: int, most: int, noun: str) -> None:
    if count > most and visitors.current().limited:
        raise InputError(f"This demo allows {most:,} {noun}, not {count:,}.")
