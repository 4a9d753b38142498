"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

OWN, WHOLE, PASSAGE = "LongPO", "Untrained", "Untrained, from the passage"

TRADE_OFF = Chart(
    "trade_off",
    "Long-context gain against short-context drift",
    "Drift: added loss on short tasks",
    "Gain on long documents",
    "The gain is in the log-probability of the passage's answer, given a whole held-out document. Both are for each "
    "token. Up and left is better.",
    mark="point",
    y_format="+.2f",
)
MARGIN = Chart(
    "margin",
    "Learning the preference",
    "Update",
    "Preference loss",
    "On each batch, before it is learnt from. LongPO's starts above 0.69, since each answer is favoured by the text "
    "that produced it.",
    y_format=".2f",
)
