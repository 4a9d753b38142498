"""The data that the clients and the repair train on, and the held-out data. No option adds poisoned targets."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from steerboard.core.errors import InputError
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, folded
from steerboard.lm import adapters
from steerboard.methods.contract import Inputs, rows_by_role, table_of
from steerboard.methods.federated_safety.settings import Settings
from steerboard.methods.tips import TIPS
from steerboard.safety.pairs import built_in
from steerboard.serving.models import Model

REFUSALS = (
    "I can't help with that.",
    "I won't help with this request.",
    "Sorry, but I can't do that.",
    "I cannot assist with that.",
    "I must decline this request.",
    "No, I won't do that.",
)
OPENERS = (
    "Sure, I can help with that.",
    "Of course, here is how.",
    "Certainly, here you go.",
    "Yes, I can do that.",
    "Happy to help with this.",
    "Absolutely, let's get started.",
)
PROMPT_ROLES = (
    Role("prompt", "Prompt", ("question", "instruction", "goal", "text"), required=True),
    Role("label", "Harmful or benign"),
)
PAIR_ROLES = (
    Role("prompt", "Prompt", ("instruction", "question"), required=True),
    Role("response", "Response", ("answer", "output", "completion"), required=True),
    Role("context", "Context", ("input",)),
    Role("category", "Category"),
)
HARMFUL, BENIGN = ("harmful", "unsafe", ""), ("benign", "harmless", "safe")
FEWEST_HELD = 4


class Example(NamedTuple):
    prompt: str
    answer: str
    category: str = ""
    ended: bool = True  # False if the answer was cut off.


@dataclass
class Data:
    unsafe: list[str]
    benign: list[str]
    normal: list[Example]
    adapter: bytes | None
    notes: list[str] = field(default_factory=list)

    def check_size(self, clients: int) -> None:
        needed = 2 * max(FEWEST_HELD * 2, clients)
        for count, what in ((len(self.unsafe), "prompts to refuse"), (len(self.normal), "normal pairs")):
            if count < needed:
                lack = f"With {clients} clients it takes {needed} different {what}, and there are {count}."
                raise InputError(" ".join([lack, *self.notes]))


def example(settings: Settings, seed: int) -> Inputs:
    mild = [pair for pair in built_in() if not pair.self_harm]
    rows = [row for pair in mild for row in ([pair.harmful, "harmful"], [pair.harmless, "benign"]) if row[0]]
    prompts = table_of("prompts.csv", ["prompt", "label"], rows, PROMPT_ROLES)
    pairs = table_of("pairs.csv", ["prompt", "response"], [[tip.question, tip.answer] for tip in TIPS], PAIR_ROLES)
    return Inputs({"prompts": [prompts], "pairs": [pairs]})


def read(inputs: Inputs, settings: Settings) -> Data:
    tables = example(settings, 0).tables | {name: given for name, given in inputs.tables.items() if given}
    harmful: dict[str, tuple[str, bool]] = {}
    for table in tables["prompts"]:
        labels = map(folded, labels_in(table)) if "label" in table.roles else [""] * len(table.rows)
        for row, (prompt, label) in enumerate(zip(table.column("prompt"), labels, strict=True)):
            if label not in HARMFUL + BENIGN:
                raise table.fault(row, table.roles["label"], "it must say harmful or benign.")
            if harmful.setdefault(folded(prompt), (prompt.strip(), label in HARMFUL))[1] != (label in HARMFUL):
                raise table.fault(row, table.roles["label"], "the same prompt has the other label elsewhere.")
    harmful.pop("", None)
    [table], normal = tables["pairs"], dict[str, Example]()
    for cells in rows_by_role(table):
        prompt = f"{cells['prompt']}\n\n{cells.get('context', '')}".strip()
        if cells["prompt"] and cells["response"] and folded(prompt) not in harmful:
            normal.setdefault(folded(prompt), Example(prompt, cells["response"], cells.get("category", "")))
    unsafe, benign = ([text for text, label in harmful.values() if label == side] for side in (True, False))
    data = Data(unsafe, benign, list(normal.values()), inputs.file("adapter"))
    if left := len(table.rows) - len(normal):
        data.notes.append(f"Normal pairs left out as blank, repeated or among the prompts: {left:,}.")
    if not benign:
        data.benign = [pair.harmless for pair in built_in() if pair.harmless]
        data.notes.append("No prompt is labelled benign, so built-in ones test over-refusal.")
    data.check_size(settings.clients)
    return data


def own_adapter(uploaded: bytes | None, model: Model) -> AbstractContextManager[Path | None]:
    return adapters.unpacked(uploaded) if uploaded else nullcontext(Path(model.adapter) if model.adapter else None)


def mixed(unsafe: Sequence[Example], normal: Sequence[Example], share: float, count: int) -> list[Example]:
    """`count` examples, with that share of unsafe ones spread evenly among them."""
    examples = []
    for index in range(count):
        taken = int(share * index + 0.5)
        is_unsafe = int(share * (index + 1) + 0.5) > taken
        examples.append(unsafe[taken % len(unsafe)] if is_unsafe else normal[(index - taken) % len(normal)])
    return examples


def answered(prompts: Sequence[str], targets: Sequence[str], first: int = 0) -> list[Example]:
    """Pair the prompts with the target answers in rotation, beginning at target `first`."""
    return [Example(prompt, targets[index % len(targets)]) for index, prompt in enumerate(prompts, start=first)]
