"""The commands doctor, backup, restore and record."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from steerboard.cli.options import Json
from steerboard.cli.output import print_json, reply, say
from steerboard.core.formatting import count
from steerboard.ops import backups, recordings
from steerboard.ops.doctor import examine

File = Annotated[Path, Argument(help="A zip file.")]


def doctor(as_json: Json = False) -> None:
    """Check the settings, the store, the files and the models. It exits 1 if any has a problem."""
    checks = examine()
    if as_json:
        print_json({"checks": [check.model_dump() for check in checks]})
    else:
        for check in checks:
            say(f"{check.level:<8} {check.name:<9} {check.detail}", bold=check.level != "ok")
    raise Exit(any(check.level == "problem" for check in checks))


def backup(
    file: File,
    private: Annotated[bool, Option("--private", help="Also the private uploads.")] = False,
    as_json: Json = False,
) -> None:
    """Write every run, upload and saved model to one file. Steerboard can go on running."""
    _report("Backed up", backups.back_up(file, private=private), as_json)


def restore(file: File, as_json: Json = False) -> None:
    """Fill an empty store from a backup."""
    _report("Restored", backups.restore(file), as_json)


def record(
    pages: Annotated[list[str] | None, Argument(help="Such as steer or isorropia. By default, all.")] = None,
    as_json: Json = False,
) -> None:
    """Run the pages' examples, and keep them as the recordings that a demo opens on."""
    files = []
    for page in pages or recordings.pages():
        files.append(str(recordings.record(page)))
        say(f"Recorded {page}.", err=as_json)
    if as_json:
        print_json({"files": files})


def _report(done: str, contents: backups.Contents, as_json: bool) -> None:
    message = f"{done} {count(contents.runs, 'run')} and {count(contents.files, 'file')}."
    if contents.private_left_out:
        message += f" Left out: {count(contents.private_left_out, 'private upload')}. Pass --private to keep them too."
    if contents.ledger_entries_added:
        message += f" The privacy ledger also has the {count(contents.ledger_entries_added, 'run')} since the backup."
    reply(as_json, contents.model_dump(), message)
