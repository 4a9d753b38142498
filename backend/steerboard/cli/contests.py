"""The commands evaluate, review and rank."""

from pathlib import Path
from typing import Annotated, Any

import typer

from steerboard import runs
from steerboard.cli.jobs import EACH, contestants_of
from steerboard.cli.methods import pairs
from steerboard.cli.output import Detach, Json
from steerboard.cli.results import conclude
from steerboard.core.errors import InputError
from steerboard.kinds.evaluate.intake import prompts_in
from steerboard.kinds.rank.counting import votes_in
from steerboard.kinds.review.pairs import pairs_in

Columns = Annotated[list[str] | None, typer.Option("--column", metavar="ROLE=HEADER", help="Where a header differs.")]
Sample = Annotated[int | None, typer.Option(help="Only this many prompts, evenly spread.")]
Sheet = Annotated[str | None, typer.Option(help="Of a workbook.")]


def evaluate(
    file: Annotated[
        Path | None, typer.Argument(help="Prompts, or answers from elsewhere. Default: the built-in prompts.")
    ] = None,
    models: Annotated[list[str] | None, typer.Option("--model", "-m", help="Up to 8.")] = None,
    template: Annotated[str, typer.Option(help="The prompt, with columns as {{name}}.")] = "",
    check: Annotated[
        list[str] | None,
        typer.Option(
            help="For every row: exact, contains, json, similar or rubric, or one with its value, as 'pattern: ^Yes'."
        ),
    ] = None,
    judge: Annotated[str, typer.Option(help="The model that grades by a rubric.")] = "",
    sample: Sample = None,
    reuse: Annotated[
        str, typer.Option(metavar="ID", help="A run whose answers stand where every setting matches.")
    ] = "",
    label: Annotated[list[str] | None, typer.Option(help="Once for each model.")] = None,
    system: Annotated[list[str] | None, typer.Option(help=f"A system prompt. {EACH}")] = None,
    max_tokens: Annotated[list[int] | None, typer.Option(help=f"Default: room to finish. {EACH}")] = None,
    temperature: Annotated[list[float] | None, typer.Option(help=f"Default 0. {EACH}")] = None,
    top_p: Annotated[list[float] | None, typer.Option(help=f"Default 1. {EACH}")] = None,
    seed: Annotated[list[int] | None, typer.Option(help=f"Default: a fresh one. {EACH}")] = None,
    input_price: Annotated[list[float] | None, typer.Option(help=f"Of a million tokens. {EACH}")] = None,
    output_price: Annotated[list[float] | None, typer.Option(help=f"Of a million tokens. {EACH}")] = None,
    columns: Columns = None,
    sheet: Sheet = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Send many prompts to several models, and check the answers."""
    sampling = {"max_tokens": max_tokens, "temperature": temperature, "top_p": top_p, "seed": seed}
    prices = {"input_price": input_price, "output_price": output_price}
    fields: dict[str, Any] = {"judge": judge, "sample": sample, "reuse": reuse} | ({"checks": check} if check else {})
    fields["contestants"] = contestants_of(models, {"label": label, "system": system, **sampling, **prices})
    conclude(
        runs.start("evaluate", fields | prompts_in(file, template, pairs(columns, "--column"), sheet)),
        as_json,
        detach,
    )


def review(
    evaluation: Annotated[str, typer.Argument(metavar="[ID]", help="The evaluation whose answers to review.")] = "",
    test: Annotated[Path | None, typer.Option(help="Or test the judges on labelled pairs, such as LLMBar's.")] = None,
    judges: Annotated[list[str] | None, typer.Option("--judge", "-m", help="Default: the evaluation's models.")] = None,
    sample: Sample = None,
    self_review: Annotated[
        bool, typer.Option("--self-review", help="Count a judge's verdicts on its own answers.")
    ] = False,
    seed: int = 0,
    columns: Columns = None,
    sheet: Sheet = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Have models judge pairs of answers in both orders. With no evaluation or file, test them on built-in pairs."""
    if evaluation and test:
        raise InputError("Give either an evaluation or --test with a file.")
    fields = {
        "evaluation": evaluation,
        "judges": judges or [],
        "sample": sample,
        "self_review": self_review,
        "seed": seed,
    }
    conclude(
        runs.start("review", fields | (pairs_in(test, pairs(columns, "--column"), sheet) if test else {})),
        as_json,
        detach,
    )


def rank(
    votes: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Votes, and any files of their questions or answers.")
    ] = None,
    run: Annotated[str, typer.Option(metavar="ID", help="Or the votes of an evaluation or a peer review.")] = "",
    style_control: Annotated[
        bool, typer.Option("--style-control", help="Take off what length and layout win.")
    ] = False,
    self_votes: Annotated[bool, typer.Option("--self-votes", help="Count a model's votes on its own answers.")] = False,
    merge_case: Annotated[
        bool, typer.Option("--merge-case", help="Join names that differ only in letter case.")
    ] = False,
    resamples: Annotated[
        int | None, typer.Option(help="Bootstrap rounds. Default 1,000, or 200 for large files.")
    ] = None,
    seed: int = 0,
    columns: Columns = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Rank models by pairwise votes, with 95% intervals."""
    if bool(votes) == bool(run):
        raise InputError("Give either a file of votes or --run.")
    fields = {
        "style_control": style_control,
        "self_votes": self_votes,
        "merge_case": merge_case,
        "resamples": resamples,
    }
    given = votes_in(votes or [], pairs(columns, "--column"), sheet)
    conclude(runs.start("rank", fields | given | {"run": run, "seed": seed}), as_json, detach=False)
