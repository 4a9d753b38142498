"""The commands compare, steer and detect."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any

import typer

from steerboard.cli.output import Json, run_job, say
from steerboard.errors import InputError
from steerboard.files.tables import is_table, read_table
from steerboard.files.text import read_text
from steerboard.safety.job import DEFAULT_TOKENS
from steerboard.service import wording
from steerboard.service.results import Comparison, Detection, Steering
from steerboard.serving.answers import Answer
from steerboard.serving.models import MEDIUM

EACH = "Once for all models, or once for each."


def compare(
    prompt: Annotated[str | None, typer.Argument(help="What to ask.")] = None,
    models: Annotated[list[str] | None, typer.Option("--model", "-m", help="Give 2 to 4.")] = None,
    conversation: Annotated[Path | None, typer.Option(help="Earlier turns: a CSV of role, content.")] = None,
    system: Annotated[list[str] | None, typer.Option(help=f"A system prompt. {EACH}")] = None,
    max_tokens: Annotated[list[int] | None, typer.Option(help=f"Default 256. {EACH}")] = None,
    temperature: Annotated[list[float] | None, typer.Option(help=f"Default 0.7. {EACH}")] = None,
    top_p: Annotated[list[float] | None, typer.Option(help=f"Default 1. {EACH}")] = None,
    seed: Annotated[list[int] | None, typer.Option(help=f"Default: a fresh one. {EACH}")] = None,
    as_json: Json = False,
) -> None:
    """Send one prompt or conversation to 2 to 4 models."""
    turns = read_table(conversation, ["role", "content"]) if conversation else []
    messages = [{"role": turn["role"].strip().lower(), "content": turn["content"]} for turn in turns]
    if prompt is not None or not messages:
        messages.append({"role": "user", "content": prompt or ""})

    contestants: list[dict[str, Any]] = [{"model": model} for model in models or []]
    settings: dict[str, Any] = {
        "system": system,
        "max_tokens": max_tokens,
        "temperature": temperature,
        "top_p": top_p,
        "seed": seed,
    }
    for name, values in settings.items():
        if values and len(values) not in (1, len(contestants)):
            raise InputError(f"Give --{name.replace('_', '-')} once, or once for each model.")
        for contestant, value in zip(contestants, cycle(values or []), strict=False):
            contestant[name] = value
    run_job("compare", {"messages": messages, "contestants": contestants}, _show_comparison, as_json)


def steer(
    prompt: Annotated[str | None, typer.Argument(help="What to ask.")] = None,
    prompts: Annotated[Path | None, typer.Option(help="A CSV with a prompt column, or a .txt with one a line.")] = None,
    model: Annotated[str, typer.Option("--model", "-m")] = MEDIUM.name,
    strength: Annotated[
        list[float] | None, typer.Option(help="0 to 2; repeat it for several. Default 0 and 1.")
    ] = None,
    max_tokens: int = DEFAULT_TOKENS,
    temperature: float = 0,
    seed: int | None = None,
    as_json: Json = False,
) -> None:
    """Answer prompts at several strengths of the safety dial."""
    if (prompt is None) == (prompts is None):
        raise InputError("Give either a prompt or --prompts with a table.")
    fields = {
        "prompts": _read_prompts(prompts) if prompts else [prompt],
        "model": model,
        "strengths": strength or [0.0, 1.0],
        "sampling": {"max_tokens": max_tokens, "temperature": temperature, "seed": seed},
    }
    run_job("steer", fields, _show_steering, as_json)


def detect(
    files: Annotated[list[Path], typer.Argument(help="Text documents, or CSV tables of id, text.")],
    as_json: Json = False,
) -> None:
    """Estimate how much of each text an LLM wrote, and which sentences."""
    documents = [document for path in files for document in _read_documents(path)]
    run_job("detect", {"documents": documents}, _show_detection, as_json)


def _read_prompts(path: Path) -> list[str]:
    if is_table(path):
        return [row["prompt"] for row in read_table(path, ["prompt"])]
    lines = [line.strip() for line in read_text(path).split("\n") if line.strip()]
    return lines[1:] if lines and lines[0].casefold() == "prompt" else lines


def _read_documents(path: Path) -> Iterator[dict[str, str]]:
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    if is_table(path):
        for number, row in enumerate(read_table(path, ["text"], optional=["id"]), start=1):
            yield {"id": row.get("id", "").strip() or f"{path.name}, row {number}", "text": row["text"]}
        return
    try:
        yield {"id": str(path), "text": read_text(path)}
    except InputError as error:  # One bad document does not stop the others.
        yield {"id": str(path), "unreadable": str(error)}


def _show_answer(heading: str, answer: Answer) -> None:
    say(heading, bold=True)
    say(answer.text or ("(Only reasoning, and no answer.)" if answer.reasoning else "(No text.)"))
    say(" · ".join(filter(None, [wording.ending(answer), answer.error, wording.speed(answer)])) + "\n", dim=True)


def _show_comparison(result: Comparison) -> None:
    for letter, answer in zip("ABCD", result.answers, strict=False):
        _show_answer(f"{letter}: {answer.model}", answer)


def _show_steering(result: Steering) -> None:
    for place, answer in enumerate(result.answers):
        if place % len(result.request.strengths) == 0:
            say(f"> {answer.prompt}\n")
        note = " (the gate left this prompt unshifted)" if answer.gate_score is not None and not answer.shifted else ""
        _show_answer(f"Strength {answer.strength:g}: {answer.outcome or 'no outcome'}{note}", answer)
    if len(result.request.prompts) > 1:
        for strength, rates in wording.outcome_rates(result.answers).items():
            say(f"Strength {strength:g}: refused {rates['refused']}; broken {rates['broken']}")
    for warning in {answer.warning for answer in result.answers if answer.warning}:
        say(warning)


def _show_detection(result: Detection) -> None:
    for document, finding in zip(result.request.documents, result.documents, strict=True):
        say(finding.id + (f": {wording.VERDICTS[finding.verdict]}" if finding.verdict else ""), bold=True)
        for line in [wording.share(finding), *finding.warnings]:
            say(line)
        for sentence in finding.sentences:
            if sentence.flagged:
                say(f"  [{sentence.start}-{sentence.end}] {document.text[sentence.start : sentence.end]}")
        say()
    say("This is evidence for a review, never proof of who wrote a text.", dim=True)
