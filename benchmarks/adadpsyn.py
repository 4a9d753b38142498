"""The `standard` preset on four of TREC's labels: `python -m benchmarks.adadpsyn`."""

import tempfile
from pathlib import Path

from benchmarks.machine import scratch_home
from benchmarks.trials import measure
from steerboard.core import settings
from steerboard.files.tables import read_table
from steerboard.files.writing import csv_of

LABELS, DESCRIPTION = "Number, Person, Description, Entity", "Questions by the type of their answer"


def main() -> None:
    rows = read_table(settings.data_folder() / "trec" / "trec.jsonl.gz", ["split", "text", "label"])
    with scratch_home(), tempfile.TemporaryDirectory() as folder:
        files = {"private": f"{folder}/train.csv", "test": f"{folder}/test.csv"}
        for path in map(Path, files.values()):
            own = ([row["text"], row["label"]] for row in rows if row["split"] == path.stem)
            path.write_bytes(csv_of(["text", "label"], own))
        measure(
            "adadpsyn",
            files,
            ["arms", "sets"],
            comparison=True,
            delta=1 / 5_452,
            labels=LABELS,
            description=DESCRIPTION,
        )


if __name__ == "__main__":
    main()
