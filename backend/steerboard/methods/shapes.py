"""Generated images of shapes, which are the built-in example of the methods that read images."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from steerboard.files.pictures import table_or_pictures
from steerboard.files.tables import Role, open_table
from steerboard.files.writing import png_of, zip_of
from steerboard.methods.contract import Inputs

SHAPES = ("disc", "square", "triangle", "cross")
Pixels = NDArray[np.uint8]


def scene(shapes: Sequence[int], side: int, rng: np.random.Generator) -> tuple[Pixels, Pixels]:
    """Draw an image and its mask, which holds each pixel's shape number from 1. More shapes are drawn smaller."""
    places = np.stack(np.meshgrid(*[np.linspace(-1, 1, side)] * 2), -1)
    image = rng.uniform(0.2, 0.45, 3) + places @ rng.normal(0, 0.05, (2, 3))
    mask, size = np.zeros((side, side), np.uint8), 0.65 / len(shapes) ** 0.5
    for shape in shapes:
        radius, angle = size * rng.uniform(0.7, 1), rng.uniform(-0.3, 0.3)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        x, y = np.moveaxis((places - rng.uniform(radius - 1, 1 - radius, 2)) @ turn / radius, -1, 0)
        inside = (
            np.hypot(x, y) < 1,
            np.maximum(abs(x), abs(y)) < 0.85,
            (y < 0.8) & (1.8 * abs(x) < y + 1),
            (np.minimum(abs(x), abs(y)) < 0.35) & (np.maximum(abs(x), abs(y)) < 1),
        )[shape]
        image[inside], mask[inside] = rng.uniform(0.45, 0.95, 3), shape + 1
    return (255 * (image + rng.normal(0, 0.02, image.shape)).clip(0, 1)).round().astype(np.uint8), mask


def example(trained: int, tested: int, seed: int, roles: Sequence[Role]) -> Inputs:
    """A zip of images of one shape each, with a folder for each split and class, as a user's upload would have."""
    rng, files = np.random.default_rng(seed), {}
    for number in range(trained + tested):
        shape, split = number % len(SHAPES), "train" if number < trained else "test"
        files[f"{split}/{SHAPES[shape]}/{number}.png"] = png_of(scene([shape], 32, rng)[0])
    return Inputs({"data": [open_table("shapes.zip", zip_of(files), roles, reader=table_or_pictures)]})
