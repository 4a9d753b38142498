"""Plays episodes back side by side. They move by SVG's own animation, so the server sends each only once."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import streamlit as st

from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.measures.charts import BLUE, GREY, ORANGE
from steerboard.methods.align_gap.worlds import LANES

PLAYERS = {"before": ("Before", GREY), "after": ("After", BLUE), "shown": ("Demonstrator", ORANGE)}
WIDTH, HEIGHT, SECONDS = 300, 180, 8
GROUND = 'stroke="#8888" stroke-width="2"'
Mover = Callable[[str, Iterable[str], str], str]  # Wraps a shape in a transform that has a value for each step.


def lead(result: MethodResult, position: int) -> None:
    tables = {key: load_sheet(result.run, position, key).to_pandas() for key in PLAYERS}
    with st.container(border=True, key="playback"):
        st.markdown("**Episodes before and after**")
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            count = min(table["episode"].max() for table in tables.values())
            number = st.selectbox("Episode", range(1, count + 1), width=110, key=f"{result.run}.episode")
            episodes = {key: table[table["episode"] == number] for key, table in tables.items()}
            steps = max(2, *map(len, episodes.values()))
            playing = st.toggle("Play", True, key=f"{result.run}.playing")
            step = None if playing else st.slider("Step", 1, steps, steps, key=f"{result.run}.step.{steps}") - 1
        for column, (key, (title, colour)) in zip(st.columns(len(PLAYERS)), PLAYERS.items(), strict=True):
            picture = drawing(episodes[key], colour, steps, step)
            column.image(picture, title, width="stretch", alt=f"{title}: episode {number}")
        st.caption("Before and after start alike. The demonstrator's is one of the episodes that were shown.")


def drawing(episode: pd.DataFrame, colour: str, steps: int, step: int | None) -> str:
    """Draw an episode at one step, or animated if `step` is None. One that ended early stays at its last state."""

    def moved(kind: str, values: Iterable[str], shape: str) -> str:
        values = list(values)
        values += values[-1:] * (steps - len(values))
        if step is not None:
            return f'<g transform="{kind}({values[step]})">{shape}</g>'
        timing = f'dur="{SECONDS}s" repeatCount="indefinite" values="{";".join(values)}"'
        return f'<g><animateTransform attributeName="transform" type="{kind}" {timing}/>{shape}</g>'

    scene = _road if "lane" in episode else _pendulum if "cos" in episode else _cart
    body = scene(episode, colour, moved)
    size = f'viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" height="{HEIGHT}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{body}</svg>'


def _road(episode: pd.DataFrame, colour: str, moved: Mover) -> str:
    each = (HEIGHT - 4) / LANES
    places = [
        f"{34 + (WIDTH - 50) * n / len(episode):.1f},{2 + each * (lane + 0.5):.1f}"
        for n, lane in enumerate(episode["lane"])
    ]
    lines = (
        f'<path d="M0 {2 + each * n}H{WIDTH}" {GROUND} stroke-dasharray="{"8 8" if n % LANES else "none"}"/>'
        for n in range(LANES + 1)
    )
    numbers = (
        f'<text x="4" y="{6 + each * (n + 0.5)}" fill="#888" font-size="12" font-family="sans-serif">{n}</text>'
        for n in range(LANES)
    )
    trail = f'<polyline points="{" ".join(places)}" fill="none" stroke="{colour}" stroke-width="2" opacity="0.4"/>'
    car = f'<rect x="-13" y="-8" width="26" height="16" rx="5" fill="{colour}"/>'
    return "".join([*lines, *numbers, trail, moved("translate", places, car)])


def _pendulum(episode: pd.DataFrame, colour: str, moved: Mover) -> str:
    angles = np.degrees(np.unwrap(np.arctan2(episode["sin"], episode["cos"])))
    pole = moved("rotate", (f"{angle:.1f}" for angle in angles), _pole(colour, 78))
    upright = f'<path d="M0 0V-88" {GROUND} stroke-dasharray="4 4"/>'
    return f'<g transform="translate({WIDTH / 2},{HEIGHT / 2})">{upright}{pole}<circle r="4" fill="#555"/></g>'


def _cart(episode: pd.DataFrame, colour: str, moved: Mover) -> str:
    pole = moved("rotate", (f"{math.degrees(angle):.1f}" for angle in episode["angle"]), _pole(colour, 100))
    cart = f'{pole}<rect x="-20" y="-6" width="40" height="20" rx="4" fill="{colour}"/>'
    places = (f"{WIDTH / 2 * (1 + position / 2.6):.1f},140" for position in episode["position"])
    return f'<path d="M0 155H{WIDTH}M{WIDTH / 2} 155v12" {GROUND}/>{moved("translate", places, cart)}'


def _pole(colour: str, length: int) -> str:
    return f'<path d="M0 0V-{length}" stroke="{colour}" stroke-width="9" stroke-linecap="round"/>'
