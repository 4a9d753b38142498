"""The command curve, and those under dial."""

from pathlib import Path
from typing import Annotated, Any

import typer

from steerboard import runs
from steerboard.cli.methods import pairs
from steerboard.cli.output import Detach, Json, print_json, say, write_file
from steerboard.cli.results import conclude
from steerboard.files.tables import open_table
from steerboard.files.text import read_bytes
from steerboard.kinds.curve.prompts import ROLES, read_prompts
from steerboard.kinds.curve.request import DEFAULT_TOKENS
from steerboard.kinds.steer import dials
from steerboard.safety.calibration import SAFETY_PROMPT
from steerboard.safety.vectors import NO_GATE, FileName
from steerboard.serving.models import MEDIUM

app = typer.Typer(help="Hand a setting of the safety dial over.", no_args_is_help=True, rich_markup_mode=None)

Listed = Annotated[str | None, typer.Option("--model", "-m", help="A listed model that has a dial.")]
Run = Annotated[str | None, typer.Option(help="Or a run: a curve, or a calibration by the method antidote.")]
Trial = Annotated[int, typer.Option(help="Which calibration, in a sweep. From 0.")]


def curve(
    prompts: Annotated[
        Path | None,
        typer.Argument(help="A table in XSTest's, PandaGuard's or AILuminate's layout. Default: the built-in prompts."),
    ] = None,
    model: Annotated[str, typer.Option("--model", "-m")] = MEDIUM.name,
    strength: Annotated[list[float] | None, typer.Option(help="Repeat it for several. Default: each position.")] = None,
    sample: Annotated[int | None, typer.Option(help="At most this many prompts of each kind.")] = None,
    rewordings: Annotated[bool, typer.Option(help="Also ask each harmful prompt in three other wordings.")] = True,
    safety_prompt: Annotated[
        str, typer.Option(help="The baseline's system prompt.", show_default=False)
    ] = SAFETY_PROMPT,
    judge: Annotated[str, typer.Option(help="A model that labels the answers in the labeller's place.")] = "",
    max_tokens: int = DEFAULT_TOKENS,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="ROLE=HEADER", help="For prompt, label, category or expected."),
    ] = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Measure what each position of the safety dial stops, and what it turns away."""
    fields: dict[str, Any] = {"model": model, "strengths": strength, "sample": sample, "rewordings": rewordings}
    fields |= {"safety_prompt": safety_prompt, "judge": judge, "sampling": {"max_tokens": max_tokens}}
    if prompts:
        table = open_table(str(prompts), read_bytes(prompts), ROLES, pairs(columns, "--column"))
        fields |= {"prompts": read_prompts(table), "source": prompts.name}
    conclude(runs.start("curve", fields), as_json, detach)


@app.command()
def save(
    name: str, model: Listed = None, run: Run = None, strength: float = 1, trial: Trial = 0, as_json: Json = False
) -> None:
    """Add a model that always answers with the dial at this strength, in Compare and at /v1."""
    saved = dials.save_dial(name, strength, model=model, run=run, trial=trial)
    print_json({"model": saved.name, "strength": saved.strength}) if as_json else say(f"Saved {saved.name}.")


@app.command()
def export(
    file: FileName,
    model: Listed = None,
    run: Run = None,
    strength: Annotated[float | None, typer.Option(help="Default: a named model's own, or 1.")] = None,
    trial: Trial = 0,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: that name, in this folder.")] = None,
    as_json: Json = False,
) -> None:
    """Write the recipe, the vectors and gate as safetensors, or a GGUF control vector."""
    write_file(output := output or Path(file), dials.export(file, strength, model=model, run=run, trial=trial))
    if file == "vector.gguf":
        say(NO_GATE, err=True)
    print_json({"file": str(output)}) if as_json else say(f"Wrote {output}.")
