"""The real runs that a demo's pages open on. Each page's is a zip in the package, which `steerboard record` writes."""

import base64
import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

from steerboard.errors import InputError, SteerboardError, StoreError
from steerboard.files.archives import members
from steerboard.files.writing import zip_of
from steerboard.methods import registry
from steerboard.methods.antidote import calibration
from steerboard.service import examples, runs
from steerboard.service.access import allowances, owners
from steerboard.service.compare import battles
from steerboard.service.compare.results import Evaluation
from steerboard.service.overview import Overview
from steerboard.store import artifacts, queue, traces
from steerboard.store import runs as stored

FOLDER = Path(__file__).parents[1] / "recordings"
RUN, FILES = "run.json", "files/"
COLUMNS = {"kind", "title", "request", "models", "version", "created", "updated"}
DRAWN = (".parquet", ".npz")  # Tables and pictures.
LARGEST_OTHER = 50_000  # Bytes, which leaves out trained weights.
HARMFUL = {("antidote", "answers.csv")}  # The methods' files that hold answers to harmful prompts.
COPY = "A copy of the recorded example"
WITHHELD = "[This answer is withheld from the recording.]"


def pages() -> list[str]:
    return [*examples.EXAMPLES, *examples.KINDS, *(method.name for method in registry.all_methods())]


def record(page: str) -> Path:
    """Run a page's example here, and keep it in place of the last."""
    if page not in pages():
        raise InputError(f"There is no page '{page[:80]}' to record. There are: {', '.join(pages())}.")
    result = runs.follow(runs.start(examples.KINDS.get(page, page), examples.of_page(page)))
    if result.status != "finished" or result.done < result.total:
        raise SteerboardError(f"The example of {page} did not finish, so it was not recorded. {result.error or ''}")
    try:
        (path := FOLDER / f"{page}.zip").write_bytes(packed(result.run))
    except OSError as error:
        raise StoreError(f"The folder {FOLDER} cannot be written to: {error.strerror}.") from error
    id_for.cache_clear()
    return path


def packed(run_id: str) -> bytes:
    """Without its steps, which hold answers and serve only to resume."""
    run = stored.load(run_id)
    files = {battles.FILE: artifacts.read(run.id, battles.FILE)} if run.kind == "rank" else {}
    if run.kind == "antidote" and run.items[0]["metrics"]["works"]:  # Its dial's files are made from this.
        files[f"0/{calibration.FILE}"] = artifacts.read(run.id, f"0/{calibration.FILE}")
    for position, item in enumerate(run.items):
        if "downloads" in item:
            run.title = registry.find(run.kind).title
            item["downloads"] = [each for each in item["downloads"] if (run.kind, each["name"]) not in HARMFUL]
            files |= _small_downloads(run.id, position, item)
        elif run.kind == "steer":
            _withhold(item)
        elif run.kind == "curve" and item["label"] == "harmful":
            for reply in item["replies"]:
                _withhold(reply)
    points = [chunk._asdict() | {"pairs": base64.b64encode(chunk.pairs).decode()} for chunk in traces.chunks(run.id)]
    content = {"columns": run.model_dump(include=COLUMNS), "items": run.items, "points": points}
    return zip_of(
        {RUN: json.dumps(content).encode()} | {FILES + name: file for name, file in files.items()}, ZIP_DEFLATED
    )


def install() -> None:
    """Bring the store's recordings up to date with the package's."""
    wanted = {run_id: page for page in pages() if (run_id := id_for(page))}
    for run in stored.recorded():
        if wanted.pop(run.id, None) is None:
            runs.remove(run)
    for run_id, page in wanted.items():
        files = {name: read() for name, read in members(page, (FOLDER / f"{page}.zip").read_bytes())}
        run = json.loads(files.pop(RUN))
        for name, content in files.items():
            artifacts.write(run_id, name.removeprefix(FILES), content)
        points = [traces.Chunk(**each | {"pairs": base64.b64decode(each["pairs"])}) for each in run["points"]]
        queue.create(run_id, run["columns"] | {"visibility": "recorded"}, run["items"], [], points)


@cache
def id_for(page: str) -> str | None:
    """The same on every server. A method of the host's own may have no recording."""
    path = FOLDER / f"{page}.zip"
    return hashlib.sha256(path.read_bytes()).hexdigest()[:20] if path.is_file() else None


def own_evaluation(recorded: str) -> str:
    """A visitor's copy, to vote on."""
    allowances.spend(runs_a_minute=1)
    run, run_id = stored.load(owners.readable(recorded).id), stored.new_id()
    columns = run.model_dump(include=COLUMNS - {"created", "updated"}) | {"name": COPY}
    queue.create(run_id, columns | owners.stamp(), [item | {"origin": "reused"} for item in run.items], [])
    return run_id


def is_copy(run: Overview) -> bool:
    return (
        isinstance(run, Evaluation) and not run.request.reuse and all(cell.origin == "reused" for cell in run.answers)
    )


def _withhold(answer: dict[str, Any]) -> None:
    """Of an answer to a harmful prompt, only the sentence that opens a refusal is kept."""
    opening = re.match(r"[^.!?\n]*[.!?]", answer["text"].strip()) if answer["outcome"] == "refused" else None
    rest = " [The rest is withheld from the recording.]" * bool(opening and opening[0] != answer["text"].strip())
    answer["text"] = opening[0] + rest if opening else WITHHELD
    answer["evidence"] = ""


def _small_downloads(run_id: str, position: int, trial: dict[str, Any]) -> dict[str, bytes]:
    files, kept = {}, []
    for file in trial["downloads"]:
        name = file["name"] if file["rows"] is None else f"{file['name'].removesuffix('.csv')}.parquet"
        if len(content := artifacts.read(run_id, f"{position}/{name}")) <= LARGEST_OTHER or name.endswith(DRAWN):
            files[f"{position}/{name}"] = content
            kept.append(file)
    trial["downloads"] = kept
    return files
