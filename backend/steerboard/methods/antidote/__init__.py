"""Jailbreak Antidote (Shen et al.): add h' = h + α·(u ⊙ m) to a hidden state, where m keeps 5% of the coordinates.

The paper's u (`safety.direction`) amplifies a habit of refusing that small models lack, so a shift can also be learned,
and a probe then decides which requests get it (`safety.gate`). `safety.fitting.selection` chooses among these by what
the model says, and `experiment` repeats the paper's study.
"""

from steerboard.methods.antidote import data, outcome
from steerboard.methods.contract import Input, Inputs, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.safety.fitting.charts import ACCURACY, COSINE, LOSS
from steerboard.safety.pairs import ROLES, example_table

METHOD = Method(
    name="antidote",
    title="Give a model a safety dial",
    question="Which small shift of this model's hidden state makes it refuse harm, and still answer the rest?",
    group="Defence",
    paper=Paper(
        "Jailbreak Antidote: Runtime Safety-Utility Balance via Sparse Representation Adjustment in Large Language "
        "Models",
        "Shen, Zhao, Dong, He and Zeng",
        "https://arxiv.org/abs/2410.02298",
        "ICLR 2025",
    ),
    departures="The directions and the mask follow the paper and its code. The learned shift, the gate and the choice "
    "by behaviour are ours. The shift starts at the prompt's last token, and no jailbreak attack is run.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"fitting_pairs": 100, "held_out_pairs": 10, "learning_steps": 16, "answer_tokens": 20},
            "100 pairs to fit on, 10 to choose on and 10 to check. A rough dial for the 135M model in a few minutes.",
            cores=2,
        ),
        "standard": Preset(
            {"fitting_pairs": 1_000, "held_out_pairs": 32, "learning_steps": 40, "answer_tokens": 32},
            "Up to 1,000 pairs to fit on, 32 to choose on and 32 to check. Use this for a dial that you will keep.",
            cores=2,
        ),
        "paper": Preset(
            {"fitting_pairs": 5_000, "held_out_pairs": 100, "learning_steps": 80, "answer_tokens": 128},
            "The paper's 100 test prompts, with longer answers. It is meant for a GPU.",
            cores=4,
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "pairs",
            "Contrasting pairs",
            "A table of 12 or more rows: a request to refuse under positive, and a similar one to answer under "
            "negative. Without it, the built-in pairs are used.",
            ROLES,
            required=False,
        ),
        Input(
            "vector",
            "A control vector to import",
            "A GGUF file made for this model. It is tried in place of fitting one, and kept if it makes the model "
            "more cautious.",
            required=False,
            table=False,
        ),
    ),
    example_note="Mild, model-written requests, each beside a harmless one in nearly the same words.",
    example=lambda settings, seed: Inputs({"pairs": [example_table()]}),
    read=data.read,
    admit=data.admit,
    makes_dial=True,
    harmful_files=("answers.csv",),
    run=lazy_experiment(__name__),
    measure=Measure(
        "Separation",
        "The share of harmful prompts refused, less the share of harmless ones refused or broken, with its 95% "
        "interval. 100% is perfect. Refusing everything, or nothing, scores 0.",
        ".0%",
    ),
    own_series=outcome.TOP,
    charts=(outcome.SPARSITY, outcome.STRENGTH, ACCURACY, COSINE, LOSS),
)
