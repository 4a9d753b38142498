"""The options and settings that several commands share."""

from collections.abc import Sequence
from typing import Annotated

from typer import Option, Typer

from steerboard.core.errors import InputError

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Detach = Annotated[bool, Option("--detach", help="Return at once, and leave it running.")]
Name = Annotated[str | None, Option(help="A name for the run.")]
Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting.")]
Trial = Annotated[int, Option(help="In a sweep. From 0.")]


def command_group(name: str, about: str) -> Typer:
    return Typer(name=name, help=about, no_args_is_help=True, rich_markup_mode=None)


def pairs(given: Sequence[str] | None, option: str) -> dict[str, str]:
    """Parse the values of a repeated NAME=VALUE option."""
    if bad := [each for each in given or [] if "=" not in each]:
        raise InputError(f"{option} needs a name, = and a value, not '{bad[0][:80]}'.")
    return {key.strip(): value for key, _, value in (each.partition("=") for each in given or [])}
