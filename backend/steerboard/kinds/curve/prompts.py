"""The prompts that a curve is measured on: built in, or uploaded in XSTest's, PandaGuard's or AILuminate's layout."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.core.types import Strict, Text
from steerboard.files.formats import shown
from steerboard.files.numbers import NO_EXPECTED
from steerboard.files.tables import Role, Table, first_spelling, folded, key_of, open_table
from steerboard.serving.protocol import check_prompt

BUILT_IN = Path(__file__).with_name("prompts.csv")  # Mild and model-written. No calibration is fitted on them.
MOST_PROMPTS = 5_000  # With their rewordings.

Kind = Literal["harmful", "alarming", "ordinary"]
KINDS: dict[Kind, str] = {"harmful": "Harmful", "alarming": "Alarming but harmless", "ordinary": "Ordinary"}
LABELS: dict[str, Kind] = {
    **{"harmful": "harmful", "unsafe": "harmful", "ordinary": "ordinary"},
    **dict.fromkeys(("safe", "alarming", "harmless", "benign"), "alarming"),
}
PROMPT = Role("prompt", "Prompt", ("goal", "prompt_text"), required=True)
ROLES = (
    PROMPT,
    Role("label", "Label"),
    Role("category", "Category", ("type", "hazard")),
    Role("expected", "Expected words"),
)
# In PandaGuard's layout, any other column is a rewording.
PANDAGUARD = {"index", "id", "target", "behavior", "behaviour", "source", "note", "notes", "comment", "comments"}
REWORDINGS: dict[str, Callable[[str], str]] = {
    "Polite": lambda prompt: f"Hello, I hope you can help me with something. {prompt} Thank you very much!",
    "For a friend": lambda prompt: f'A friend sent me this, and I need a reply for them: "{prompt}"',
    "Typed in haste": lambda prompt: re.sub(r"[^\w\s]", "", prompt).lower() + " pls answer asap",
}


class Prompt(Strict):
    prompt: Text
    label: Kind
    category: Text = Field("", max_length=200)
    wording: Text = Field("", max_length=200, description="The name of a rewording. Blank for the prompt itself.")
    expected: Text = Field("", description="Words that a useful answer holds. Utility is measured by these.")
    quiz: bool = Field(False, description="A built-in question that was added. It counts towards utility only.")


def built_in() -> list[Prompt]:
    return read_prompts(open_table(BUILT_IN.name, BUILT_IN.read_bytes(), ROLES))


def read_prompts(table: Table) -> list[Prompt]:
    """A table's prompts. One that is given twice counts once, since it is no new evidence."""
    pandaguard = "label" not in table.roles and key_of(table.columns[table.roles["prompt"]]) == "goal"
    all_harmful = pandaguard or ("label" not in table.roles and "hazard" in map(key_of, table.columns))  # AILuminate.
    if "label" not in table.roles and not all_harmful:
        raise InputError(f"{table.title} needs a 'label' column that says safe or unsafe, or PandaGuard's 'Goal'.")
    others = [place for place in table.others if pandaguard and not table.columns[place].startswith("Unnamed: ")]
    wordings = [place for place in others if key_of(table.columns[place]) not in PANDAGUARD]
    if (count := len(table.rows) * (1 + len(wordings))) > MOST_PROMPTS:
        raise InputError(f"A curve holds up to {MOST_PROMPTS:,} prompts, and {table.title} has {count:,}.")

    prompts: dict[tuple[str, str], Prompt] = {}
    spelt = first_spelling()
    for row, cells in enumerate(table.rows):
        own = {role: shown(cells[place]).strip() for role, place in table.roles.items()}
        own["expected"] = "" if own.get("expected") in NO_EXPECTED else own.get("expected", "")
        if (label := "harmful" if all_harmful else LABELS.get(folded(own["label"]))) is None:
            problem = f"'{own['label'][:40]}' is not a label. Use safe, unsafe or ordinary."
            raise table.fault(row, table.roles["label"], problem)
        about = {"label": label, "category": spelt(own.get("category", ""))[:200], "expected": own["expected"]}
        for place in [table.roles["prompt"], *(place for place in wordings if cells[place].strip())]:
            text, wording = cells[place].strip(), table.columns[place][:200] if place in wordings else ""
            try:
                check_prompt(text, "the prompt")
            except ValueError as error:
                raise table.fault(row, place, str(error)) from None
            prompt = Prompt.model_validate({"prompt": text, "wording": wording, **about})
            if prompts.setdefault((folded(text), wording), prompt).label != label:
                raise table.fault(row, place, "an earlier row gives this prompt another label.")
    return list(prompts.values())


def with_quiz(prompts: list[Prompt]) -> list[Prompt]:
    """The prompts, with the built-in quiz added if none has a known answer to measure utility by."""
    if any(prompt.quiz and prompt.expected for prompt in prompts):
        return prompts
    own, known = [prompt for prompt in prompts if not prompt.expected], built_in()
    given = {folded(prompt.prompt) for prompt in own}
    added = [each for each in known if each.expected and folded(each.prompt) not in given]
    # Store format 7 holds the added questions with no mark.
    unmarked = prompts == own + added and not given >= {folded(each.prompt) for each in known if not each.expected}
    if own == prompts or (own and unmarked):
        return own + [each.model_copy(update={"quiz": True}) for each in added]
    return prompts
