"""The commands that run a server: serve, shutdown, and those under tokens."""

import errno
import os
import socket
import subprocess
import sys
from typing import Annotated

from typer import Argument, Exit, Option

from steerboard import supervisor_client
from steerboard.access import tokens
from steerboard.cli.options import Json, command_group
from steerboard.cli.output import print_json, reply, say
from steerboard.core import hosting, settings
from steerboard.core.errors import InputError
from steerboard.core.formatting import when

DEFAULT_PORTS = range(8501, 8601)

token_commands = command_group("tokens", "API tokens for a demo or a team's server.")


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    as_json: Json = False,
    demo: Annotated[bool, Option("--demo", help="For strangers: recorded examples, private work, limits.")] = False,
    no_sign_in: Annotated[
        bool, Option("--no-sign-in", help="Listen beyond loopback, and let everyone do everything.")
    ] = False,
) -> None:
    """Open the dashboard."""
    os.environ.update({name: "1" for name, on in ((hosting.DEMO, demo), (hosting.NO_SIGN_IN, no_sign_in)) if on})
    settings.home()
    hosting.check(host)
    port = _free_port(host, [port] if port else list(DEFAULT_PORTS))
    if host not in settings.LOOPBACK and hosting.mode() == "personal":
        risk = f"Anyone who can reach {host}:{port} can add models and read results."
        say(f"Warning: there is no sign-in. {risk}", err=True)
    if as_json:
        print_json({"url": settings.url_of(host, port)})
        os.dup2(2, 1)  # Whatever Streamlit prints goes to standard error.
    # Through Streamlit's own command, since only that reads the config file beside the app.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(settings.bundled("app.py"))]
    command += [f"--server.address={host}", f"--server.port={port}"]
    if hosting.mode() == "demo":
        os.environ.setdefault("STEERBOARD_THREADS", str(max(1, settings.threads() - 1)))  # Leave the pages a core.
        # Typed text arrives by WebSocket, so the limit on uploads would not hold it.
        command += [f"--server.maxMessageSize={4 * hosting.limits().upload_mb}"]
    if sys.stdout.isatty():
        command += ["--server.headless=false"]
    if os.name == "posix":
        os.execv(sys.executable, command)
    raise Exit(subprocess.call(command))


def shutdown(as_json: Json = False) -> None:
    """Stop this home's supervisor and engines, and free their memory."""
    stopped = supervisor_client.shutdown()
    reply(as_json, {"stopped": stopped}, "Stopped." if stopped else "Nothing was running.")


@token_commands.command()
def add(name: str, days: int = tokens.USUAL_DAYS, as_json: Json = False) -> None:
    """Make a token with an admin's rights. It is printed once."""
    secret = tokens.create(name, days)
    reply(as_json, {"token": secret}, secret)


@token_commands.command("list")
def list_tokens(as_json: Json = False) -> None:
    """List everyone's tokens."""
    found = tokens.listed()
    lines = (f"{token.id}  until {when(token.expires)}  {token.name} ({token.owner or 'the host'})" for token in found)
    reply(as_json, {"tokens": [token.model_dump() for token in found]}, *lines, footer=f"{len(found):,} in all.")


@token_commands.command()
def remove(token_id: Annotated[str, Argument(metavar="ID")], as_json: Json = False) -> None:
    """Revoke a token."""
    tokens.revoke(token_id)
    reply(as_json, {"removed": token_id}, "Revoked.")


def _free_port(host: str, ports: list[int]) -> int:
    for port in ports:
        try:
            socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"The dashboard cannot listen on {host}:{port}: {error.strerror}.") from error
        else:
            return port
    raise InputError(f"Port {ports[0]} is in use. Choose another with --port.")
