"""The method's settings and data: what the clients and the repair train on. No option adds poisoned targets."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

from pydantic import Field, model_validator

from steerboard.core.errors import InputError
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, folded
from steerboard.lm import adapters
from steerboard.lm.adapters import LARGEST_RANK
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, ModelName, rows_by_role, table_of
from steerboard.methods.tips import TIPS
from steerboard.safety.pairs import built_in
from steerboard.serving.models import MEDIUM, SMALL, Model
from steerboard.training.settings import check_trainable

Rule = Literal["FedAvg", "Median", "Trimmed mean", "Krum", "DnC", "FoolsGold", "Residual"]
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


class Settings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="A copy is trained. If it has an adapter, that is repaired.")
    writer: ModelName = Field(MEDIUM.name, title="Outside model", description="It writes the repair's data at level 2.")
    clients: int = Field(10, ge=1, le=100)
    poisoned_share: float = Field(0.3, ge=0, le=1, description="Of the clients, rounded to a whole number of them.")
    rule: Rule = Field("FedAvg", title="Aggregation rule", description="The repair follows this one.")
    sampled: int = Field(3, ge=1, le=30, title="Clients in a round")
    rounds: int = Field(5, ge=1, le=1_000)
    every_rule: bool = Field(False, title="Run every other rule too")
    local_steps: int = Field(3, ge=1, le=100, title="A client's updates in a round", **RARE)
    repair_steps: int = Field(10, ge=0, le=5_000, title="The repair's updates", **RARE)
    written: int = Field(
        4, ge=0, le=5_000, title="Pairs to write", description="Of each kind, at levels 2 and 3. 0 skips them.", **RARE
    )
    checked: int = Field(12, ge=4, le=5_000, title="Held-out prompts", description="Of each kind, at most.", **RARE)
    learning_rate: float = Field(4e-3, gt=0, le=1_000, description="AdamW's.", **RARE)
    batch: int = Field(4, ge=2, le=32, description="The examples in one update.", **RARE)
    blocks: int = Field(6, ge=1, le=200, title="Trained blocks", description="The top ones get LoRA.", **RARE)
    rank: int = Field(8, ge=1, le=LARGEST_RANK, title="LoRA's rank", **RARE)
    most_tokens: int = Field(96, ge=32, le=1_024, description="In a prompt with its answer.", **RARE)

    @property
    def poisoned(self) -> int:
        return round(self.poisoned_share * self.clients)

    @property
    def expected(self) -> int:
        """f, the poisoned clients that Krum and DnC are told to expect in a round."""
        return round(self.sampled * self.poisoned / self.clients)

    @property
    def rules(self) -> list[Rule]:
        wanted: list[Rule] = [self.rule, *(get_args(Rule) if self.every_rule else ["FedAvg"])]
        return [rule for rule in dict.fromkeys(wanted) if not self.obstacle(rule)]

    def obstacle(self, rule: Rule) -> str | None:
        needed = {"Trimmed mean": 3, "Residual": 3, "FoolsGold": 2}
        needed |= {"Krum": max(2, 2 * self.expected + 1), "DnC": self.expected + 1}
        if self.sampled >= needed.get(rule, 1):
            return None
        if rule in ("Krum", "DnC") and self.expected:
            need = "an honest majority" if rule == "Krum" else "an honest client"
            return f"{rule} needs {need}, but {self.expected} of a round's {self.sampled} would be poisoned."
        return f"{rule} needs at least {needed[rule]} clients in a round."

    @model_validator(mode="after")
    def possible(self) -> Self:
        if self.sampled > self.clients:
            raise ValueError(f"A round cannot draw {self.sampled} of {self.clients} clients.")
        if obstacle := self.obstacle(self.rule):
            raise ValueError(obstacle)
        return self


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


def admit(inputs: Inputs, settings: Settings, models: Mapping[str, Model]) -> None:
    model, uploaded = models[settings.model], inputs.file("adapter")
    check_trainable(model.model_copy(update={"adapter": None}))
    if not inputs.tables:
        read(inputs, settings)
    if uploaded and model.adapter:
        raise InputError(f"{model.name} already has an adapter. Choose the plain model, or remove the uploaded one.")
    with own_adapter(uploaded, model) as folder:
        if folder:
            adapters.check_fit(folder, model.source)
            if adapters.is_segmented(folder):
                raise InputError("An adapter that marks each token's role cannot be repaired here.")
            if (rank := adapters.rank_of(folder) + settings.rank) > adapters.LARGEST_RANK:
                raise InputError(f"With the repair, its rank would be {rank}. The limit is {adapters.LARGEST_RANK}.")
