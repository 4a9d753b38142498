"""The Calibrate page's result: the false alarms on known human texts, and the saved calibrations."""

import pandas as pd
import streamlit as st

from steerboard.access import visitors
from steerboard.core.formatting import count, when
from steerboard.detect.thresholds import FEWEST_TEXTS
from steerboard.kinds.detect import calibrations, summary
from steerboard.kinds.detect.result import Detection
from steerboard.measures.intervals import Rate
from steerboard.ui.kinds.detect import show_basis, show_documents
from steerboard.ui.text import errors_shown, literal
from steerboard.ui.widgets import flex_row


def show_false_alarms(result: Detection) -> None:
    rates, chosen = calibrations.false_alarms(result), result.request.false_alarm_rate
    if not rates:
        st.subheader("Results are arriving" if result.live else "No human text could be scored", anchor=False)
    else:
        found = rates[chosen]
        st.subheader(f"{found.count:,} of {count(found.total, 'human text')} flagged", anchor=False)
        measured, saving = st.columns([3, 2], border=True)
        with measured:
            st.markdown(_judgement(found, chosen))
            _show_rates(rates)
        with saving:
            _offer_to_save(result, found.total)
    st.subheader("The texts", anchor=False)
    show_documents(result)
    if rates:
        show_basis(result)


def show_saved() -> None:
    if saved := calibrations.listed():
        st.subheader("Saved calibrations", anchor=False)
    for each in saved:
        with flex_row(border=True):
            st.markdown(f"**{literal(each.name)}**", width="stretch")
            st.caption(f"{each.texts:,} texts · {when(each.created)}", width="content")
            if not visitors.current().admin:
                continue
            with st.popover("Delete", icon=":material/delete:", type="tertiary", key=f"deleting-{each.created}"):
                st.caption("Results that used it stay as they are.")
                if st.button("Delete for good", type="primary", key=f"delete-{each.created}"):
                    with errors_shown():
                        calibrations.remove(each.name)
                        st.rerun()


def _judgement(found: Rate, chosen: float) -> str:
    (low, high), target = found.interval, f"the {summary.rate(chosen)} that you chose"
    measured = f"The false-alarm rate on them is **{found.value:.1%}** (95% interval {low:.1%} to {high:.1%})."
    if low > chosen:
        return f"{measured} That is more than {target}, so this kind needs a calibration."
    if high <= chosen:
        return f"{measured} That is within {target}."
    return f"{measured} These texts are too few to say whether it is above or below {target}."


def _show_rates(rates: dict[float, Rate]) -> None:
    table = pd.DataFrame(
        {
            "Rate chosen": summary.rate(rate),
            "Texts flagged": f"{found.count:,} of {found.total:,}",
            "Rate measured": f"{found.value:.1%}",
            "95% interval": "{:.1%} to {:.1%}".format(*found.interval),
        }
        for rate, found in rates.items()
    )
    st.dataframe(table, hide_index=True, alt="The false alarms at each rate that can be chosen")


def _offer_to_save(result: Detection, texts: int) -> None:
    st.markdown("**Save a calibration for this kind of text**")
    if names := [each.name for each in calibrations.listed() if each.run == result.run]:
        st.success(f"Saved as {literal(names[0])}. Choose it on either Detect page.", icon=":material/check:")
    elif visitors.current().limited:
        st.caption("A demo saves none, since every visitor would see it. On a server of your own, it is one click.")
    elif result.status != "finished" or texts < FEWEST_TEXTS:
        st.caption(f"That takes a finished run with {FEWEST_TEXTS} scored texts or more. This one has {texts:,}.")
        return
    else:
        with st.form("saving", border=False):
            name = st.text_input("Name", placeholder="Year 9 essays", max_chars=calibrations.NAME_CHARACTERS)
            if st.form_submit_button("Save calibration", type="primary", icon=":material/save:"):
                with errors_shown(), st.spinner("Saving…"):
                    calibrations.save(name, result)
                    st.rerun()
    st.caption(
        "It corrects the shares and the threshold for how these people write. "
        + summary.promise(texts, result.request.false_alarm_rate)
    )
