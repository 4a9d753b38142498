"""The commands under `steerboard models`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from steerboard.cli.options import Json, Trial
from steerboard.cli.output import print_json, progress_printer, reply, say
from steerboard.kinds.method import saving
from steerboard.models import catalogue, engines, statuses
from steerboard.serving.models import PROVIDERS, Model

app = Typer(name="models", help="List, add and remove models, and start and stop their engines.")


@app.callback(invoke_without_command=True)
def models(context: Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_models(as_json)


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """Show each model's engine, state and abilities."""
    found = statuses.list_models()
    if as_json:
        print_json({"models": [status.model_dump() for status in found]})
        return
    for status in found:
        _show(status)


@app.command()
def add(
    source: Annotated[str, Argument(help="A Hugging Face id, a folder, or a model's id at an endpoint.")] = "",
    name: Annotated[str | None, Option(help="What to call it.")] = None,
    engine: Annotated[str | None, Option(help="embedded or vllm. Default: vllm, if it and a GPU are here.")] = None,
    replicas: Annotated[int, Option(help="How many copies to run.")] = 1,
    quantisation: Annotated[
        str | None, Option("--quantisation", "--quantization", help="int8: reads faster, answers worse.")
    ] = None,
    adapter: Annotated[str | None, Option(help="A LoRA adapter's folder.")] = None,
    url: Annotated[
        list[str] | None, Option(help="A vLLM server or other OpenAI-compatible endpoint. Repeat it for replicas.")
    ] = None,
    preset: Annotated[str | None, Option(help=f"One of {', '.join(PROVIDERS)}.")] = None,
    key_variable: Annotated[str | None, Option(help="The environment variable that holds the key.")] = None,
    as_json: Json = False,
) -> None:
    """Add a model. With an endpoint and no id, this takes its only model or names those on offer."""
    first, *others = url or [""]
    model = catalogue.add_model(
        source,
        name=name,
        url=first or None,
        replica_urls=others,
        preset=preset,
        key_variable=key_variable,
        engine=engine,
        replicas=replicas,
        quantisation=quantisation,
        adapter=adapter,
    )
    reply(as_json, {"model": model.model_dump()}, f"Added {model.name}.")


@app.command()
def keep(
    name: str,
    run: Annotated[str, Option(help="A method's run that trained an adapter.")],
    file: Annotated[str | None, Option(help="Which of its adapters. Default: adapter.zip.")] = None,
    trial: Trial = 0,
    as_json: Json = False,
) -> None:
    """Add a model that answers with an adapter that was trained here."""
    model = saving.save_adapter(name, run, trial=trial, file=file)
    reply(as_json, {"model": model.model_dump()}, f"Added {model.name}.")


@app.command("best-of")
def best_of(
    name: str,
    model: Annotated[str, Option("--model", "-m", help="The listed model that writes the answers.")],
    scorer: Annotated[str, Option(help="The saved scorer that picks one.")],
    candidates: Annotated[int, Option("--candidates", "-n")] = 4,
    as_json: Json = False,
) -> None:
    """Add a model that writes several answers, and gives the one that a scorer ranks first."""
    added = saving.save_best_of(name, model, scorer, candidates)
    reply(as_json, {"model": added.model_dump()}, f"Added {added.name}.")


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Take an added model off the list. Its results stay."""
    catalogue.remove_model(name)
    reply(as_json, {"removed": name}, f"Removed {name}.")


@app.command()
def start(name: str, as_json: Json = False) -> None:
    """Start a model's engine, and wait until it is ready. It stops again when it has been idle."""
    engines.start(model := catalogue.resolve(name))
    _await_and_show(model, as_json)


@app.command()
def restart(name: str, as_json: Json = False) -> None:
    """Stop a model's engine, start it again, and wait until it is ready."""
    engines.restart(model := catalogue.resolve(name))
    _await_and_show(model, as_json)


@app.command()
def stop(name: str, as_json: Json = False) -> None:
    """Stop a model's engine, and free its memory."""
    engines.stop(model := catalogue.resolve(name))
    reply(as_json, {"model": statuses.status_of(model).model_dump()}, f"Stopped {name}.")


@app.command()
def logs(name: str, as_json: Json = False) -> None:
    """Show the end of each replica's log."""
    texts = engines.logs(catalogue.resolve(name))
    if as_json:
        print_json({"logs": texts})
        return
    for number, text in enumerate(texts, start=1):
        say(f"Replica {number}", bold=True)
        say(text or "Nothing has been logged.")


def _await_and_show(model: Model, as_json: bool) -> None:
    print_progress = progress_printer()
    engines.wait_until_ready(model, lambda state: print_progress(engines.preparation(model.name, state)))
    status = statuses.status_of(model)
    print_json({"model": status.model_dump()}) if as_json else _show(status)


def _show(status: statuses.ModelStatus) -> None:
    say(status.name, bold=True)
    say(f"  {status.engine}: {status.source}" + (f" at {status.url}" if status.url else ""))
    say(f"  Can {', '.join(status.abilities)}. {status.state.capitalize()}. {status.detail}")
    for note in status.notes:
        say(f"  {note}")
