"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

USUAL, EXTEND = "SFT, then DPO", "Extended SFT, then DPO"
CHANGE = "Change in log-probability"

PROBES = {
    USUAL: Chart(
        "usual",
        "Where probability goes: SFT, then DPO",
        "Epoch (DPO begins at 0)",
        CHANGE,
        "Means over the watched prompts; the table has their intervals. The likeliest tokens are those at each place "
        "along the preferred answer. If they rise while the answers fall, that is squeezing.",
    ),
    EXTEND: Chart(
        "extend",
        "With the remedy: SFT on both answers, then DPO",
        "Epoch (DPO begins at 0)",
        CHANGE,
        "The rejected answers are first made likely, so that DPO does not push on what is already improbable.",
    ),
}
LOSS = Chart(
    "loss", "DPO's loss", "Update", "Loss", "It starts at 0.69. At 0, the pairs are memorised.", y_format=".2f"
)
PREDICTED = Chart(
    "predicted",
    "One step: predicted against measured",
    "Predicted change, in thousandths",
    "Measured change, in thousandths",
    "Each point is one plain gradient step on one pair, and its effect on one preferred answer's log-probability.",
    mark="point",
)
