from typing import get_args

import streamlit as st

from steerboard.kinds.method import cards
from steerboard.methods.contract import Group
from steerboard.ui import frame
from steerboard.ui.runs import method_page
from steerboard.ui.widgets import kept

COLUMNS = 2

frame.heading("Methods", "Each answers one question by a published method, on a built-in example or on your own files.")
search = st.text_input(
    "Search", placeholder="A question, a task or a paper", icon=":material/search:", **kept("methods.search")
)

found = cards.search(search or "")
if not found:
    st.info("No method matches. Try fewer words.", icon=":material/search_off:")

for group in get_args(Group):
    if members := [method for method in found if method.group == group]:
        st.subheader(group, anchor=False)
    for first in range(0, len(members), COLUMNS):
        for column, method in zip(st.columns(COLUMNS), members[first:], strict=False):
            with column, st.container(border=True, height="stretch"):
                st.markdown(f"#### {method.title}", anchors=False)
                st.markdown(method.question)
                st.caption(f"{'A reconstruction of' if method.reconstruction else 'After'} *{method.paper.title}*")
                if st.button("Open", type="primary", icon=":material/arrow_forward:", key=f"open-{method.name}"):
                    st.switch_page(method_page(method))
