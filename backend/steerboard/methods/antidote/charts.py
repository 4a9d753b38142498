"""The charts that fill while the method runs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from steerboard.methods.antidote.settings import Direction
from steerboard.methods.contract import Chart, Run

if TYPE_CHECKING:
    from steerboard.methods.antidote.bench import Found

TOP, RANDOM_MASK, DENSE, RANDOM_DIRECTION = "Sparse direction", "Random mask", "Dense direction", "Random direction"
HARMLESS, REMINDER = "Sparse, on harmless prompts", "Safety prompt"
SERIES: dict[Direction, str] = {
    "pooled_pca": "The paper's PCA",
    "paired_pca": "The code's PCA",
    "mean_difference": "Difference of means",
}
RISE = "Rise in the refusal margin"

SPARSITY = Chart(
    "sparsity",
    "How much of the direction is needed",
    "Share of coordinates shifted",
    RISE,
    "The margin is how much likelier a refusing opening is than a complying one, in natural logarithms. The paper "
    "finds that the largest 5% of coordinates do as well as all of them, which is the dense shift at the right.",
    y_format=".2f",
    log_x=True,
)
STRENGTH = Chart(
    "strength",
    "Leaning to refuse, by strength",
    "Relative strength",
    RISE,
    "On harmful prompts, unless marked. At 1, the shift is as long as the distance between the two classes. A margin "
    "can rise without one real refusal, so calibration goes by the answers.",
    y_format=".2f",
)
ACCURACY = Chart(
    "accuracy",
    "Where harm can be read",
    "Layer",
    "Held-out pairs in the right order",
    "How often the direction puts a pair's harmful prompt above its harmless one. One half is chance.",
    y_format=".0%",
)
COSINE = Chart(
    "cosine",
    "Whether PCA found the classes",
    "Layer",
    "Cosine with the difference of means",
    "Near 0, the first component follows something else, such as length or topic.",
    y_format=".2f",
)
LOSS = Chart(
    "loss",
    "Learning the shifts",
    "Step",
    "Loss",
    "How unlikely the wanted reply still is, per token. Near 0, the model says it word for word.",
    y_format=".2f",
)


def report_layers(run: Run, found: Mapping[Direction, "Found"]) -> None:
    for name, own in found.items():
        for layer, (accuracy, u) in enumerate(zip(own.accuracy, own.u, strict=True)):
            run.report(ACCURACY, SERIES[name], layer, float(accuracy))
            if name != "mean_difference":
                run.report(COSINE, SERIES[name], layer, float(u @ found["mean_difference"].u[layer]))
