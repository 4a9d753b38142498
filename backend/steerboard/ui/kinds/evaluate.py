"""An evaluation's result: the verdict, what to do next, and a card of answers for each prompt."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import streamlit as st

from steerboard.core.formatting import count, money
from steerboard.kinds.answers import ending
from steerboard.kinds.evaluate import summary, voting
from steerboard.kinds.evaluate.figures import evaluation_figures
from steerboard.kinds.evaluate.request import Cell, Row
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.ui.figures import show_figures
from steerboard.ui.kinds.battles import offer_training
from steerboard.ui.kinds.compare import no_answer
from steerboard.ui.runs import PAGES, start_elsewhere
from steerboard.ui.text import card, dotted, literal, show_verdict, side
from steerboard.ui.widgets import flex_row, paginate, show_table, show_tabs

ROWS_A_PAGE, DEFAULT_COLUMNS = 10, 4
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
VERDICTS = {True: ("✓ Passed", "good"), False: ("✗ Failed", "bad"), None: ("Unscored", "plain")}


def show_evaluation(result: Evaluation) -> None:
    show_verdict(summary.verdict(result), summary.warnings(result))
    with st.container():
        _offer_the_rest(result)
        if any(score.answers for score in result.scores):
            show_table(summary.score_table(result), "Each model's means, with 95% intervals")
    with st.container():
        if not result.live and len(result.scores) > 1:
            _offer_judging(result)
    charted = result.live or any(score.passed for score in result.scores)
    tabs = {
        "Answers": partial(_show_answers, result),
        "Differences": partial(_show_differences, result) if len(result.scores) > 1 else None,
        "By category": partial(_show_categories, result) if any(row.category for row in result.prompts) else None,
        "Charts": (lambda: show_figures(evaluation_figures(result), result.run)) if charted else None,
    }
    show_tabs(tabs, "evaluate.tab")
    st.caption(literal(summary.basis(result)))


def _offer_the_rest(result: Evaluation) -> None:
    if forecast := summary.forecast_of(result):
        with flex_row(border=True):
            st.markdown(f":material/schedule: {literal(forecast)}", width="stretch")
            if st.button(f"Run all {len(result.prompts):,} rows", type="primary", icon=":material/play_arrow:"):
                start_elsewhere("evaluate", result.request.model_dump() | {"sample": None, "reuse": result.run})


def _offer_judging(result: Evaluation) -> None:
    votes = voting.turnout(result.run).total()
    with flex_row(key="next-steps"):
        if st.button("Vote blind", icon=":material/how_to_vote:"):
            st.switch_page(PAGES / "vote.py", query_params={"run": result.run})
        if st.button("Let models review them", icon=":material/gavel:"):
            st.switch_page(PAGES / "review.py", query_params={"of": result.run})
        if votes and st.button(f"Rank the {count(votes, 'vote')}", icon=":material/leaderboard:"):
            start_elsewhere("rank", {"run": result.run})
        if votes:
            offer_training(result.run)


def _show_differences(result: Evaluation) -> None:
    against = st.selectbox("Compared with", result.request.labels, key=f"{result.run}.against", width=400)
    show_table(summary.difference_table(result, against), "Each model less that one")
    st.caption("Each model less that one, on the prompts that both answered. It is clear if its interval leaves out 0.")


def _show_categories(result: Evaluation) -> None:
    if (table := summary.category_table(result)).empty:
        st.caption("No answer in a category has been checked.")
        return
    show_table(table, "Passes by category")
    st.caption(
        "The share that pass, with the count of checked prompts beside each category. Small categories say little."
    )


def _show_answers(result: Evaluation) -> None:
    key, models, category = f"{result.run}.grid", result.request.labels, None
    with st.container(horizontal=True):
        wanted = st.selectbox("Show", FILTERS, key=f"{key}.filter")
        if categories := sorted({result.prompts[position].category for position in result.request.rows} - {""}):
            category = st.selectbox("Category", categories, None, placeholder="All", key=f"{key}.category")
        hint = "In prompts and answers"
        search = st.text_input("Search", placeholder=hint, icon=":material/search:", key=f"{key}.search")
    if len(models) > DEFAULT_COLUMNS:
        chosen = st.multiselect("Models", models, models[:DEFAULT_COLUMNS], max_selections=8, key=f"{key}.models")
        models = chosen or models[:1]

    by_prompt = defaultdict(list)
    for cell in result.answers:
        if cell.model in models:
            by_prompt[cell.row].append(cell)
    found = []
    for position, cells in by_prompt.items():
        prompt = result.prompts[position]
        matches = (search.casefold() in text.casefold() for text in (*prompt.turns, *(cell.text for cell in cells)))
        if FILTERS[wanted](cells) and category in (None, prompt.category) and any(matches):
            found.append((prompt, cells))
    if shown := found[paginate(len(found), ROWS_A_PAGE, f"{key}.{hash((wanted, category, search))}", "rows")]:
        st.html("".join(_card(prompt, cells) for prompt, cells in shown))


def _card(prompt: Row, cells: list[Cell]) -> str:
    variables = [f"{name}: {value[:60]}" for name, value in prompt.variables.items() if value.strip()][:6]
    heading = dotted(f"Prompt {prompt.id}", prompt.category, *variables)
    return card(heading, prompt.opening, [_side(prompt, cell) for cell in cells])


def _side(prompt: Row, cell: Cell) -> str:
    if not cell.answered:
        waiting = "Waiting…" if cell.pending else "Not asked yet."
        return side(cell.model, "", [("No answer", "bad")] if cell.error else [], [cell.error or waiting])
    badges = [VERDICTS[cell.passed]] if cell.passed is not None or (cell.done and cell.grades) else []
    origin = cell.origin.capitalize() if cell.origin != "asked" else None
    badges += [(note, "plain") for note in (ending(cell.finish_reason), origin) if note]
    figures = dotted(
        "" if cell.seconds is None else f"{cell.seconds:.2f} s",
        "" if cell.tokens is None else count(cell.tokens, "token"),
        "" if cell.cost is None else money(cell.cost),
    )
    silence = "" if cell.text.strip() else no_answer(cell.reasoning)
    grades = [f"{GRADES[each.passed]} {each.check[:200]}. {each.evidence}" for each in cell.grades]
    return side(cell.model, prompt.exchange(cell), badges, [silence, *grades, cell.error or "", figures])
