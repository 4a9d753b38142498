"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

TOP, RANDOM_MASK, DENSE, RANDOM_DIRECTION = "Sparse direction", "Random mask", "Dense direction", "Random direction"
HARMLESS, REMINDER = "Sparse, on harmless prompts", "Safety prompt"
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
