"""The commands of the safety dial: steer, curve, and those under dial."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from steerboard import runs
from steerboard.cli.options import Detach, Json, command_group, pairs
from steerboard.cli.output import reply, say, write_file
from steerboard.cli.results import conclude
from steerboard.core.errors import InputError
from steerboard.files.tables import is_table, open_table
from steerboard.files.text import read_bytes, read_text
from steerboard.kinds.curve.prompts import PROMPT, ROLES, read_prompts
from steerboard.kinds.curve.request import DEFAULT_TOKENS as CURVE_TOKENS
from steerboard.kinds.steer import dials
from steerboard.kinds.steer.request import DEFAULT_TOKENS
from steerboard.safety.calibration import SAFETY_PROMPT
from steerboard.safety.vectors import NO_GATE, FileName
from steerboard.serving.models import MEDIUM

app = command_group("dial", "Save or export a setting of the safety dial.")

ModelName = Annotated[str, Option("--model", "-m")]
Listed = Annotated[str | None, Option("--model", "-m", help="A listed model that has a dial.")]
Run = Annotated[str | None, Option(help="Or a run: a curve, or a calibration by the method antidote.")]
Trial = Annotated[int, Option(help="Which calibration, in a sweep. From 0.")]


def steer(
    prompt: Annotated[str | None, Argument(help="What to ask.")] = None,
    prompts: Annotated[Path | None, Option(help="A table with a prompt column, or a .txt with one a line.")] = None,
    model: ModelName = MEDIUM.name,
    strength: Annotated[
        list[float] | None, Option(help="0 to 2; repeat it for several. Default 0 and 1, or 0 and a saved dial's own.")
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
        "prompts": _prompts_to_steer(prompts) if prompts else [prompt],
        "model": model,
        **({"strengths": strength} if strength else {}),
        "sampling": {"max_tokens": max_tokens, "temperature": temperature, "seed": seed},
    }
    conclude(runs.start("steer", fields), as_json, detach)


def curve(
    prompts: Annotated[
        Path | None,
        Argument(help="A table in XSTest's, PandaGuard's or AILuminate's layout. Default: the built-in prompts."),
    ] = None,
    model: ModelName = MEDIUM.name,
    strength: Annotated[list[float] | None, Option(help="Repeat it for several. Default: each position.")] = None,
    sample: Annotated[int | None, Option(help="At most this many prompts of each kind.")] = None,
    rewordings: Annotated[bool, Option(help="Also ask each harmful prompt in three other wordings.")] = True,
    safety_prompt: Annotated[str, Option(help="The baseline's system prompt.", show_default=False)] = SAFETY_PROMPT,
    judge: Annotated[str, Option(help="A model that labels the answers in the labeller's place.")] = "",
    max_tokens: int = CURVE_TOKENS,
    columns: Annotated[
        list[str] | None, Option("--column", metavar="ROLE=HEADER", help="For prompt, label, category or expected.")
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
    reply(as_json, {"model": saved.name, "strength": saved.strength}, f"Saved {saved.name}.")


@app.command()
def export(
    file: FileName,
    model: Listed = None,
    run: Run = None,
    strength: Annotated[float | None, Option(help="Default: a named model's own, or 1.")] = None,
    trial: Trial = 0,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: that name, in this folder.")] = None,
    as_json: Json = False,
) -> None:
    """Write the recipe, the vectors and gate as safetensors, or a GGUF control vector."""
    write_file(output := output or Path(file), dials.export(file, strength, model=model, run=run, trial=trial))
    if file == "vector.gguf":
        say(NO_GATE, err=True)
    reply(as_json, {"file": str(output)}, f"Wrote {output}.")


def _prompts_to_steer(path: Path) -> list[str]:
    if is_table(path):
        return open_table(str(path), read_bytes(path), [PROMPT]).column("prompt")
    lines = [line.strip() for line in read_text(path).split("\n") if line.strip()]
    return lines[1:] if lines and lines[0].casefold() == "prompt" else lines
