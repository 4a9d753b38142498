"""The real runs that a demo's pages open on. Each page's is a zip in the package, which `steerboard record` writes."""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED

from steerboard import runs
from steerboard.core.errors import InputError, SteerboardError, StoreError
from steerboard.files.archives import members
from steerboard.files.writing import zip_of
from steerboard.kinds.registry import AnyKind, all_kinds, kind_named
from steerboard.store import artifacts, queue, traces
from steerboard.store import runs as stored

FOLDER = Path(__file__).parents[1] / "recordings"
RUN, FILES = "run.json", "files/"
COLUMNS = {"kind", "title", "request", "models", "version", "created", "updated"}


def pages() -> dict[str, AnyKind]:
    return {page: kind for kind in all_kinds() for page in kind.pages}


def record(page: str) -> Path:
    """Run a page's example here, and keep it in place of the last."""
    if page not in pages():
        raise InputError(f"There is no page '{page[:80]}' to record. There are: {', '.join(pages())}.")
    result = runs.follow(runs.start(pages()[page].name, pages()[page].example(page)))
    if result.status != "finished" or result.done < result.total:
        raise SteerboardError(f"The example of {page} did not finish, so it was not recorded. {result.error or ''}")
    try:
        (path := FOLDER / f"{page}.zip").write_bytes(packed(result.run))
    except OSError as error:
        raise StoreError(f"The folder {FOLDER} cannot be written to: {error.strerror}.") from error
    id_for.cache_clear()
    return path


def packed(run_id: str) -> bytes:
    """A run as a recording. Its steps are left out, since they hold answers and serve only to resume it."""
    run = stored.load(run_id)
    files = {FILES + name: file for name, file in kind_named(run.kind).record(run).items()}
    points = [block._asdict() | {"pairs": base64.b64encode(block.pairs).decode()} for block in traces.blocks(run.id)]
    content = {"columns": run.model_dump(include=COLUMNS), "items": run.items, "points": points}
    return zip_of({RUN: json.dumps(content).encode()} | files, ZIP_DEFLATED)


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
        points = [traces.PointBlock(**each | {"pairs": base64.b64decode(each["pairs"])}) for each in run["points"]]
        queue.create(run_id, run["columns"] | {"visibility": "recorded"}, run["items"], [], points)


@cache
def id_for(page: str) -> str | None:
    """The run id of a page's recording, which is the same on every server. None if the page has no recording."""
    path = FOLDER / f"{page}.zip"
    return hashlib.sha256(path.read_bytes()).hexdigest()[:20] if path.is_file() else None
