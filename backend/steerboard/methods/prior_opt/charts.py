"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

OWN, WITH_SIGNS, SIGN_OPT, CONTROL = "Prior-OPT", "Prior-Sign-OPT", "Sign-OPT", "Untrained surrogate"
START, WHITE_BOX = "Best start", "With gradients (DDN)"

DISTORTION = Chart(
    "distortion",
    "The change shrinks as queries are spent",
    "Queries for each example",
    "Median change (L2)",
    "Sign-OPT uses no surrogate. The control is Prior-OPT with one that has learnt nothing, and should gain nothing.",
    y_format=",.2~f",
)
FLIPPED = Chart(
    "flipped",
    "Flipped by a small change",
    "Queries for each example",
    "Share of the examples",
    "Settings says what counts as small.",
    y_format=".0%",
)
