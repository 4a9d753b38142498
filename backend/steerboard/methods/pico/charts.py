"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

NOISE = Chart(
    "noise",
    "If the weakest judges voted at random",
    "Judges replaced by noise",
    "Agreement (Kendall's τ)",
    "A simulated what-if, with one draw of the noise. Agreement is with the votes, or without them with the ranking "
    "from the real reviews.",
    y_format=".2f",
)
ELIMINATION = Chart(
    "elimination",
    "Dropping the weakest reviewers",
    "Reviewers dropped",
    "Agreement (Kendall's τ)",
    "With the votes, or without them with the final ranking. A dropped reviewer is still ranked.",
    y_format=".2f",
)
LOSS = Chart(
    "loss",
    "Making weights and scores agree",
    "Step",
    "1 − correlation",
    "It starts again after each reviewer is dropped. Many sets of weights reach 0, so a low value is no proof of a "
    "good ranking.",
    y_format=".2f",
)
