"""The Leaderboard page's form and result. Clicking any figure opens the battles behind it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.core.errors import InputError
from steerboard.kinds.rank import example, figures
from steerboard.kinds.rank.drilldown import OUTCOMES, votes_now
from steerboard.kinds.rank.request import MOST_FILES, Board, RankRequest
from steerboard.kinds.rank.result import Ranking
from steerboard.kinds.rank.summary import basis, ratings_by_category, standing_table, style_effects, verdict
from steerboard.measures.figures import COSTS
from steerboard.methods.contract import Input
from steerboard.ui import uploads
from steerboard.ui.figures import OnPick, show_figure, show_figures
from steerboard.ui.kinds.battles import browse, offer_training
from steerboard.ui.runs import pick_run, start_elsewhere
from steerboard.ui.text import literal, show_verdict
from steerboard.ui.widgets import flex_row, kept, set_fields, show_table, show_tabs
from steerboard.votes.battles import battle_sheets
from steerboard.votes.roles import ROLES

EXAMPLE, FILES, RUN = "Example", "My files", "Votes cast here"
VOTES = Input(
    "votes",
    "Votes",
    "A table with model_a, model_b and winner, or a file from FastChat, evalica, Open WebUI, MT-Bench, AlpacaEval or "
    "LLM Comparator. Add one with question_id, model and answer to read the battles, and for style control.",
    ROLES,
    most=MOST_FILES,
    reader=battle_sheets,
)
STYLE_CONTROL = "Rate the models as if their answers had the same length and layout."
HINT = "Click a figure to read the battles behind it."


def fill_form(request: RankRequest) -> None:
    source = RUN if request.run else EXAMPLE if request.source in ("", example.SOURCE) else FILES
    set_fields("rank", {"source": source, "origin": request.run})


def votes() -> dict[str, Any]:
    chosen = st.segmented_control("Votes", [EXAMPLE, FILES, RUN], required=True, **kept("rank.source"))
    with st.container():
        if chosen == FILES:
            return {"files": uploads.ask_for("rank", VOTES)}
        if chosen == EXAMPLE:
            st.caption("Simulated votes on six simulated models. The voters like long answers, so try style control.")
            return {}
        if (run := pick_run("An evaluation or a peer review", ["evaluate", "review"], "rank.origin")) is None:
            st.caption("There is none yet. Start on the Evaluate page.")
        return {"run": run and run.run}


def complete(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the form's fields, or raise if the chosen source of votes is empty."""
    if not all(fields.values()):
        raise InputError("Add a file of votes." if "files" in fields else "There is no evaluation to take votes from.")
    return fields


def show_leaderboard(result: Ranking) -> None:
    state, key = st.session_state, f"{result.run}.category"
    category: str | None = state.get(key)
    board: Board = result.categories.get(category or "", result)
    headline = f"{category}: {verdict(board)}" if category else verdict(board)
    show_verdict(headline, dict.fromkeys([*result.warnings, *board.warnings]))
    with flex_row(gap="medium"):
        if result.categories:
            options, hint = result.categories, "All categories"
            st.selectbox("Category", options, None, placeholder=hint, key=key, width=240, label_visibility="collapsed")
        _offer_changes(result)
        if result.request.run or result.has_styles:
            offer_training(result.run)
    with st.container():
        if effects := style_effects(board):
            st.markdown(literal(effects))

    # Each opening changes the scope and so clears the selection, which lets the same figure be opened twice.
    scope = f"{result.run}.{state.get('rank.opened', 0)}"

    def open_battles(picked: dict[str, Any]) -> None:
        state["rank.picked"], state["rank.opened"] = {"category": category} | picked, state.get("rank.opened", 0) + 1

    tabs = {
        "Ratings": partial(_show_ratings, result, board, category, scope, open_battles),
        "Win matrix": partial(_show_matrix, result, board, category, scope, open_battles),
        "By category": partial(_show_categories, result, scope) if result.categories else None,
        "Speed and cost": partial(_show_costs, board, scope, open_battles),
        "Battles": partial(browse, result, category, f"{result.run}.battles", {}),
    }
    show_tabs(tabs, "rank.tab")
    st.caption(literal(basis(result, board)))
    if picked := state.pop("rank.picked", None):
        st.dialog("The battles behind it", width="large")(_show_picked)(result, picked, scope)


def _offer_changes(result: Ranking) -> None:
    """Each change starts a new leaderboard, which has its own link."""
    request = result.request
    settings = request.model_dump(exclude={"files", "source", "notes"})
    offered = {
        "style_control": (result.has_styles, "Style control", STYLE_CONTROL),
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


def _show_ratings(result: Ranking, board: Board, category: str | None, scope: str, open_battles: OnPick) -> None:
    def picked(row: int, column: str) -> dict[str, Any]:
        outcome = column if column in OUTCOMES else None
        return {"category": category, "model": board.models[row].model, "outcome": outcome}

    charts, table_first = figures.ratings(board), len(board.models) > figures.IN_MATRIX
    show_figures([] if table_first else charts, scope, open_battles)
    _pickable_table(result, standing_table(board), "The leaderboard", f"{scope}.{category}.table", picked)
    st.caption(HINT)
    show_figures(charts if table_first else [], scope, open_battles)


def _show_matrix(result: Ranking, board: Board, category: str | None, scope: str, open_battles: OnPick) -> None:
    names = [each.model for each in board.models]
    if len(names) > figures.IN_MATRIX:
        key = f"{result.run}.{category}.matrix"
        chosen = st.multiselect("Models", names, names[: figures.IN_MATRIX], max_selections=30, key=key)
        names = [name for name in names if name in chosen]
    if len(names) > 1:
        show_figure(figures.win_matrix(result, category, names), scope, open_battles)
        st.caption(HINT)


def _show_categories(result: Ranking, scope: str) -> None:
    table = ratings_by_category(result)

    def picked(row: int, column: str) -> dict[str, Any]:
        return {"model": result.models[row].model, "category": [None, *result.categories][list(table).index(column)]}

    _pickable_table(result, table, "Ranks and ratings by category", f"{scope}.categories", picked)
    st.caption(f"Each category is ranked by itself, so compare down a column and not across. {HINT}")


def _show_costs(board: Board, scope: str, open_battles: OnPick) -> None:
    charts = figures.ratings_against_costs(board)
    show_figures(charts, scope, open_battles)
    if lacking := [noun for measure, (noun, _, _) in COSTS.items() if measure not in [each.key for each in charts]][:2]:
        st.caption(
            f"These votes do not give each answer's {' or '.join(lacking)}. Votes on an evaluation carry its speeds, "
            "and its costs if the models have prices. A file can hold seconds_a, seconds_b, cost_a and cost_b."
        )


def _pickable_table(
    result: Ranking, table: pd.DataFrame, alt: str, key: str, picked: Callable[[int, str], dict[str, Any]]
) -> None:
    """A picked cell's battles open beneath the table. A dialog would trap the keyboard, since Tab picks cells too."""
    columns = {"Rating": st.column_config.NumberColumn(format="%d")}
    show_table(table, alt, key=key, on_select="rerun", selection_mode="single-cell", column_config=columns)
    with st.container():
        for row, column in st.session_state[key]["selection"]["cells"]:
            with st.container(border=True, key="behind"):
                st.markdown("**The battles behind it**")
                _show_picked(result, pick := picked(row, column), f"{key}.{hash(str(pick))}")


def _show_picked(result: Ranking, picked: dict[str, Any], scope: str) -> None:
    if picked["category"]:
        st.caption(literal(f"In the category {picked['category']}."))
    browse(result, picked["category"], f"{scope}.behind", picked)
