"""CIFAR-10 as the zip that an analyst would upload."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from steerboard.core import settings
from steerboard.files.writing import png_of, zip_of


@contextmanager
def cifar_zip(trained: int, tested: int, forgotten: int = 0) -> Iterator[str]:
    """Its path."""
    images, files = np.load(settings.data_folder() / "cifar10_subset" / "cifar10_subset.npz"), {}
    for split, count in (("train", trained), ("test", tested)):
        labels = images["class_names"][images[f"y_{split}"]]
        for number, pixels in enumerate(images[f"x_{split}"][:count]):
            folder = "forget" if split == "train" and number < forgotten else split
            files[f"{folder}/{labels[number]}/{number}.png"] = png_of(pixels)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch) / "cifar.zip").write_bytes(zip_of(files))
        yield str(path)
