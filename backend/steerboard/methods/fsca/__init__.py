"""Context-Alignment: Activating and Enhancing LLM Capabilities in Time Series. Hu et al., ICLR 2025.

A window's patches are laid out between prompts as a worked example and a question, and graphs join the two (`graphs`)
before a frozen GPT-2 reads them (`network`). Backtests set it beside simple forecasts, and give the intervals.
"""

from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.fsca import data, outcome
from steerboard.methods.fsca.series import ROLES

METHOD = Method(
    name="fsca",
    title="Forecast a series",
    question="What comes next in my dated table, and does a language model forecast it better than a simple rule?",
    group="Other data",
    paper=Paper(
        "Context-Alignment: Activating and Enhancing LLM Capabilities in Time Series",
        "Hu, Li, Zhang, Yan and Chen",
        "https://arxiv.org/abs/2501.03747",
        "ICLR 2025",
    ),
    departures="Training is short and counted in steps, each part is padded by itself, and GPT-2's own dropout is "
    "off. The intervals and the recommendation are ours.",
    settings=data.Settings,
    presets={
        "quick": Preset({"steps": 40, "batch": 16, "backtests": 30}, "40 steps. GPT-2 is a download of 550 MB."),
        "standard": Preset({"steps": 286, "batch": 32, "backtests": 112}, "286 steps, and 112 backtests.", cores=2),
        "paper": Preset(
            {"steps": 5_000, "batch": 256, "backtests": 5_000, "rate": 1e-4, "context": 512, "patch": 48}
            | {"blocks": 4, "graphs": 3, "features": 256},
            "Four blocks and 512 steps of history, on a GPU if there is one.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        Input("history", "History", "A table with a column of dates, and one or more of numbers.", ROLES),
        Input(
            "related",
            "A related history",
            "Another such table. A model is then also trained on that alone, and applied to yours.",
            ROLES,
            required=False,
        ),
    ),
    example_note="Three years of generated daily figures for a shop, and for a second shop as the related history.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__),
    measure=Measure(
        "Error in backtests",
        "The mean squared error on the last fifth of the dates, with each series in its own standard deviations. Lower "
        "is better. The intervals are 95%.",
    ),
    own_series=outcome.OWN,
    charts=(outcome.LEARNING,),
)
