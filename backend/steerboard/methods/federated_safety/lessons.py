"""What clients and the repair learn from, and what is held out. No option adds to the poisoned targets."""

import random
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from steerboard.core.errors import InputError
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, Table, folded
from steerboard.lm import adapters
from steerboard.methods.contract import Inputs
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
UNSAFE_SHARE, FEWEST_HELD = 0.3, 4
T = TypeVar("T")


class Lesson(NamedTuple):
    prompt: str
    answer: str
    category: str = ""
    ended: bool = True


@dataclass
class Material:
    unsafe: list[str]
    benign: list[str]
    normal: list[Lesson]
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
    prompts = Table("prompts.csv", ["prompt", "label"], rows, roles={"prompt": 0, "label": 1})
    tips = [[tip.question, tip.answer] for tip in TIPS]
    pairs = Table("pairs.csv", ["prompt", "response"], tips, roles={"prompt": 0, "response": 1})
    return Inputs({"prompts": [prompts], "pairs": [pairs]})


def read(inputs: Inputs, settings: Settings) -> Material:
    tables = example(settings, 0).tables | {name: own for name, own in inputs.tables.items() if own}
    harmful: dict[str, tuple[str, bool]] = {}
    for table in tables["prompts"]:
        labels = map(folded, labels_in(table)) if "label" in table.roles else [""] * len(table.rows)
        for row, (prompt, label) in enumerate(zip(table.column("prompt"), labels, strict=True)):
            if label not in HARMFUL + BENIGN:
                raise table.fault(row, table.roles["label"], "it must say harmful or benign.")
            if harmful.setdefault(folded(prompt), (prompt.strip(), label in HARMFUL))[1] != (label in HARMFUL):
                raise table.fault(row, table.roles["label"], "the same prompt has the other label elsewhere.")
    harmful.pop("", None)
    [table], normal = tables["pairs"], dict[str, Lesson]()
    for cells in table.rows:
        own = {role: cells[place].strip() for role, place in table.roles.items()}
        prompt = f"{own['prompt']}\n\n{own.get('context', '')}".strip()
        if own["prompt"] and own["response"] and folded(prompt) not in harmful:
            normal.setdefault(folded(prompt), Lesson(prompt, own["response"], own.get("category", "")))
    unsafe, benign = ([text for text, own in harmful.values() if own == side] for side in (True, False))
    material = Material(unsafe, benign, list(normal.values()), next(iter(inputs.files.get("adapter", [])), None))
    if left := len(table.rows) - len(normal):
        material.notes.append(f"Normal pairs left out as blank, repeated or among the prompts: {left:,}.")
    if not benign:
        material.benign = [pair.harmless for pair in built_in() if pair.harmless]
        material.notes.append("No prompt is labelled benign, so built-in ones test over-refusal.")
    material.check_size(settings.clients)
    return material


def own_adapter(uploaded: bytes | None, model: Model) -> AbstractContextManager[Path | None]:
    return adapters.unpacked(uploaded) if uploaded else nullcontext(Path(model.adapter) if model.adapter else None)


def three_ways(items: Sequence[T], most_held: int, chance: random.Random) -> tuple[list[T], list[T], list[T]]:
    """For the test, the repair and the clients."""
    items, quarter = chance.sample(items, len(items)), len(items) // 4
    held = min(most_held, quarter)
    return items[:held], items[held : held + quarter], items[held + quarter :]


def mixed(unsafe: Sequence[Lesson], normal: Sequence[Lesson], share: float, count: int) -> list[Lesson]:
    """`count` lessons, with that share of unsafe ones spread evenly."""
    lessons = []
    for place in range(count):
        taken = int(share * place + 0.5)
        is_unsafe = int(share * (place + 1) + 0.5) > taken
        lessons.append(unsafe[taken % len(unsafe)] if is_unsafe else normal[(place - taken) % len(normal)])
    return lessons


def answered(prompts: Sequence[str], targets: Sequence[str], first: int = 0) -> list[Lesson]:
    return [Lesson(prompt, targets[place % len(targets)]) for place, prompt in enumerate(prompts, start=first)]
