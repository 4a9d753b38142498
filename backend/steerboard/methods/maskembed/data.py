"""The method's settings and data: its images, and the masks of those that have one."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.pictures import Pictures, pictures_in, table_or_pictures
from steerboard.files.tables import folded, open_table
from steerboard.files.writing import png_of, zip_of
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, Weights
from steerboard.methods.shapes import SHAPES, scene
from steerboard.training.classifiers.data import ROLES, Examples, read_examples

IMAGE_ROLES = tuple(role for role in ROLES if role.name != "label")
MASK_FOLDERS, MASK_ENDING = {"mask", "masks", "annotations", "segmentations"}, re.compile(r"[ _.-]mask$")
FEWEST_TRAINED, FEWEST_TESTED, MOST_VALUES, JPEG = 8, 4, 256, b"\xff\xd8"


class Settings(contract.Settings):
    network: Weights = Field(
        "google/vit-base-patch16-224", min_length=1, title="Hugging Face model", description="A ViT, DeiT or DINOv2."
    )
    images: int = Field(32, ge=8, le=10_000, title="Most training images")
    epochs: int = Field(4, ge=1, le=100)
    side: int = Field(96, ge=16, le=448, title="Pixels a side", description="Cut down to a whole number of patches.")
    classes: str = Field(
        "",
        max_length=200,
        pattern=r"^[0-9, ]*$",
        title="Mask values to probe",
        description="Such as 1, 3. With none, the commonest are taken.",
    )
    tested: int = Field(32, ge=4, le=500, title="Most test images", **RARE)
    blocks: int = Field(2, ge=1, le=48, title="Last blocks to tune", **RARE)
    mask_pairs: int = Field(1, ge=1, le=100, title="Ways to hide each image's patches", **RARE)
    batch: int = Field(4, ge=1, le=256, **RARE)
    rate: float = Field(3e-4, gt=0, le=0.1, title="Learning rate", **RARE)
    probe_seeds: int = Field(3, ge=1, le=10, title="Probes to average", **RARE)


@dataclass
class Data:
    examples: Examples
    masks: dict[int, str]  # The name of the mask's file, for each row that has one.

    @property
    def pictures(self) -> Pictures:
        return pictures_in(self.examples.table)

    def parts(self, settings: Settings, seed: int) -> tuple[list[int], list[int]]:
        """Choose the training rows and the test rows. Images that have a mask come first."""
        shuffle = np.random.default_rng(seed).permutation
        training, test = (
            sorted(shuffle(rows).tolist(), key=lambda row: row not in self.masks)
            for rows in (self.examples.training, self.examples.unseen)
        )
        return training[: settings.images], test[: settings.tested]

    def mask(self, row: int, side: int) -> NDArray[np.int64]:
        """Each pixel's class, cropped like its image. An RGB colour is read as the number 0xRRGGBB."""
        from PIL import Image, ImageOps

        name = self.masks[row]
        if (image := self.pictures.opened(name, side)) is None:
            raise InputError(f"The mask {name} cannot be read.")
        image = ImageOps.fit(image, (side, side), Image.Resampling.NEAREST)
        if self.pictures.contents[name].startswith(JPEG):  # JPEG's artefacts would make a class of every grey.
            return (np.asarray(image.convert("L")) > 127).astype(np.int64)
        if (values := np.asarray(image, np.int64)).ndim == 3:
            colours = np.asarray(image.convert("RGB"), np.int64)
            values = np.where(np.ptp(colours, axis=2) == 0, colours[..., 0], colours @ [2**16, 2**8, 1])
        if len(np.unique(values)) > MOST_VALUES:
            raise InputError(f"The mask {name} has over {MOST_VALUES} colours. Give each class one flat colour.")
        return values


def example(settings: Settings, seed: int) -> Inputs:
    rng, files, trained = np.random.default_rng(seed), dict[str, bytes](), min(settings.images, 1_000)
    for number in range(trained + settings.tested):
        split = "train" if number < trained else "test"
        image, mask = scene([(number + more) % len(SHAPES) for more in (0, 1 + number // 4 % 3)], 112, rng)
        files |= {f"{split}/images/{number}.png": png_of(image), f"{split}/masks/{number}.png": png_of(mask)}
    return Inputs({"images": [open_table("scenes.zip", zip_of(files), IMAGE_ROLES, reader=table_or_pictures)]})


def read(inputs: Inputs, settings: Settings) -> Data:
    pictures = pictures_in(*inputs.tables["images"])
    if not (rows := [row for row, cells in enumerate(pictures.rows) if not _is_mask(cells[0])]):
        raise InputError(f"{pictures.title} holds only masks. Add their images.")
    examples = read_examples(pictures.part(rows), labels_needed=False)
    examples.require(FEWEST_TRAINED, FEWEST_TESTED, "images")
    return Data(examples, _paired(examples, [name for name in pictures.contents if _is_mask(name)]))


def _is_mask(path: str) -> bool:
    place = PurePosixPath(folded(path))
    return not MASK_FOLDERS.isdisjoint(place.parent.parts) or bool(MASK_ENDING.search(place.stem))


def _paired(examples: Examples, masks: list[str]) -> dict[int, str]:
    """Match masks to images by file name. Where names repeat, the image that shares most folders with the mask wins."""
    named: dict[str, list[tuple[int, set[str]]]] = {}
    for row, cells in enumerate(examples.table.rows):
        place = PurePosixPath(folded(cells[0]))
        named.setdefault(place.stem, []).append((row, set(place.parent.parts)))
    pictures, paired, unpaired = pictures_in(examples.table), dict[int, str](), []
    for mask in masks:
        place = PurePosixPath(folded(mask))
        images = named.get(MASK_ENDING.sub("", place.stem), [])
        best = Counter({row: len(folders & set(place.parent.parts)) for row, folders in images}).most_common(2)
        is_sure = len(best) == 1 or (len(best) == 2 and best[0][1] > best[1][1])
        if is_sure and best[0][0] not in paired and pictures.opened(mask, 8):
            paired[best[0][0]] = mask
        else:
            unpaired.append(mask)
    if unpaired:
        listed = f"{len(unpaired):,} ({', '.join(unpaired[:6])})"
        examples.notes.append(f"Masks left out as unreadable, or as not matching one image by name: {listed}.")
    return paired
