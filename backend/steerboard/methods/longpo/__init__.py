"""LongPO (Chen et al.): short-to-long preference optimisation.

A model's answer from one passage is preferred to its own answer from the whole document (`turns`). It then learns that
preference while reading the document, held close to what it said with only the passage (`objective`).
"""

from steerboard.files.documents import FORMATS
from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.longpo import data, outcome
from steerboard.training.settings import admit_trainable

METHOD = Method(
    name="longpo",
    title="Teach a model to read long documents",
    question="How much worse does a model answer when the passage is buried in a long text, and can it teach itself?",
    group="Alignment",
    paper=Paper(
        "LongPO: Long Context Self-Evolution of Large Language Models through Short-to-Long Preference Optimization",
        "Chen, Li, Shieh and Bing",
        "https://arxiv.org/abs/2502.13922",
        "ICLR 2025",
    ),
    departures="The documents fit the model's window, so this is about distraction within it, and does not extend it. "
    "It trains LoRA on the top blocks, for one round, and the model writes one question for each passage.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"documents": 9, "document_words": 150, "passage_words": 45, "turns": 2, "answer_tokens": 20}
            | {"short_tasks": 8, "blocks": 4, "epochs": 2},
            "9 documents of up to 150 words. About two minutes.",
            cores=2,
        ),
        "standard": Preset(
            {"documents": 48, "document_words": 1_500, "passage_words": 120, "turns": 3, "answer_tokens": 24}
            | {"short_tasks": 40, "blocks": 6, "epochs": 1},
            "48 documents of up to 1,500 words. Up to an hour.",
            cores=2,
        ),
        "paper": Preset(
            {"documents": 45_000, "document_words": 90_000, "passage_words": 20_000, "turns": 4, "answer_tokens": 512}
            | {"short_tasks": 1_000, "blocks": 200, "batch": 8, "epochs": 1},
            "Documents of up to 90,000 words. It needs large GPUs, and a model whose window holds them.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "documents",
            "Documents",
            f"{FORMATS} files, or a table with a text column. With question and answer columns, your own questions "
            "test the model.",
            data.ROLES,
            most=200,
            reader=data.document_sheets,
        ),
        Input(
            "short_tasks",
            "Short tasks",
            "With prompt and response, to see whether training harms them. Without it, model-written tips are used.",
            data.SHORT_ROLES,
            required=False,
        ),
    ),
    example_note="Made-up reports on made-up towns, from a model-written template, with test questions.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__),
    admit=admit_trainable,
    measure=Measure(
        "Answer overlap (F1)",
        "Words shared with the right answer, or where none is given with the model's own answer from the passage. On "
        "held-out documents, read whole unless it says otherwise. The intervals are 95%.",
        ".0%",
    ),
    own_series=outcome.OWN,
    charts=(outcome.TRADE_OFF, outcome.MARGIN),
)
