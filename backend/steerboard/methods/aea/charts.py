"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

OWN, UNADAPTED, STATISTICS, TENT = "AEA", "No adaptation", "Batch statistics", "Tent"
NO_ALIGNMENT, NO_COSINE = "AEA without alignment", "AEA without cosine"
SEEN = "Images seen"

GAP = Chart(
    "gap",
    "The energy gap",
    SEEN,
    "Energy above the clean images'",
    "Unfamiliar images have a higher energy. Closing the gap makes the classifier surer, and not always more right.",
    y_format=".1f",
)
ENERGY = Chart(
    "energy",
    "Energy",
    SEEN,
    "The batch's mean energy",
    "It falls as the classifier grows surer. Add clean images to see how far it is from theirs.",
    y_format=".1f",
)
ERROR = Chart("error", "Errors", SEEN, "Share wrong so far", "Labels are used for this alone.", y_format=".0%")
COMMONEST = Chart(
    "commonest",
    "Watching for collapse",
    SEEN,
    "Share given the commonest answer",
    "Over the last 256 images. A climb towards 100% means one answer for everything.",
    y_format=".0%",
)
