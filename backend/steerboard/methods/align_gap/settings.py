"""The method's settings."""

from typing import Literal

from pydantic import Field

from steerboard.methods import contract
from steerboard.methods.contract import EXAMPLE, RARE


class Settings(contract.Settings):
    world: Literal["lanes", "Pendulum-v1", "CartPole-v1"] = Field(
        "lanes", description="A five-lane road, or one of Gymnasium's tasks."
    )
    cap: float | None = Field(
        None,
        ge=0,
        le=1,
        title="The style's largest share",
        description="Of the reward. Left blank it is 1, or 0.5 where failing ends an episode.",
    )
    style: float = Field(
        0.75,
        ge=0,
        le=1,
        title="Simulated style",
        description="At 1 the demonstrator keeps to lane 4, leans by 0.25 radians, or heads for position 1.6.",
        **EXAMPLE,
    )
    episodes: int = Field(10, ge=4, le=100, title="Simulated demonstrations", **EXAMPLE)
    schedule: Literal["linear", "exponential"] = Field("linear", description="How the style's share rises.", **RARE)
    window: int = Field(8, ge=1, le=64, description="The steps that the reward model reads at once.", **RARE)
    base_steps: int = Field(3_000, ge=100, le=1_000_000, title="Steps to learn the task", **RARE)
    align_steps: int = Field(3_000, ge=100, le=1_000_000, title="Steps to align", **RARE)
    reward_steps: int = Field(200, ge=10, le=20_000, title="Reward model's updates", description="At most.", **RARE)
    trials: int = Field(10, ge=2, le=500, title="Test episodes", **RARE)
