"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

GAIN = "Gold reward gained"
UNITS = "The gain is over a random pick, in standard deviations of the gold reward, on held-out prompts."

LEARNING = Chart(
    "learning",
    "Would more votes help?",
    "Pairs learnt from",
    "Agreement with held-out votes",
    "From your votes, for the scorer that is kept. A line that still climbs says that more would.",
    y_format=".0%",
)
BEST_OF = Chart(
    "best_of",
    "Simulated: picking the best of N answers",
    "N",
    GAIN,
    f"{UNITS} The gold scorer's own pick is the ceiling.",
    y_format=".2f",
)
NOISE = Chart(
    "noise",
    "Simulated: if more labels were wrong",
    "Wrong labels (%)",
    GAIN,
    "When picking the best of all the answers. The annotator's β is 10, 3, 1 and 0.5.",
    y_format=".2f",
)
PAIRING = Chart(
    "pairing",
    "Simulated: answers to one prompt, or to two?",
    "Annotator's β (higher is more careful)",
    GAIN,
    "Answers to different prompts differ more, so fewer labels are wrong. Real votes cannot be paired anew.",
    y_format=".2f",
    log_x=True,
)
BUDGET = Chart(
    "budget",
    "Simulated: what more labels buy",
    "Labels",
    GAIN,
    "For the scorer that is kept.",
    y_format=".2f",
    log_x=True,
)
