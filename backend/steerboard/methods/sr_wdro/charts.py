"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

OWN, ORDINARY, PGD, AVERAGED = "SR-WDRO", "Ordinary", "PGD", "PGD, weights averaged"
WASSERSTEIN, REWEIGHTED = "Wasserstein (UDR)", "PGD, reweighted (HR)"

ROBUST = Chart(
    "robust",
    "Accuracy under attack",
    "Epoch",
    "Accuracy on validation rows",
    "Under training's attack, which is weaker than the test's. A late decline is robust overfitting.",
    y_format=".0%",
)
CLEAN = Chart(
    "clean", "Accuracy with no attack", "Epoch", "Accuracy on validation rows", "What robustness costs.", y_format=".0%"
)
GAP = Chart(
    "gap",
    "The overfitting gap",
    "Epoch",
    "Training less validation accuracy",
    "Both under attack. It widens as the classifier learns its training rows by heart.",
    y_format=".0%",
)
LOSS = Chart(
    "loss",
    "Loss under attack",
    "Epoch",
    "Cross-entropy on validation rows",
    "It shows overfitting sooner than accuracy does. Ordinary training would be off the chart.",
    y_format=".2f",
)
