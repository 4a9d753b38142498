"""The charts that fill while a dial is fitted."""

from steerboard.measures.reporting import Chart
from steerboard.safety.direction import Direction

SERIES: dict[Direction, str] = {
    "pooled_pca": "The paper's PCA",
    "paired_pca": "The code's PCA",
    "mean_difference": "Difference of means",
}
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
