"""Built-in image corruptions, at CIFAR10-C's strengths for 32 pixels (Hendrycks and Dietterich, 2019)."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from steerboard.methods.aea.data import Corruption

Pixels = NDArray[np.floating]
STRENGTHS: dict[Corruption, tuple[float, ...]] = {
    "Gaussian noise": (0.04, 0.06, 0.08, 0.09, 0.10),
    "shot noise": (500, 250, 100, 75, 50),
    "salt and pepper": (0.01, 0.02, 0.03, 0.05, 0.07),
    "low contrast": (0.75, 0.5, 0.4, 0.3, 0.15),
    "pixelation": (0.95, 0.9, 0.85, 0.75, 0.65),
    "blur": (0.4, 0.6, 0.7, 0.8, 1),
}


def corrupted(image: Pixels, corruption: Corruption, severity: int, rng: np.random.Generator) -> Pixels:
    """Corrupt one image. It is channels-first, with values from 0 to 1."""
    strength = STRENGTHS[corruption][severity - 1]
    match corruption:
        case "Gaussian noise":
            image = image + rng.normal(0, strength, image.shape)
        case "shot noise":
            image = rng.poisson(strength * image) / strength
        case "salt and pepper":
            image = np.where(rng.random(image.shape) < strength, rng.integers(2, size=image.shape), image)
        case "low contrast":
            image = strength * image + (1 - strength) * image.mean((1, 2), keepdims=True)
        case "pixelation":
            image = np.stack([_pixelated(colour, strength) for colour in image])
        case "blur":
            image = gaussian_filter(image, strength, mode="nearest", axes=(1, 2))
    return image.clip(0, 1).astype(np.float32)


def _pixelated(colour: Pixels, share: float) -> Pixels:
    coarse = Image.fromarray(colour).resize((int(len(colour) * share),) * 2, Image.Resampling.BOX)
    return np.asarray(coarse.resize((len(colour),) * 2, Image.Resampling.BOX))
