"""A leaderboard, on which any figure opens the battles behind it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.kinds.rank import figures
from steerboard.kinds.rank.drilldown import OUTCOMES, votes_now
from steerboard.kinds.rank.request import Board
from steerboard.kinds.rank.result import Ranking
from steerboard.kinds.rank.rows import ratings_by_category, standing_table
from steerboard.kinds.rank.summary import basis, style_effects, verdict
from steerboard.measures.figures import COSTS, Figure
from steerboard.ui.contest.battles import browse
from steerboard.ui.contest.parts import lead, offer_training, show_table, tabbed
from steerboard.ui.figures import Picked, show_figure
from steerboard.ui.runs import start_elsewhere
from steerboard.ui.text import literal

HINT = "Click a figure to read the battles behind it."


def show_leaderboard(result: Ranking) -> None:
    state, key = st.session_state, f"{result.run}.category"
    category: str | None = state.get(key)
    board: Board = result.categories.get(category or "", result)
    lead(
        f"{category}: " * bool(category) + verdict(board),
        dict.fromkeys([*result.warnings, *board.warnings]),
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if result.categories:
            st.selectbox(
                "Category",
                result.categories,
                None,
                placeholder="All categories",
                key=key,
                width=240,
                label_visibility="collapsed",
            )
        _offer_changes(result)
        if result.request.run or result.has_styles:
            offer_training(result.run)
    with st.container():
        if effects := style_effects(board):
            st.markdown(literal(effects))

    # A new owner forgets what was picked, so that the same figure can be opened twice.
    owner = f"{result.run}.{state.get('rank.opened', 0)}"

    def open_battles(picked: dict[str, Any]) -> None:
        state["rank.picked"], state["rank.opened"] = {"category": category} | picked, state.get("rank.opened", 0) + 1

    costs = figures.ratings_against_costs(board)
    tabs = {
        "Ratings": partial(_show_ratings, result, board, category, owner, open_battles),
        "Win matrix": partial(_show_matrix, result, board, category, owner, open_battles),
        "By category": partial(_show_categories, result, owner) if result.categories else None,
        "Speed and cost": partial(_show_costs, costs, owner, open_battles),
        "Battles": partial(browse, result, category, f"{result.run}.battles", {}),
    }
    tabbed(tabs, "rank.tab")
    st.caption(literal(basis(result, board)))
    if picked := state.pop("rank.picked", None):
        st.dialog("The battles behind it", width="large")(_show_picked)(result, picked, owner)


def _offer_changes(result: Ranking) -> None:
    """Each makes a leaderboard with a link of its own."""
    request = result.request
    settings = request.model_dump(exclude={"files", "source", "notes"})
    offered = {
        "style_control": (
            result.has_styles,
            "Style control",
            "Rate the models as if their answers had the same length and layout.",
        ),
        "self_votes": (result.has_self_votes, "Count self-votes", "Those in which the judge wrote one of the answers."),
        "merge_case": (result.namesakes, "Those names are one model", "The names that differ only in letter case."),
    }
    for field, (applies, label, about) in offered.items():
        if applies or settings[field]:
            wanted = st.toggle(label, settings[field], help=about, key=f"{result.run}.{field}")
            if wanted != settings[field]:
                start_elsewhere("rank", settings | {field: wanted, "run": result.run})
    if (now := votes_now(result)) == 0:
        st.caption("Every vote behind this leaderboard has since been withdrawn.")
    elif now and st.button(f"Update: the votes have changed, and are now {now:,}", icon=":material/refresh:"):
        start_elsewhere("rank", settings)


def _show_ratings(result: Ranking, board: Board, category: str | None, owner: str, open_battles: Picked) -> None:
    def picked(row: int, column: str) -> dict[str, Any]:
        return {
            "category": category,
            "model": board.models[row].model,
            "outcome": column if column in OUTCOMES else None,
        }

    charts = figures.ratings(board)
    for figure in charts if len(board.models) <= figures.IN_MATRIX else []:
        show_figure(figure, owner, open_battles)
    _pickable_table(result, standing_table(board), "The leaderboard", f"{owner}.{category}.table", picked)
    st.caption(HINT)
    for figure in charts if len(board.models) > figures.IN_MATRIX else []:
        show_figure(figure, owner, open_battles)


def _show_matrix(result: Ranking, board: Board, category: str | None, owner: str, open_battles: Picked) -> None:
    names = [each.model for each in board.models]
    if len(names) > figures.IN_MATRIX:
        chosen = st.multiselect(
            "Models", names, names[: figures.IN_MATRIX], max_selections=30, key=f"{result.run}.{category}.matrix"
        )
        names = [name for name in names if name in chosen]
    if len(names) > 1:
        show_figure(figures.win_matrix(result, category, names), owner, open_battles)
        st.caption(HINT)


def _show_categories(result: Ranking, owner: str) -> None:
    table = ratings_by_category(result)

    def picked(row: int, column: str) -> dict[str, Any]:
        return {"model": result.models[row].model, "category": [None, *result.categories][list(table).index(column)]}

    _pickable_table(result, table, "Ranks and ratings by category", f"{owner}.categories", picked)
    st.caption(f"Each category is ranked by itself, so compare down a column and not across. {HINT}")


def _show_costs(charts: list[Figure], owner: str, open_battles: Picked) -> None:
    for figure in charts:
        show_figure(figure, owner, open_battles)
    if lacking := [noun for measure, (noun, _, _) in COSTS.items() if measure not in [each.key for each in charts]][:2]:
        st.caption(
            f"These votes do not give each answer's {' or '.join(lacking)}. Votes on an evaluation carry its speeds, "
            "and its costs if the models have prices. A file can hold seconds_a, seconds_b, cost_a and cost_b."
        )


def _pickable_table(
    result: Ranking, table: pd.DataFrame, alt: str, key: str, picked: Callable[[int, str], dict[str, Any]]
) -> None:
    """Its battles open beneath it. The Tab key picks cells too, so a dialog would bar a keyboard's way."""
    show_table(
        table,
        alt,
        key=key,
        on_select="rerun",
        selection_mode="single-cell",
        column_config={"Rating": st.column_config.NumberColumn(format="%d")},
    )
    with st.container():
        for row, column in st.session_state[key]["selection"]["cells"]:
            with st.container(border=True, key="behind"):
                st.markdown("**The battles behind it**")
                _show_picked(result, pick := picked(row, column), f"{key}.{hash(str(pick))}")


def _show_picked(result: Ranking, picked: dict[str, Any], owner: str) -> None:
    if picked["category"]:
        st.caption(literal(f"In the category {picked['category']}."))
    browse(result, picked["category"], f"{owner}.behind", picked)
