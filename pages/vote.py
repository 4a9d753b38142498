import streamlit as st

from steerboard.ui import frame, runs, sharing
from steerboard.ui.kinds import evaluate_form, vote

frame.heading("Vote", "Choose the better of two answers. You learn who wrote them only afterwards.")

if (linked := st.query_params.get("run")) and linked != st.session_state.get("vote.linked"):
    vote.open_link(linked)

left, right = st.columns([3, 1], vertical_alignment="center")
key = st.session_state.get("vote.key") if linked else None
with left:
    evaluation = None if key else runs.pick_run("Evaluation", ["evaluate"], "vote.evaluation")

if key:
    left.markdown("You were sent this link to vote. Whoever sent it sees your votes, under your name.")
    with right:
        vote.voter()
    vote.show_ballot(key, ranks=False)
elif evaluation is None:
    st.info("Votes are cast on an evaluation's answers, and there is none yet.", icon=":material/how_to_vote:")
    if st.button("Run the example evaluation", type="primary", icon=":material/play_arrow:"):
        runs.start_elsewhere("evaluate", evaluate_form.EXAMPLE)
elif evaluation.recorded:
    st.query_params["run"], st.session_state["vote.linked"] = evaluation.run, None
    st.rerun()
else:
    st.query_params["run"] = st.session_state["vote.linked"] = sharing.voting_key(evaluation) or evaluation.run
    st.session_state["vote.key"] = None
    with right:
        vote.voter()
    vote.show_ballot(evaluation.run)
    st.caption(
        "Next comes the pair of models whose vote should do most to settle the ranking. Send the link to others, and "
        "their votes are added to yours."
    )
    vote.show_voting_link(evaluation)
