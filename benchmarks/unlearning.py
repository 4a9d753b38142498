"""The `standard` preset on 10,000 images of CIFAR-10: `python -m benchmarks.unlearning`."""

import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.machine import scratch_home
from benchmarks.trials import measure
from steerboard import settings

TRAINED, FORGOTTEN = 5_000, 500


def write_zip(path: Path) -> None:
    images = np.load(settings.data_folder() / "cifar10_subset" / "cifar10_subset.npz")
    with zipfile.ZipFile(path, "w") as archive:
        for split in ("train", "test"):
            labels = images["class_names"][images[f"y_{split}"]]
            for number, pixels in enumerate(images[f"x_{split}"][:TRAINED]):
                Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
                folder = "forget" if split == "train" and number < FORGOTTEN else split
                archive.writestr(f"{folder}/{labels[number]}/{number}.png", content.getvalue())


def main() -> None:
    with scratch_home(), tempfile.TemporaryDirectory() as folder:
        write_zip(path := Path(folder) / "cifar.zip")
        measure("unlearning", {"data": str(path)}, ["classifiers"], seeds=3)
        measure("unlearning", {"data": str(path)}, ["classifiers"], alpha=1)


if __name__ == "__main__":
    main()
