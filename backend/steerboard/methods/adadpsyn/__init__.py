"""AdaDPSyn (Gao et al.): differentially private examples for in-context learning.

Each token is a noisy vote of prompts that hold freshly drawn private records (`synthesis`). The votes are first
projected into a small ball, which then needs less noise (`aggregators`). `accountant` turns the noise into (ε, δ).
"""

from collections.abc import Mapping

from steerboard.core.errors import InputError
from steerboard.methods.adadpsyn import data, outcome
from steerboard.methods.contract import Input, Inputs, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.serving.models import Model


def read(inputs: Inputs, settings: data.Settings) -> data.Records:
    from steerboard.methods.adadpsyn.budget import Budget

    Budget(records := data.read(inputs, settings), settings)  # It refuses an ε that is too small.
    return records


def admit(inputs: Inputs, settings: data.Settings, models: Mapping[str, Model]) -> None:
    from steerboard.methods.adadpsyn.budget import Budget

    if (model := models[settings.model]).url:
        raise InputError(f"{model.name} runs at an endpoint, and private rows never go to one. Choose a model here.")
    if model.adapter or model.best_of:
        raise InputError(f"{model.name} is made from another model. Choose that.")
    Budget(data.read(inputs if inputs.tables else data.example(settings, 0), settings), settings).check_limit()


METHOD = Method(
    name="adadpsyn",
    title="Turn private rows into shareable examples",
    question="Can a few made-up examples, with a stated privacy guarantee, stand in for private ones in a prompt?",
    group="Privacy",
    paper=Paper(
        "Data-adaptive Differentially Private Prompt Synthesis for In-Context Learning",
        "Gao, Zhou, Wang, Shen and Yang",
        "https://arxiv.org/abs/2410.12085",
        "ICLR 2025",
    ),
    departures="It follows the authors' code, but draws fresh secret noise and records for every token, and takes its "
    "candidate tokens from a public prompt. So no seed repeats a run, and every run spends more of the budget.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"tokens": 6, "groups": 8, "group_size": 1, "tested": 20},
            "Examples of up to 6 tokens, from 8 rows a token. Under a minute, or two with the comparison.",
            cores=2,
        ),
        "standard": Preset(
            {"tokens": 15, "groups": 20, "group_size": 2, "tested": 200},
            "Up to 15 tokens, from 40 rows a token. Allow five minutes or more for each label.",
            cores=2,
        ),
        "paper": Preset(
            {"tokens": 100, "groups": 10, "group_size": 2, "tested": 1_000, "record_tokens": 256},
            "Up to 100 tokens, as for AG News. It needs a GPU, and thousands of rows for each label.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "private",
            "Private table",
            "A text and a label in each row, with some hundreds of rows for each label. It stays on this server.",
            data.ROLES,
            private=True,
        ),
        Input(
            "test",
            "Public test rows",
            "The same columns. Without them, the comparison holds out some private rows.",
            data.ROLES,
            required=False,
        ),
    ),
    example_note="Made-up support tickets, from model-written templates.",
    example=data.example,
    read=read,
    run=lazy_experiment(__name__),
    admit=admit,
    measure=Measure(
        "Accuracy with the examples",
        "Of the model on the test rows, with those examples in its prompt. The 95% intervals are over the rows. They "
        "leave out the noise of drawing one set, which is often larger.",
        ".0%",
    ),
    own_series=data.OWN,
    charts=(outcome.ACCURACY, outcome.AGREEMENT),
)
