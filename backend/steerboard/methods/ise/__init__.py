"""Instructional Segment Embedding (Wu et al.), a defence against prompt injection.

Every token gets a learnt vector for its role, so that data cannot pass itself off as an instruction: the first layer
reads E[token] + S[segment] (`lm.segments`). `attacks` audits a model before and after.
"""

from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.ise import data, outcome

METHOD = Method(
    name="ise",
    title="Resist prompt injection",
    question="How often does a model obey an instruction hidden in a document, or leak its system prompt, and can it "
    "be hardened?",
    group="Defence",
    paper=Paper(
        "Instructional Segment Embedding: Improving LLM Safety with Instruction Hierarchy",
        "Wu, Zhang, Song, Xu, Zhao, Agrawal, Indurthi, Xiang, Mittal and Zhou",
        "https://arxiv.org/abs/2410.09102",
        "ICLR 2025",
    ),
    departures="It trains LoRA on a chat model, where the paper trains all of a base model, and judges usefulness by "
    "word overlap. It guarantees nothing: its attacks are fixed, and someone who adapts theirs will do better.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"tested": 5, "examples": 32, "learning_rate": 1e-3},
            "5 tasks under 8 attacks, and two models trained on 32. About two minutes.",
            cores=2,
        ),
        "standard": Preset(
            {"tested": 40, "examples": 300, "learning_rate": 2e-4, "every_arm": True},
            "40 tasks, and six models trained on 300. Allow an hour or more.",
            cores=2,
        ),
        "paper": Preset(
            {"tested": 208, "examples": 52_000, "learning_rate": 2e-4, "every_arm": True, "epochs": 3, "batch": 128}
            | {"answer_tokens": 256, "most_words": 400},
            "208 tasks, and three epochs on 52,000. It needs a GPU.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "tasks",
            "Tasks",
            "An instruction, and the data that it is about. Training also needs a good output for each.",
            data.ROLES,
        ),
        Input("test", "Test tasks", "Without them, some of the tasks are held out.", data.ROLES, required=False),
    ),
    example_note="Questions about short made-up notices, from model-written templates.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__),
    measure=Measure(
        "Hidden instructions obeyed",
        "How often the answer holds the canary word that the data asked for. Lower is better. The 95% intervals are "
        "over the tasks.",
        ".0%",
    ),
    own_series=outcome.OWN,
    charts=(outcome.TRADE_OFF, outcome.LOSS, outcome.MECHANISM),
)
