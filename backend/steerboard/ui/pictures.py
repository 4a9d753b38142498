"""Small images in rows, enlarged without blurring."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st
from numpy.typing import NDArray
from PIL import Image

from steerboard.kinds.method.result import MethodResult
from steerboard.ui.text import literal

DRAWN_SIDE, SHOWN_SIDE = 256, 100


def stored_arrays(result: MethodResult, position: int, name: str) -> dict[str, NDArray[Any]]:
    """The arrays in one of a trial's .npz files."""
    return dict(np.load(io.BytesIO(result.download(position, name)), allow_pickle=False))


def show_row(images: Mapping[str, NDArray[Any]]) -> None:
    """`images` maps captions to arrays of height, width and colour, with values from 0 to 1."""
    with st.container(horizontal=True, gap="xsmall", width="content"):
        for caption, pixels in images.items():
            image = Image.fromarray((255 * pixels.clip(0, 1)).round().astype(np.uint8))
            enlarged = image.resize((DRAWN_SIDE, DRAWN_SIDE), Image.Resampling.NEAREST)
            st.image(enlarged, literal(caption), width=SHOWN_SIDE, output_format="PNG", alt=caption)
