"""The commands under tokens."""

from typing import Annotated

import typer

from steerboard.access import tokens
from steerboard.cli.output import Json, print_json, say
from steerboard.core.formatting import when

app = typer.Typer(help="API tokens for a demo or a team's server.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def add(name: str, days: int = tokens.USUAL_DAYS, as_json: Json = False) -> None:
    """Make a token with an admin's rights. It is printed once."""
    secret = tokens.create(name, days)
    print_json({"token": secret}) if as_json else say(secret)


@app.command("list")
def list_tokens(as_json: Json = False) -> None:
    """List everyone's."""
    found = tokens.listed()
    if as_json:
        print_json({"tokens": [token.model_dump() for token in found]})
        return
    for token in found:
        say(f"{token.id}  until {when(token.expires)}  {token.name} ({token.owner or 'the host'})")
    say(f"{len(found):,} in all.", dim=True)


@app.command()
def remove(token_id: Annotated[str, typer.Argument(metavar="ID")], as_json: Json = False) -> None:
    """Revoke one."""
    tokens.revoke(token_id)
    print_json({"removed": token_id}) if as_json else say("Revoked.")
