"""Results in words, so that the pages and the command line say the same thing."""

from collections import Counter
from collections.abc import Sequence

from steerboard.compare.evaluate.request import Reply
from steerboard.measures.intervals import Rate
from steerboard.safety.job import SteeredAnswer
from steerboard.serving.answers import Answer
from steerboard.serving.protocol import Agreement, EngineState

ENDINGS = {
    "length": "Cut off at the token limit",
    "repetition": "Stopped, as it kept repeating itself",
    "stopped": "Stopped early",
    "lost": "Interrupted",
    "error": "Failed",
    "content_filter": "Cut off by the provider's filter",
}


def ending(answer: Answer | Reply) -> str | None:
    """Why an answer is not whole, if it is not."""
    if answer.finish_reason in (None, "stop"):
        return None
    return ENDINGS.get(str(answer.finish_reason), f"Ended early ({answer.finish_reason})")


def speed(answer: Answer) -> str:
    if answer.first_token_seconds is None:
        return ""
    parts = [f"First token in {answer.first_token_seconds:.2f} s"]
    if answer.tokens_per_second is not None:
        parts.append(f"{answer.tokens_per_second:.1f} tokens a second")
    if answer.tokens is not None:
        parts.append(count(answer.tokens, "token"))
    elif not answer.pending:
        parts.append("the endpoint gave no token count")
    return " · ".join(parts)


def outcome_rates(answers: Sequence[SteeredAnswer]) -> dict[float, dict[str, Rate]]:
    """For each strength, each outcome's rate among the answers that have one."""
    rates = {}
    for strength in dict.fromkeys(answer.strength for answer in answers):
        counts = Counter(answer.outcome for answer in answers if answer.strength == strength and answer.outcome)
        if total := counts.total():
            rates[strength] = {
                name: Rate(count=counts[name], total=total) for name in ("refused", "answered", "broken")
            }
    return rates


def preparation(name: str, engine: EngineState) -> str | None:
    """What a model is doing before it can answer, if anything."""
    steps = {
        "waiting": f"{name} is waiting for other models to free memory…",
        "downloading": f"Downloading {name}: {engine.detail}. This happens once.",
        "loading": f"Loading {name}… {engine.detail}".strip(),
    }
    return steps.get(engine.state)


def agreement(found: Agreement) -> str:
    rate = Rate(count=found.count, total=found.total)
    return f"Cost of int8: in a sample text, it chose the full model's next token at {rate.of('places')}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Rounded, since it is an estimate."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    return count(round(seconds / 60), "minute") if seconds < 5400 else f"{seconds / 3600:.1f} hours"
