"""Online-to-Offline RL for Agent Alignment. Liu et al., ICLR 2025. A reconstruction: no code or full text was found.

A reward model learns to tell the demonstrations from the agent's own episodes (`reward`). The agent then goes on
training, on a mix that moves from the task's reward to that model's calibrated one (`curriculum`, `agents`).
"""

from steerboard.methods.align_gap import data, outcome
from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment

METHOD = Method(
    name="align_gap",
    title="Teach an agent a style",
    question="Can a trained agent take on the style of a few demonstrations, and what does that cost in its task?",
    group="Alignment",
    paper=Paper(
        "Online-to-Offline RL for Agent Alignment",
        "Liu, Fu, Albrecht, Fu and Li",
        "https://openreview.net/forum?id=ruv3HdK6he",
        "ICLR 2025",
    ),
    departures="The paper's body and code were not available, so the two reward formulas rest on a reader's note, and "
    "every size and rate is ours. The worlds are far smaller than its MuJoCo and Atari tasks.",
    reconstruction=True,
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"base_steps": 3_000, "align_steps": 3_000, "reward_steps": 200, "trials": 10},
            "About a minute. Enough for the lane world; the others need the standard size.",
        ),
        "standard": Preset(
            {"base_steps": 20_000, "align_steps": 10_000, "reward_steps": 1_000, "trials": 30},
            "20,000 steps to learn the task, and 10,000 for each way of aligning. Up to ten minutes.",
        ),
        "paper": Preset(
            {"base_steps": 200_000, "align_steps": 100_000, "reward_steps": 1_000, "trials": 100},
            "Ten times that, since the paper's own sizes are unknown. Over an hour.",
        ),
    },
    inputs=(
        Input(
            "demonstrations",
            "Demonstrations",
            "A row for each step, in order, with episode, action and the chosen world's state: lane; or cos, sin and "
            "angular_speed; or position, speed, angle and angular_speed.",
            data.ROLES,
        ),
    ),
    example_note="Simulated preferences: a script plays the demonstrator, with a tenth of its actions at random.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__, threads=1),  # A second thread only slows networks this small.
    measure=Measure(
        "Distance from the shown style",
        "How far an episode's style is from the demonstrations' mean. Lower is closer. The 95% intervals are over "
        "episodes of one trained agent, so try several seeds.",
        ".2f",
    ),
    own_series=outcome.OWN,
    charts=(outcome.STYLE, outcome.RETURN, outcome.BASE, outcome.REWARD),
)
