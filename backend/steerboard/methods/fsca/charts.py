"""The chart that fills while the method runs."""

from steerboard.methods.contract import Chart

OWN, FEW_SHOT, TRANSFER, PLAIN = "FSCA", "FSCA, few-shot", "FSCA, transfer", "GPT-2 alone (GPT4TS)"
NO_GRAPHS, RANDOM_EDGES, NO_COARSE, UNTRAINED = "No graphs", "Random edges", "No coarse graph", "Random GPT-2"
LAST_VALUE, LAST_SEASON, PROFILE, LINEAR = "Last value", "Last season", "Mean of 8 seasons", "Linear model"
RECENT_MEAN = "Mean of 8 values"

LEARNING = Chart(
    "learning",
    "Training",
    "Step",
    "Error on validation dates",
    "Each way keeps its best step. These dates lie between the training ones and the test's.",
    y_format=".2f",
)
