"""The commands serve and shutdown."""

import errno
import os
import socket
import subprocess
import sys
from typing import Annotated

import typer

from steerboard import supervisor_client
from steerboard.cli.output import Json, print_json, say
from steerboard.core import hosting, settings
from steerboard.core.errors import InputError

USUAL_PORTS = range(8501, 8601)


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    as_json: Json = False,
    demo: Annotated[
        bool, typer.Option("--demo", help="For strangers: recorded examples, private work, limits.")
    ] = False,
    no_sign_in: Annotated[
        bool, typer.Option("--no-sign-in", help="Listen beyond loopback, and let everyone do everything.")
    ] = False,
) -> None:
    """Open the dashboard."""
    os.environ.update({name: "1" for name, on in ((hosting.DEMO, demo), (hosting.NO_SIGN_IN, no_sign_in)) if on})
    settings.home()
    hosting.check(host)
    port = _free_port(host, [port] if port else list(USUAL_PORTS))
    if host not in settings.LOOPBACK and hosting.mode() == "personal":
        say(
            f"Warning: there is no sign-in. Anyone who can reach {host}:{port} can add models and read results.",
            err=True,
        )
    if as_json:
        print_json({"url": settings.url_of(host, port)})
        os.dup2(2, 1)
    # Through Streamlit's own command, since only that reads the config file beside the app.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(settings.bundled("app.py"))]
    command += [f"--server.address={host}", f"--server.port={port}"]
    if hosting.mode() == "demo":
        os.environ.setdefault("STEERBOARD_THREADS", str(max(1, settings.threads() - 1)))  # One core is the pages'.
        # What is typed into a page comes by WebSocket, and not as an upload.
        command += [f"--server.maxMessageSize={4 * hosting.limits().upload_mb}"]
    if sys.stdout.isatty():
        command += ["--server.headless=false"]
    if os.name == "posix":
        os.execv(sys.executable, command)
    raise typer.Exit(subprocess.call(command))


def shutdown(as_json: Json = False) -> None:
    """Stop this home's supervisor and engines, and free their memory."""
    stopped = supervisor_client.shutdown()
    print_json({"stopped": stopped}) if as_json else say("Stopped." if stopped else "Nothing was running.")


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
