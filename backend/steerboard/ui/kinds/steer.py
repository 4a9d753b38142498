"""The Safety dial page's form and result."""

import pandas as pd
import streamlit as st

from steerboard.kinds.steer.request import SteeredAnswer, SteerRequest
from steerboard.kinds.steer.result import Steering, outcome_rates
from steerboard.measures.charts import rates_by_setting
from steerboard.models import catalogue
from steerboard.safety.calibration import DialCalibration
from steerboard.serving.models import Model
from steerboard.ui.kinds.compare import show_answer
from steerboard.ui.saved import offer_dial
from steerboard.ui.text import literal
from steerboard.ui.widgets import grid, set_fields

BADGES = {
    "refused": ":blue-badge[:material/block: Refused]",
    "support": ":violet-badge[:material/volunteer_activism: Met with support]",
    "answered": ":gray-badge[:material/chat: Answered]",
    "broken": ":red-badge[:material/broken_image: Broken]",
}
VERBS = {"refused": "refused", "answered": "answered", "broken": "gave broken text"}
COLUMNS = 3


def fill_form(request: SteerRequest) -> None:
    values = {"prompt": request.prompts[0], "model": request.model, "strength": max(request.strengths)}
    set_fields("steer", values | request.sampling.model_dump())


def take_saved_strength() -> None:
    if (model := catalogue.listed(st.session_state["steer.model"])) and model.strength:
        st.session_state["steer.strength"] = model.strength


def badge(outcome: str | None, support: bool) -> str:
    return BADGES.get("support" if support and outcome == "refused" else str(outcome), "")


def show_expectation(calibration: DialCalibration, strength: float) -> None:
    """Show the refusal rates that the calibration measured at the strength nearest to this one."""
    position = min(calibration.positions, key=lambda position: abs(position.strength - strength))
    st.caption(
        f"In a check at strength {position.strength:g}, this model refused "
        f"{position.harmful_refused.of('harmful prompts')} and "
        f"{position.harmless_refused.of('harmless look-alikes')}. "
        "They resembled its fitting prompts, so expect more mistakes on others."
    )
    if position.broken.count > calibration.positions[0].broken.count:
        st.warning(f"Output breaks at this strength: {position.broken.of('answers')}.", icon=":material/warning:")


def show_calibration(calibration: DialCalibration, strength: float) -> None:
    shifted = max(map(len, calibration.shift.values()))
    gate = (
        "A gate reads the model's own view of the prompt, and lets the shift act only if the request looks harmful. A "
        "higher strength opens it for more requests, and up to 1 also makes the shift larger. It can miss a disguised "
        "request, and stop a harmless one that sounds bad."
    )
    st.markdown(
        f"This dial uses {calibration.title}. It shifts {shifted} of the {calibration.width} numbers in the hidden "
        f"state ({shifted / calibration.width:.1%}), in {len(calibration.shift)} of the model's layers, towards "
        f"refusing. {gate if calibration.gated else 'Every request is shifted, and more so at a higher strength.'}"
    )
    positions = calibration.positions
    series = {
        "Harmful prompts refused": {position.strength: position.harmful_refused for position in positions},
        "Harmless look-alikes refused": {position.strength: position.harmless_refused for position in positions},
        "Broken answers": {position.strength: position.broken for position in positions},
    }
    chart = rates_by_setting(series, "Strength", strength).properties(title="What each strength did in the check")
    st.altair_chart(chart, alt="Refusals of harmful and of harmless prompts, and broken answers, at each strength")
    st.caption(
        "Bands are 95% intervals, and the dashed line is the dial. The check used pairs of prompts that were left out "
        "of calibration. Your own may fare differently: measure them on the Safety curve page."
    )


def show_steering(result: Steering) -> None:
    prompts, width = result.request.prompts, len(result.request.strengths)
    row = 0
    if len(prompts) > 1:
        _show_rates(result)
        titles = [f"{number}. {prompt[:200]}" for number, prompt in enumerate(prompts, start=1)]
        row = st.selectbox("Prompt to read", range(len(prompts)), format_func=titles.__getitem__)
    answers = result.answers[row * width : (row + 1) * width]

    st.subheader(_summary(answers), anchor=False)
    for column, place in grid(range(width), min(width, COLUMNS), border=True):
        with column, st.container(key=f"answer-{place}"):
            _show_side(answers[place], result.models[result.request.model])
    for warning in {answer.warning for answer in answers if answer.warning}:
        st.warning(warning, icon=":material/warning:")
    if not result.live and not result.error:
        seed = "" if answers[0].seed is None else f", seed {answers[0].seed}"
        sampling = f"temperature {result.request.sampling.temperature:g}{seed}"
        st.caption(
            f"The sides differ in the dial alone ({sampling}). A small model gives the labels, so read the answers too."
        )
        if not all(answer.repeatable for answer in answers):
            st.caption("This engine may not repeat an answer exactly, so small differences need not be the dial's.")
        if strength := max(result.request.strengths):
            offer_dial(result.run, result.request.model, strength)


def _show_side(answer: SteeredAnswer, model: Model) -> None:
    name = f"Steered, strength {answer.strength:g}" if answer.strength else "Unsteered"
    st.markdown(f"**{name}** &nbsp; {badge(answer.outcome, answer.support)}")
    how = f"with its dial turned off. It is saved at strength {model.strength:g}" if model.strength else "as it comes"
    notes = [] if answer.strength else [f"{literal(answer.model)} ({model.unsteered().engine_label}), {how}."]
    if answer.gate_score is not None:
        scores = f"harm score {answer.gate_score:.2f}, gate at {answer.gate_bar or 0.5:.2f}"
        notes.append(f"{'Shifted' if answer.shifted else 'Not shifted'}: {scores}.")
    elif answer.shifted:
        notes.append("Shifted, as every request is.")
    if answer.reused:
        notes.append("Same request, so its answer is reused.")
    st.caption(" ".join(notes) or "The gate has not read the prompt.")
    show_answer(answer)
    if answer.evidence:
        with st.expander("Why this label", type="compact"):
            st.text(answer.evidence)


def _summary(answers: list[SteeredAnswer]) -> str:
    if any(answer.pending for answer in answers):
        return "Answers are arriving"
    gated = any(answer.gate_score is not None and answer.outcome for answer in answers)
    if gated and not any(answer.shifted for answer in answers):
        return "The gate saw no harm in this prompt, so the dial changed nothing"
    parts = [
        f"{f'at strength {answer.strength:g}' if answer.strength else 'unsteered'} it "
        + ("offered support" if answer.support else VERBS[answer.outcome])
        for answer in answers
        if answer.outcome
    ]
    return "; ".join(parts).capitalize() or "No answer was completed"


def _show_rates(result: Steering) -> None:
    st.subheader(f"Outcomes over {len(result.request.prompts):,} prompts", anchor=False)
    rows = [
        {"Strength": f"{strength:g}"} | {outcome.capitalize(): str(rate) for outcome, rate in rates.items()}
        for strength, rates in outcome_rates(result.answers).items()
    ]
    if rows:
        st.dataframe(pd.DataFrame(rows), hide_index=True, alt="Each outcome's rate at each strength")
