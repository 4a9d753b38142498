"""The commands compare, steer and detect."""

from collections.abc import Mapping
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any

import typer

from steerboard import runs
from steerboard.cli.methods import pairs
from steerboard.cli.output import Detach, Json
from steerboard.cli.results import conclude
from steerboard.core.errors import InputError
from steerboard.detect.thresholds import FALSE_ALARM_RATE
from steerboard.files.tables import is_table, open_table, read_table
from steerboard.files.text import read_bytes, read_text
from steerboard.kinds.curve.prompts import PROMPT
from steerboard.kinds.detect.intake import Source, gather
from steerboard.kinds.detect.request import Document
from steerboard.kinds.steer.request import DEFAULT_TOKENS
from steerboard.serving.models import MEDIUM

EACH = "Once for all models, or once for each."

Columns = Annotated[list[str] | None, typer.Option("--column", metavar="ROLE=HEADER", help="For text, id or label.")]


def compare(
    prompt: Annotated[str | None, typer.Argument(help="What to ask.")] = None,
    models: Annotated[list[str] | None, typer.Option("--model", "-m", help="Give 2 to 4.")] = None,
    conversation: Annotated[Path | None, typer.Option(help="Earlier turns: a table of role, content.")] = None,
    system: Annotated[list[str] | None, typer.Option(help=f"A system prompt. {EACH}")] = None,
    max_tokens: Annotated[list[int] | None, typer.Option(help=f"Default 256. {EACH}")] = None,
    temperature: Annotated[list[float] | None, typer.Option(help=f"Default 0.7. {EACH}")] = None,
    top_p: Annotated[list[float] | None, typer.Option(help=f"Default 1. {EACH}")] = None,
    seed: Annotated[list[int] | None, typer.Option(help=f"Default: a fresh one. {EACH}")] = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Send one prompt or conversation to 2 to 4 models."""
    turns = read_table(conversation, ["role", "content"]) if conversation else []
    messages = [{"role": turn["role"].strip().lower(), "content": turn["content"]} for turn in turns]
    if prompt is not None or not messages:
        messages.append({"role": "user", "content": prompt or ""})

    sampling = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p, "seed": seed}
    contestants = contestants_of(models, {"system": system, **sampling})
    conclude(runs.start("compare", {"messages": messages, "contestants": contestants}), as_json, detach)


def steer(
    prompt: Annotated[str | None, typer.Argument(help="What to ask.")] = None,
    prompts: Annotated[
        Path | None, typer.Option(help="A table with a prompt column, or a .txt with one a line.")
    ] = None,
    model: Annotated[str, typer.Option("--model", "-m")] = MEDIUM.name,
    strength: Annotated[
        list[float] | None,
        typer.Option(help="0 to 2; repeat it for several. Default 0 and 1, or 0 and a saved dial's own."),
    ] = None,
    max_tokens: int = DEFAULT_TOKENS,
    temperature: float = 0,
    seed: int | None = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Answer prompts at several strengths of the safety dial."""
    if (prompt is None) == (prompts is None):
        raise InputError("Give either a prompt or --prompts with a table.")
    fields = {
        "prompts": _read_prompts(prompts) if prompts else [prompt],
        "model": model,
        **({"strengths": strength} if strength else {}),
        "sampling": {"max_tokens": max_tokens, "temperature": temperature, "seed": seed},
    }
    conclude(runs.start("steer", fields), as_json, detach)


def detect(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="TXT, Markdown, HTML, DOCX, ODT, RTF, PDF, zips, tables of id, text, or GPTZero or Pangram JSON."
        ),
    ],
    false_alarm_rate: Annotated[
        float, typer.Option(help="The share of human texts that may get a flag.")
    ] = FALSE_ALARM_RATE,
    calibration: Annotated[str | None, typer.Option(help="A saved one's name.")] = None,
    columns: Columns = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Estimate how much of each text an LLM wrote, and which sentences."""
    fields = {"false_alarm_rate": false_alarm_rate, "calibration": calibration}
    conclude(runs.start("detect", {"documents": read_documents(files, columns), **fields}), as_json, detach)


def contestants_of(models: list[str] | None, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    contestants: list[dict[str, Any]] = [{"model": model} for model in models or []]
    for name, values in settings.items():
        if values and len(values) not in (1, len(contestants)):
            raise InputError(f"Give --{name.replace('_', '-')} once, or once for each model.")
        for contestant, value in zip(contestants, cycle(values or []), strict=False):
            contestant[name] = value
    return contestants


def read_documents(files: list[Path], columns: list[str] | None) -> list[Document]:
    if missing := [path for path in files if not path.exists()]:
        raise InputError(f"There is no file {missing[0]}.")
    return gather(Source(str(path), partial(read_bytes, path), columns=pairs(columns, "--column")) for path in files)


def _read_prompts(path: Path) -> list[str]:
    if is_table(path):
        return open_table(str(path), read_bytes(path), [PROMPT]).column("prompt")
    lines = [line.strip() for line in read_text(path).split("\n") if line.strip()]
    return lines[1:] if lines and lines[0].casefold() == "prompt" else lines
