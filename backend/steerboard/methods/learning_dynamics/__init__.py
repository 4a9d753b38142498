"""The learning dynamics of fine-tuning (Ren and Sutherland).

One gradient step on one answer moves every other (`influence`). DPO's push on an unlikely answer sends its probability
to whatever was likeliest (`squeezing`). `data` lists the answers that are watched meanwhile.
"""

from dataclasses import replace

from steerboard.methods import preferences
from steerboard.methods.contract import Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.learning_dynamics import data, outcome
from steerboard.training.settings import admit_trainable

METHOD = Method(
    name="learning_dynamics",
    title="Watch what fine-tuning does",
    question="As a model trains on your preferences, which answers grow likelier, and is DPO dragging good ones down?",
    group="Alignment",
    paper=Paper(
        "Learning Dynamics of LLM Finetuning", "Ren and Sutherland", "https://arxiv.org/abs/2407.10490", "ICLR 2025"
    ),
    departures="It trains LoRA on the top blocks with AdamW, where the paper trains all weights with RMSprop. The rule "
    "that warns of squeezing is ours, and no judge compares what the models write.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"pairs": 12, "probes": 6, "sft_epochs": 2, "dpo_epochs": 4, "traced": 4, "most_tokens": 160},
            "12 pairs, of which 6 are watched. One to three minutes.",
            cores=2,
        ),
        "standard": Preset(
            {"pairs": 32, "probes": 16, "sft_epochs": 2, "dpo_epochs": 6, "traced": 8, "most_tokens": 160},
            "32 pairs, of which 16 are watched. Under ten minutes.",
            cores=2,
        ),
        "paper": Preset(
            {"pairs": 5_000, "probes": 500, "sft_epochs": 2, "dpo_epochs": 8, "traced": 16, "most_tokens": 512}
            | {"blocks": 200},
            "5,000 pairs and every block. It needs a GPU.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        replace(
            preferences.PAIRS,
            roles=data.ROLES,
            help=f"{preferences.PAIRS.help} Paraphrases of the two answers are watched too, if you have them.",
        ),
    ),
    example_note="Model-written questions, each with a useful answer that is preferred to a vague one.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__),
    admit=admit_trainable,
    measure=Measure(
        "Change in the preferred answers' log-probability",
        "From the untouched model, on prompts that it trained on. +2.3 is ten times as likely. The 95% intervals are "
        "over the watched prompts.",
        "+,.1f",
    ),
    own_series=data.CHOSEN,
    charts=(*outcome.PROBES.values(), outcome.LOSS, outcome.PREDICTED),
)
