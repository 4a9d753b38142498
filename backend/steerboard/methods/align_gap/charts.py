"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

OWN, BEFORE, SHOWN = "ALIGN-GAP", "Unchanged agent", "Demonstrator"

STYLE = Chart(
    "style",
    "Taking on the style",
    "Steps of alignment",
    "Distance from the shown style",
    "The mean of five test episodes at each point. Lower is closer.",
    y_format=".2f",
)
RETURN = Chart(
    "return",
    "What it costs in the task",
    "Steps of alignment",
    "Task reward in an episode",
    "In the same five episodes. A dip is skill that was lost on the way.",
)
BASE = Chart(
    "base",
    "First, the agent learns its task",
    "Steps",
    "Task reward in an episode",
    "The agent that did best here is the one that gets aligned.",
)
REWARD = Chart(
    "reward",
    "Telling the demonstrator from the agent",
    "Update",
    "Reward model's loss",
    "At 0.69 it cannot tell them apart. The update with the lowest held-out loss is kept.",
    y_format=".2f",
)
