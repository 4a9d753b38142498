"""A weak model as a teacher for alignment (Tao and Li).

A small teacher learns from a few labelled pairs (`learners`), and labels the rest. Students then learn from its labels,
from the original ones and from random ones, and are tested alike (`experiment`).
"""

from steerboard.methods import preferences
from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.weak_teacher import data, outcome

METHOD = Method(
    name="weak_teacher",
    title="Let a small model label the rest",
    question="After a few labelled pairs, can a small model label the others, and when can it be trusted?",
    group="Alignment",
    paper=Paper(
        "Your Weak LLM is Secretly a Strong Teacher for Alignment",
        "Tao and Li",
        "https://arxiv.org/abs/2409.08813",
        "ICLR 2025",
    ),
    departures="Teacher and students are heads on frozen encoders unless you choose DPO, which is the paper's way. "
    "Students are scored on held-out labels, and not by a gold model on what they write. The training "
    "settings are ours.",
    settings=data.Settings,
    presets={
        "quick": Preset({"most_pairs": 500, "asked_pairs": 16}, "Up to 500 pairs. About a minute with heads.", cores=2),
        "standard": Preset(
            {"most_pairs": 2_500, "asked_pairs": 100}, "Up to 2,500 pairs. About ten minutes with heads.", cores=2
        ),
        "paper": Preset(
            {"most_pairs": 110_000, "asked_pairs": 2_000, "most_tokens": 512, "batch": 16, "blocks": 200},
            "Up to 110,000 pairs of 512 tokens. With DPO, that needs a GPU.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        preferences.PAIRS,
        Input(
            "unlabelled",
            "Pairs to label",
            "With prompt, answer_a and answer_b. The teacher labels these too.",
            data.UNLABELLED_ROLES,
            required=False,
        ),
    ),
    example_note=preferences.EXAMPLE_NOTE,
    example=preferences.example,
    read=data.read,
    run=lazy_experiment(__name__),
    admit=data.admit,
    measure=Measure(
        "Agreement with held-out labels",
        "On conversations that neither teacher nor student learnt from. A tie is half. Agreeing with a label is not "
        "being right: people disagree too. The intervals are 95%.",
        ".1%",
    ),
    own_series=outcome.TEACHER,
    charts=(outcome.CONFIDENCE, outcome.LOSS),
)
