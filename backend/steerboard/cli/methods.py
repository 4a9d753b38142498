"""The commands methods and run."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from steerboard import runs
from steerboard.cli.options import Changes, Detach, Json, Name, pairs
from steerboard.cli.output import print_json, say
from steerboard.cli.results import conclude
from steerboard.core.errors import InputError
from steerboard.files.text import suffix
from steerboard.files.uploads import upload_of
from steerboard.kinds.method import cards
from steerboard.methods import registry
from steerboard.methods.registry import AnyMethod
from steerboard.runs import replay


def methods(
    search: Annotated[str, Argument(help="Words to look for. A method's name shows its settings.")] = "",
    as_json: Json = False,
) -> None:
    """List the methods."""
    found = cards.search(search)
    if as_json:
        print_json({"methods": [cards.card(method).model_dump(mode="json") for method in found]})
        return
    for method in found:
        say(f"{method.name}: {method.title}", bold=True)
        say(f"  {method.question}")
        say(f"  {'A reconstruction of' if method.reconstruction else 'After'} “{method.paper.title}”.", dim=True)
        if method.name == search:
            _show_options(method)
    if not found:
        say("No method matches.")


def run(
    method: Annotated[str | None, Argument(help="As 'steerboard methods' lists it.")] = None,
    preset: Annotated[str | None, Option(help="quick (the default), standard or paper.")] = None,
    seed: Annotated[int | None, Option(help="Default 0.")] = None,
    changes: Changes = None,
    files: Annotated[
        list[str] | None, Option("--input", "-i", metavar="[INPUT=]FILE", help="Your data, in place of the example.")
    ] = None,
    column: Annotated[list[str] | None, Option(metavar="ROLE=HEADER", help="Say what a column holds.")] = None,
    sheet: Annotated[list[str] | None, Option(help="A workbook's sheet. Repeat it for several.")] = None,
    sweep: Annotated[str | None, Option(metavar="KEY=A,B,C", help="Try several values of a setting.")] = None,
    seeds: Annotated[int | None, Option(help="Try this many seeds, counting up from --seed.")] = None,
    settings_file: Annotated[Path | None, Option("--replay", help="Run an exported settings file.")] = None,
    name: Name = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Run a method on its built-in example, or on your files."""
    fields: dict[str, Any] = {"preset": preset, "seed": seed, "seeds": seeds}
    fields = {key: value for key, value in fields.items() if value is not None}
    if settings_file and not (method or fields or changes or files or column or sheet or sweep):
        conclude(replay.replay(str(settings_file), _read(settings_file), name), as_json, detach)
        return
    if settings_file or not method:
        raise InputError("Give either a method, which 'steerboard methods' lists, or --replay with no other settings.")

    found = registry.find(method)
    defaults = {key: field.default for key, field in found.settings.model_fields.items()}
    fields["settings"] = {key: replay.typed(text, defaults.get(key)) for key, text in pairs(changes, "--set").items()}
    fields["inputs"] = _inputs(found, files or [], pairs(column, "--column"), sheet or [])
    for setting, values in pairs([sweep] if sweep else [], "--sweep").items():
        fields["sweep"] = {"setting": setting, "values": replay.typed(values, [])}
    conclude(runs.start(method, fields, name), as_json, detach)


def _inputs(method: AnyMethod, files: list[str], columns: dict[str, str], sheets: list[str]) -> dict[str, list[Any]]:
    if (columns or sheets) and not files:
        raise InputError("--column and --sheet describe a file. Give it with --input.")
    names = [each.name for each in method.inputs]
    inputs: dict[str, list[Any]] = {}
    for given in files:
        name, _, path = given.partition("=")
        if name not in names:  # A bare path is for the first input.
            name, path = "".join(names[:1]), given
        upload = upload_of(Path(path)) | {"columns": columns}
        chosen = sheets if sheets and suffix(path) == ".xlsx" else [None]
        inputs.setdefault(name, []).extend(upload | {"sheet": each} for each in chosen)
    return inputs


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(replay.LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _show_options(method: AnyMethod) -> None:
    for size, preset in method.presets.items():
        say(f"  --preset {size}: {preset.note}")
    for each in method.inputs:
        roles = f" Columns: {', '.join(role.name for role in each.roles)}." if each.roles else ""
        say(f"  --input {each.name}=FILE: {each.help}{roles}")
    for name, about in cards.card(method).settings.items():
        choices = f" One of: {', '.join(map(str, about['enum']))}." if "enum" in about else ""
        default = method.presets["quick"].values.get(name, about.get("default"))
        say(f"  --set {name}={default}: {about['title']}. {about.get('description', '')}{choices}")
