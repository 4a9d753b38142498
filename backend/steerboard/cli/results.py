"""Following a run in the terminal, and showing its result."""

import sys

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn

from steerboard.cli.output import CONTROL, news, print_json, say
from steerboard.methods import registry
from steerboard.methods.estimates import stated
from steerboard.service import engines, progress, runs, sweeps, wording
from steerboard.service.compare import digests
from steerboard.service.detection import words
from steerboard.service.dial import words as dial_words
from steerboard.service.dial.rows import COLUMNS
from steerboard.service.results import Comparison, Curve, Detection, MethodResult, Result, Steering
from steerboard.serving.answers import Answer


def conclude(run_id: str, as_json: bool, detach: bool, *, own: bool = True) -> None:
    """Wait for a run unless told to detach, and show it. Exits 2 if it failed, and 1 if it was stopped or lost."""
    result = runs.load_result(run_id) if detach else follow(run_id, own)
    if as_json or result.status != "failed":
        show(result, as_json)
    if not result.live and result.status != "finished":
        say(f"Error: {result.error or 'The run was stopped.'}", err=True)
        raise typer.Exit(2 if result.status == "failed" else 1)


def show(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    if result.live:
        say(f"Run {result.run} is {result.status}. {progress.outlook(result)}.")
        say(f"Follow it with 'steerboard runs show {result.run} --follow', or at {result.link}", dim=True)
        return
    if isinstance(result, Comparison):
        _show_comparison(result)
    elif isinstance(result, digests.Contest):
        _show_contest(result)
    elif isinstance(result, Steering):
        _show_steering(result)
    elif isinstance(result, Curve):
        _show_curve(result)
    elif isinstance(result, Detection):
        _show_detection(result)
    elif isinstance(result, MethodResult):
        _show_method(result)
    if result.resumable:
        say(f"{result.status.capitalize()}, with {progress.count(result)}. {result.error or ''}".strip())
        say(f"Go on with 'steerboard runs resume {result.run}'.", dim=True)
    say(f"Reopen it in the dashboard: {result.link}", dim=True)


def follow(run_id: str, own: bool = True) -> Result:
    if not sys.stderr.isatty():
        tell = news()
        return runs.follow(run_id, lambda result: tell(_doing(result).partition(" · ")[0]), own=own)

    columns = SpinnerColumn(), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting…", total=1)

        def advance(result: Result) -> None:
            bar.update(task, completed=result.progress, description=CONTROL.sub("", _doing(result)))

        return runs.follow(run_id, advance, own=own)


def _doing(result: Result) -> str:
    steps = [wording.preparation(name, state) for name, state in engines.preparing(result).items()]
    return " ".join(filter(None, steps)) or progress.outlook(result)


def _show_method(result: MethodResult) -> None:
    if result.verdict:
        say(result.verdict, bold=True)
    form = next((each.measure.format for each in registry.all_methods() if each.name == result.kind), "g")
    for trial in result.trials:
        if result.total > 1:
            said = stated(trial.scores[0], form) if trial.scores else trial.error or trial.status
            say(f"  {sweeps.label(result.request, trial)}: {said} {' '.join(trial.warnings)}".rstrip())
            continue
        for score in trial.scores:
            say(f"  {score.name:<32} {stated(score, form)}")
        for line in [*trial.warnings, *trial.notes]:
            say(line)
        if names := ", ".join(file.name for file in trial.downloads):
            say(f"Get {names} with 'steerboard runs export {result.run} --file NAME'.", dim=True)


def _show_answer(heading: str, answer: Answer) -> None:
    say(heading, bold=True)
    say(answer.text or ("(Only reasoning, and no answer.)" if answer.reasoning else "(No text.)"))
    say(" · ".join(filter(None, [wording.ending(answer), answer.error, wording.speed(answer)])) + "\n", dim=True)


def _show_comparison(result: Comparison) -> None:
    for letter, answer in zip("ABCD", result.answers, strict=False):
        _show_answer(f"{letter}: {answer.model}", answer)


def _show_contest(result: digests.Contest) -> None:
    digest = digests.digest(result)
    say(digests.verdict(result), bold=True)
    for warning in digest.warnings:
        say(warning)
    for title, table in digest.tables.items():
        say(f"\n{title}", bold=True)
        say(table.astype(object).where(table.notna(), "–").to_string(index=False))
    say("\n" + " ".join(digest.notes), dim=True)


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


def _show_curve(result: Curve) -> None:
    say(dial_words.verdict(result) or "No prompt was measured.", bold=True)
    for point in result.points:
        say(point.title)
        for name, title in COLUMNS.items():
            if rate := getattr(point, name):
                say(f"  {title:<18} {rate.brief}")
    for line in [*dial_words.findings(result), *dial_words.warnings(result)]:
        say(line)
    say(dial_words.basis(result), dim=True)


def _show_detection(result: Detection) -> None:
    for document in result.documents:
        say(f"{document.id}: {words.verdict(document)}", bold=True)
        for line in [*words.about(document, result.request), *document.warnings]:
            say(line)
        for sentence in document.sentences:
            if sentence.flagged:
                say(f"  [{sentence.start}-{sentence.end}] {document.text[sentence.start : sentence.end]}")
        say()
    for line in words.known_authors(result):
        say(line)
    say(f"{words.NEVER_PROOF} {words.basis(result)}", dim=True)
