"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

OWN, ORIGINAL, RETRAINED = "The game (SG-Unlearn)", "Original", "Retrained without them"

LEAK = Chart(
    "leak",
    "Can the forgotten rows still be told apart?",
    "Epoch of unlearning",
    "Membership test's accuracy",
    "Against validation rows. At 50% it only guesses. Each way keeps the epoch that best balances this and accuracy.",
    y_format=".0%",
)
ACCURACY = Chart(
    "accuracy",
    "What it costs",
    "Epoch of unlearning",
    "Accuracy on validation rows",
    "A forgotten class is left out.",
    y_format=".0%",
)
