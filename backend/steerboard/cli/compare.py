"""The commands that compare models: compare, evaluate, review and rank."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from steerboard import runs
from steerboard.cli.options import Detach, Json, pairs
from steerboard.cli.results import conclude
from steerboard.core.errors import InputError
from steerboard.files.tables import read_table
from steerboard.kinds.evaluate.intake import prompts_in
from steerboard.kinds.rank.counting import votes_in
from steerboard.kinds.review.pairs import pairs_in

EACH = "Once for all models, or once for each."

Systems = Annotated[list[str] | None, Option(help=f"A system prompt. {EACH}")]
TopPs = Annotated[list[float] | None, Option(help=f"Default 1. {EACH}")]
Seeds = Annotated[list[int] | None, Option(help=f"Default: a fresh one. {EACH}")]
Prices = Annotated[list[float] | None, Option(help=f"Of a million tokens. {EACH}")]
Columns = Annotated[list[str] | None, Option("--column", metavar="ROLE=HEADER", help="Where a header differs.")]
Sample = Annotated[int | None, Option(help="Only this many prompts, evenly spread.")]
Sheet = Annotated[str | None, Option(help="Of a workbook.")]


def compare(
    prompt: Annotated[str | None, Argument(help="What to ask.")] = None,
    models: Annotated[list[str] | None, Option("--model", "-m", help="Give 2 to 4.")] = None,
    conversation: Annotated[Path | None, Option(help="Earlier turns: a table of role, content.")] = None,
    system: Systems = None,
    max_tokens: Annotated[list[int] | None, Option(help=f"Default 256. {EACH}")] = None,
    temperature: Annotated[list[float] | None, Option(help=f"Default 0.7. {EACH}")] = None,
    top_p: TopPs = None,
    seed: Seeds = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Send one prompt or conversation to 2 to 4 models."""
    turns = read_table(conversation, ["role", "content"]) if conversation else []
    messages = [{"role": turn["role"].strip().lower(), "content": turn["content"]} for turn in turns]
    if prompt is not None or not messages:
        messages.append({"role": "user", "content": prompt or ""})

    sampling = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p, "seed": seed}
    contestants = _contestants(models, {"system": system, **sampling})
    conclude(runs.start("compare", {"messages": messages, "contestants": contestants}), as_json, detach)


def evaluate(
    file: Annotated[
        Path | None, Argument(help="Prompts, or answers from elsewhere. Default: the built-in prompts.")
    ] = None,
    models: Annotated[list[str] | None, Option("--model", "-m", help="Up to 8.")] = None,
    template: Annotated[str, Option(help="The prompt, with columns as {{name}}.")] = "",
    check: Annotated[
        list[str] | None,
        Option(
            help="For every row: exact, contains, json, similar or rubric, or one with its value, as 'pattern: ^Yes'."
        ),
    ] = None,
    judge: Annotated[str, Option(help="The model that grades by a rubric.")] = "",
    sample: Sample = None,
    reuse: Annotated[str, Option(metavar="ID", help="A run whose answers stand where every setting matches.")] = "",
    label: Annotated[list[str] | None, Option(help="Once for each model.")] = None,
    system: Systems = None,
    max_tokens: Annotated[list[int] | None, Option(help=f"Default: room to finish. {EACH}")] = None,
    temperature: Annotated[list[float] | None, Option(help=f"Default 0. {EACH}")] = None,
    top_p: TopPs = None,
    seed: Seeds = None,
    input_price: Prices = None,
    output_price: Prices = None,
    columns: Columns = None,
    sheet: Sheet = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Send many prompts to several models, and check the answers."""
    sampling = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p, "seed": seed}
    prices = {"input_price": input_price, "output_price": output_price}
    fields: dict[str, Any] = {"judge": judge, "sample": sample, "reuse": reuse} | ({"checks": check} if check else {})
    fields["contestants"] = _contestants(models, {"label": label, "system": system, **sampling, **prices})
    fields |= prompts_in(file, template, pairs(columns, "--column"), sheet)
    conclude(runs.start("evaluate", fields), as_json, detach)


def review(
    evaluation: Annotated[str, Argument(metavar="[ID]", help="The evaluation whose answers to review.")] = "",
    test: Annotated[Path | None, Option(help="Or test the judges on labelled pairs, such as LLMBar's.")] = None,
    judges: Annotated[list[str] | None, Option("--judge", "-m", help="Default: the evaluation's models.")] = None,
    sample: Sample = None,
    self_review: Annotated[bool, Option("--self-review", help="Count a judge's verdicts on its own answers.")] = False,
    seed: int = 0,
    columns: Columns = None,
    sheet: Sheet = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Have models judge pairs of answers in both orders. With no evaluation or file, test them on built-in pairs."""
    if evaluation and test:
        raise InputError("Give either an evaluation or --test with a file.")
    given = pairs_in(test, pairs(columns, "--column"), sheet) if test else {}
    fields = {"evaluation": evaluation, "judges": judges or [], "sample": sample, "self_review": self_review}
    conclude(runs.start("review", fields | {"seed": seed} | given), as_json, detach)


def rank(
    votes: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="Votes, and any files of their questions or answers.")
    ] = None,
    run: Annotated[str, Option(metavar="ID", help="Or the votes of an evaluation or a peer review.")] = "",
    style_control: Annotated[bool, Option("--style-control", help="Take off what length and layout win.")] = False,
    self_votes: Annotated[bool, Option("--self-votes", help="Count a model's votes on its own answers.")] = False,
    merge_case: Annotated[bool, Option("--merge-case", help="Join names that differ only in letter case.")] = False,
    resamples: Annotated[int | None, Option(help="Bootstrap rounds. Default 1,000, or 200 for large files.")] = None,
    seed: int = 0,
    columns: Columns = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Rank models by pairwise votes, with 95% intervals."""
    if bool(votes) == bool(run):
        raise InputError("Give either a file of votes or --run.")
    fields = {"style_control": style_control, "self_votes": self_votes, "merge_case": merge_case}
    given = votes_in(votes or [], pairs(columns, "--column"), sheet) | {"run": run}
    conclude(runs.start("rank", fields | given | {"resamples": resamples, "seed": seed}), as_json, detach=False)


def _contestants(models: list[str] | None, settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each model with its settings. A setting is given once for all models, or once for each."""
    contestants: list[dict[str, Any]] = [{"model": model} for model in models or []]
    for name, values in settings.items():
        if values and len(values) not in (1, len(contestants)):
            raise InputError(f"Give --{name.replace('_', '-')} once, or once for each model.")
        for contestant, value in zip(contestants, cycle(values or []), strict=False):
            contestant[name] = value
    return contestants
