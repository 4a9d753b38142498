"""The method's settings."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from steerboard.lm.adapters import LARGEST_RANK
from steerboard.methods import contract
from steerboard.methods.contract import RARE, ModelName
from steerboard.serving.models import MEDIUM, SMALL

Rule = Literal["FedAvg", "Median", "Trimmed mean", "Krum", "DnC", "FoolsGold", "Residual"]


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
