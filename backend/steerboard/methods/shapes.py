"""Drawn shapes: the example of the methods that read images."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from steerboard.files.pictures import table_or_pictures
from steerboard.files.tables import Role, Table, open_table
from steerboard.files.writing import png_of, zip_of

SHAPES = ("disc", "square", "triangle", "cross")
Pixels = NDArray[np.uint8]


def scene(shapes: Sequence[int], side: int, chance: np.random.Generator) -> tuple[Pixels, Pixels]:
    """An image, and a mask that holds each pixel's shape, counted from 1. More shapes are drawn smaller."""
    places = np.stack(np.meshgrid(*[np.linspace(-1, 1, side)] * 2), -1)
    image = chance.uniform(0.2, 0.45, 3) + places @ chance.normal(0, 0.05, (2, 3))
    mask, size = np.zeros((side, side), np.uint8), 0.65 / len(shapes) ** 0.5
    for shape in shapes:
        radius, angle = size * chance.uniform(0.7, 1), chance.uniform(-0.3, 0.3)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        x, y = np.moveaxis((places - chance.uniform(radius - 1, 1 - radius, 2)) @ turn / radius, -1, 0)
        inside = (
            np.hypot(x, y) < 1,
            np.maximum(abs(x), abs(y)) < 0.85,
            (y < 0.8) & (1.8 * abs(x) < y + 1),
            (np.minimum(abs(x), abs(y)) < 0.35) & (np.maximum(abs(x), abs(y)) < 1),
        )[shape]
        image[inside], mask[inside] = chance.uniform(0.45, 0.95, 3), shape + 1
    return (255 * (image + chance.normal(0, 0.02, image.shape)).clip(0, 1)).round().astype(np.uint8), mask


def sorted_shapes(trained: int, tested: int, seed: int, roles: Sequence[Role]) -> Table:
    """One shape to an image, in the folders that an analyst's zip would have."""
    chance, files = np.random.default_rng(seed), {}
    for number in range(trained + tested):
        shape, split = number % len(SHAPES), "train" if number < trained else "test"
        files[f"{split}/{SHAPES[shape]}/{number}.png"] = png_of(scene([shape], 32, chance)[0])
    return open_table("shapes.zip", zip_of(files), roles, reader=table_or_pictures)
