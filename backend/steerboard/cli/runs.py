"""The commands under `steerboard runs`, which work on runs of any kind."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from steerboard import runs
from steerboard.cli import results
from steerboard.cli.options import Changes, Detach, Json, Name, command_group, pairs
from steerboard.cli.output import CONTROL, print_json, reply, say, write_file
from steerboard.core.errors import InputError
from steerboard.core.formatting import when
from steerboard.kinds.loading import overview
from steerboard.runs import exports, progress, replay, sharing

app = command_group("runs", "List, follow, stop, resume, clone and export runs.")

Id = Annotated[str, Argument(metavar="ID")]
Ids = Annotated[list[str], Argument(metavar="ID...")]


@app.command("list")
def list_runs(
    search: Annotated[str, Argument(help="Words in a run's name, title, kind or id.")] = "",
    status: Annotated[runs.Status | None, Option()] = None,
    kind: Annotated[str | None, Option(help="A job's command, or a method's name.")] = None,
    limit: Annotated[int, Option(min=1, max=10_000)] = 100,
    offset: Annotated[int, Option(min=0)] = 0,
    as_json: Json = False,
) -> None:
    """List runs, the newest first."""
    found, total = runs.find(search, [status] if status else [], [kind] if kind else [], limit, offset)
    listed = [overview(run) for run in found]
    if as_json:
        print_json({"runs": [run.model_dump(mode="json") for run in listed], "total": total})
        return
    for run in listed:
        done = progress.outlook(run) if run.live else progress.count(run)
        say(f"{run.run}  {when(run.created)}  {run.kind:<10} {run.status:<9} {done:<26} {run.label[:60]}")
    say(f"{len(listed):,} of {total:,} runs.", dim=True)


@app.command()
def show(
    run_id: Id,
    follow: Annotated[bool, Option("--follow", help="Wait for it to end. Ctrl-C leaves it running.")] = False,
    as_json: Json = False,
) -> None:
    """Show a run's status and result."""
    if follow:
        results.conclude(run_id, as_json, detach=False, own=False)
    else:
        results.show(runs.load_result(run_id), as_json)


@app.command()
def stop(run_id: Id, as_json: Json = False) -> None:
    """Stop a run. What it has finished is kept."""
    runs.stop(run_id)
    result = runs.load_result(run_id)
    results.show(result, as_json) if as_json else say(f"{result.status.capitalize()}, with {progress.count(result)}.")


@app.command()
def resume(run_id: Id, detach: Detach = False, as_json: Json = False) -> None:
    """Go on with a run that was stopped, lost or failed. Nothing finished is done again."""
    runs.resume(run_id)
    results.conclude(run_id, as_json, detach)


@app.command()
def clone(
    run_id: Id, changes: Changes = None, name: Name = None, detach: Detach = False, as_json: Json = False
) -> None:
    """Run the same data, settings and seeds again, but for what --set changes."""
    known = runs.load_result(run_id).parameters()
    typed = {key: replay.typed(text, known.get(key, "")) for key, text in pairs(changes, "--set").items()}
    results.conclude(replay.clone(run_id, typed, name), as_json, detach)


@app.command()
def rename(run_id: Id, name: str, as_json: Json = False) -> None:
    """Name a run. An empty name brings back its title."""
    runs.rename(run_id, name)
    run = overview(runs.summary(run_id))
    reply(as_json, run.model_dump(mode="json"), f"It is now called {run.label}.")


@app.command()
def share(
    run_id: Id,
    revoke: Annotated[bool, Option("--revoke", help="Make it private again.")] = False,
    as_json: Json = False,
) -> None:
    """Let others open a run's link, in a demo or on a team's server."""
    now = sharing.share(run_id, shared=not revoke)
    message = "It is private again." if revoke else "\n- ".join([f"Anyone who opens {now.link} sees:", *now.exposes])
    reply(as_json, now.model_dump(), message)


@app.command()
def delete(run_ids: Ids, as_json: Json = False) -> None:
    """Delete runs for good, with their uploads and files."""
    known = list(dict.fromkeys(runs.summary(run_id).id for run_id in run_ids))
    for run_id in known:
        runs.delete(run_id)
    reply(as_json, {"deleted": known}, "Deleted.")


@app.command()
def export(
    run_ids: Ids,
    form: Annotated[str, Option("--format", help=f"One of {', '.join(exports.all_formats())}.")] = "json",
    file: Annotated[str | None, Option(help="One of a method's own files, such as pairs.csv.")] = None,
    trial: Annotated[int, Option(help="Whose file, in a sweep. From 0.")] = 0,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: standard output.")] = None,
    as_json: Json = False,
) -> None:
    """Export runs, finished or not."""
    if file and len(run_ids) > 1:
        raise InputError("--file takes one run.")
    content = runs.load_result(run_ids[0]).download(trial, file) if file else exports.export(run_ids, form)
    if output:
        write_file(output, content)
        reply(as_json, {"run": run_ids[0], "file": str(output)}, f"Wrote {output}.")
    elif not file and form in ("json", "settings"):
        print(content.decode())
    elif as_json or sys.stdout.isatty():
        if file and not file.endswith(".csv"):
            raise InputError(f"{file} is not text. Give --output.")
        text = content.decode("utf-8-sig")
        print_json({"run": run_ids[0], "content": text}) if as_json else print(CONTROL.sub("", text))
    else:
        sys.stdout.buffer.write(content)
