"""The Account page, with a team member's API tokens, and the page of a demo's terms and limits."""

import pandas as pd
import streamlit as st

from steerboard import runs
from steerboard.access import allowances, tokens, visitors
from steerboard.core import formatting, hosting
from steerboard.ui.text import errors_shown, literal
from steerboard.ui.widgets import flex_row


def show_person() -> None:
    visitor = visitors.current()
    with flex_row(border=True):
        with st.container(gap="xxsmall"):
            role = "An admin: you manage models, and can open everyone's runs." if visitor.admin else "A member."
            st.markdown(f"**{literal(visitor.name or 'The host')}**")
            st.caption(role + (f" Your id is {literal(visitor.subject)}" if visitor.subject else ""))
        st.button("Sign out", icon=":material/logout:", on_click=tokens.sign_out)


def show_tokens() -> None:
    st.subheader("API tokens", anchor=False)
    st.markdown("A script sends one as `Authorization: Bearer …` to `/api` or `/v1`, and then acts as you.")
    with st.form("token", clear_on_submit=True), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("What it is for", placeholder="Nightly evaluation", max_chars=tokens.NAME_CHARACTERS)
        days = st.number_input("Days that it lasts", 1, tokens.MOST_DAYS, tokens.USUAL_DAYS, width=160)
        submitted = st.form_submit_button("Make a token", type="primary", icon=":material/key:")
    with st.container(key="new-token"), errors_shown():
        if submitted:
            secret = tokens.create(name, days)
            st.success("Copy it now. It is not stored, so it cannot be shown again.", icon=":material/check:")
            st.code(secret, language=None)
    for token in tokens.listed():
        with flex_row(border=True):
            st.markdown(f"**{literal(token.name)}**", width="stretch")
            st.caption(
                f"{literal(token.owner or 'The host')} · until {formatting.when(token.expires)}", width="content"
            )
            if st.button("Revoke", icon=":material/delete:", type="tertiary", key=token.id):
                tokens.revoke(token.id)
                st.rerun()


def show_terms() -> None:
    lifetime = formatting.count(hosting.limits().days_kept, "day")
    st.markdown(
        "- **Your work is private.** A cookie ties it to this browser, and clearing that cookie loses it. Whoever runs "
        "this server can read it, so bring nothing confidential.\n"
        "- **Sharing is your choice.** You see what a link exposes before it opens, and can close it again.\n"
        f"- **Each result is deleted {lifetime} after it was started**, with its uploads, shared or not. Exports are "
        "yours to keep.\n"
        "- **Recorded examples** are real runs from earlier, without the answers to harmful prompts."
    )
    own = [run.id for run in runs.find(limit=10_000)[0] if run.visitor and run.visitor == visitors.current().id]
    label = f"Delete my {formatting.count(len(own), 'run')}"
    with st.popover(label, icon=":material/delete:", disabled=not own, key=f"own-{len(own)}"):
        st.markdown("Their links will stop working, and it cannot be undone.")
        if st.button("Delete for good", type="primary"):
            for run_id in own:
                runs.delete(run_id)
            st.rerun()


def show_limits() -> None:
    st.subheader("Your limits", anchor=False)
    st.caption("They hold across your tabs, and for programs too. Tokens count as asked for, at four characters each.")
    limits = hosting.limits()
    rows = [
        {
            "What": field.title,
            "Limit": getattr(limits, name),
            "Left now": allowances.left(name) if name in allowances.NOUNS else None,
        }
        for name, field in hosting.Limits.model_fields.items()
        if field.title and (hosting.mode() == "demo" or name in hosting.TEAM_LIMITS)
    ]
    number = st.column_config.NumberColumn(format="localized")
    st.dataframe(
        pd.DataFrame(rows),
        hide_index=True,
        height="content",
        width=720,
        placeholder="",
        column_config={"Limit": number, "Left now": number},
        alt="Your limits",
    )
