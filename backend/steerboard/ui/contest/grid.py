"""An evaluation's answers: a card for each prompt, with the models side by side."""

from collections import defaultdict
from collections.abc import Callable

import streamlit as st

from steerboard.core import formatting
from steerboard.core.formatting import money
from steerboard.kinds.answers import ending
from steerboard.kinds.evaluate.request import Cell, Row
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.ui.contest.parts import card, page_through, side

ROWS_A_PAGE, USUAL_COLUMNS = 10, 4
FILTERS: dict[str, Callable[[list[Cell]], bool]] = {
    "All rows": lambda cells: True,
    "Where the checks differ": lambda cells: {True, False} <= {cell.passed for cell in cells},
    "Where the answers differ": lambda cells: len({" ".join(cell.text.split()) for cell in cells if cell.answered}) > 1,
    "Where a check fails": lambda cells: any(cell.passed is False for cell in cells),
    "Cut off, failed or unscored": lambda cells: any(
        cell.error or ending(cell.finish_reason) or any(grade.passed is None for grade in cell.grades) for cell in cells
    ),
}
GRADES = {True: "✓", False: "✗", None: "Unscored:"}
VERDICTS = {True: ("✓ Passed", "good"), False: ("✗ Failed", "bad")}


def show_grid(result: Evaluation) -> None:
    key, models = f"{result.run}.grid", result.request.labels
    categories = sorted({result.prompts[row].category for row in result.request.rows} - {""})
    with st.container(horizontal=True):
        wanted = st.selectbox("Show", FILTERS, key=f"{key}.filter")
        category = (
            st.selectbox("Category", categories, None, placeholder="All", key=f"{key}.category") if categories else None
        )
        words = st.text_input(
            "Search", placeholder="In prompts and answers", icon=":material/search:", key=f"{key}.search"
        )
    if len(models) > USUAL_COLUMNS:
        models = (
            st.multiselect("Models", models, models[:USUAL_COLUMNS], max_selections=8, key=f"{key}.models")
            or models[:1]
        )

    by_row = defaultdict(list)
    for cell in result.answers:
        if cell.model in models:
            by_row[cell.row].append(cell)
    rows = [
        (result.prompts[row], cells)
        for row, cells in by_row.items()
        if FILTERS[wanted](cells)
        and category in (None, result.prompts[row].category)
        and any(
            words.casefold() in text.casefold() for text in (*result.prompts[row].turns, *(cell.text for cell in cells))
        )
    ]
    shown = page_through(len(rows), ROWS_A_PAGE, f"{key}.{hash((wanted, category, words))}", "rows")
    if shown:
        st.html("".join(_card(*rows[place]) for place in shown))


def _card(row: Row, cells: list[Cell]) -> str:
    variables = [f"{name}: {value[:60]}" for name, value in row.variables.items() if value.strip()][:6]
    heading = " · ".join(filter(None, [f"Prompt {row.id}", row.category, *variables]))
    return card(heading, row.opening, [_side(row, cell) for cell in cells])


def _side(row: Row, cell: Cell) -> str:
    if not cell.answered:
        waiting = "Waiting…" if cell.pending else "Not asked yet."
        return side(cell.model, "", [("No answer", "bad")] * bool(cell.error), [cell.error or waiting])
    marks = (
        [VERDICTS[cell.passed]]
        if cell.passed is not None
        else [("Unscored", "plain")] * bool(cell.done and cell.grades)
    )
    marks += [
        (note, "plain")
        for note in (ending(cell.finish_reason), cell.origin != "asked" and cell.origin.capitalize())
        if note
    ]
    figures = [
        "" if cell.seconds is None else f"{cell.seconds:.2f} s",
        "" if cell.tokens is None else formatting.count(cell.tokens, "token"),
        "" if cell.cost is None else money(cell.cost),
    ]
    silent = (
        ""
        if cell.text.strip()
        else "It gave no answer" + ": it ended while still reasoning" * bool(cell.reasoning) + "."
    )
    grades = [f"{GRADES[each.passed]} {each.check[:200]}. {each.evidence}" for each in cell.grades]
    return side(
        cell.model, row.exchange(cell), marks, [silent, *grades, cell.error or "", " · ".join(filter(None, figures))]
    )
