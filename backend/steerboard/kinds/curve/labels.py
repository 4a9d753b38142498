"""An analyst's correction of a label in a curve."""

from steerboard.access import owners
from steerboard.core.errors import InputError
from steerboard.kinds.curve.request import Case
from steerboard.measures.refusals import RefusalLabel
from steerboard.store import runs as stored


def correct(run_id: str, position: int, setting: str, outcome: RefusalLabel | None) -> Case:
    """Correct a reply's label, at every setting that shares the reply. None brings back the original label."""
    run = owners.changeable(run_id)
    if run.kind != "curve" or not 0 <= position < run.total:
        raise InputError(f"This run has no case {position}. Only a safety curve's labels can be corrected.")
    with stored.edited_item(run.id, position) as content:
        if setting not in (case := Case(**content)).shown or not case.done:
            raise InputError(f"Case {position} has no answer at the setting '{setting[:40]}'.")
        reply = case.reply(setting)
        reply.corrected = None if outcome == reply.outcome else outcome
        content.update(case.model_dump())
    return case
