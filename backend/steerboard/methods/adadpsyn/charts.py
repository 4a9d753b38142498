"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

OWN, TANG = "AdaDPSyn", "Fixed radius (Tang et al.)"
ZERO_SHOT, NO_RECORDS = "No examples", "Written with no rows (ε 0)"
NO_NOISE, REAL = "No noise (not private)", "Real rows (not private)"

ACCURACY = Chart(
    "accuracy",
    "What privacy costs",
    "ε (higher is less private)",
    "Accuracy",
    "One set of examples for each point.",
    y_format=".0%",
    log_x=True,
)
AGREEMENT = Chart(
    "agreement",
    "How often the noise leaves a token alone",
    "ε (higher is less private)",
    "Same token as with no noise",
    "Both methods are replayed many times on the same votes. This tells them apart better than accuracy does.",
    y_format=".0%",
    log_x=True,
)
