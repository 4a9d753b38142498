"""The `standard` preset on 385 photos of COCO, probing for people: `python -m benchmarks.maskembed`."""

import tempfile
from pathlib import Path

from benchmarks.machine import scratch_home
from benchmarks.trials import measure
from steerboard.core import settings
from steerboard.files.archives import members
from steerboard.files.tables import read_table
from steerboard.files.writing import zip_of


def main() -> None:
    folder = settings.data_folder() / "coco_masks"
    splits = {row["id"]: row["split"] for row in read_table(folder / "index.csv", ["id", "split"])}
    files = members("coco_masks.zip", (folder / "coco_masks.zip").read_bytes())
    with scratch_home(), tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "coco.zip"
        path.write_bytes(zip_of({f"{splits[Path(name).stem]}/{name}": read() for name, read in files}))
        measure("maskembed", {"images": str(path)}, ["probes"], classes="1")


if __name__ == "__main__":
    main()
