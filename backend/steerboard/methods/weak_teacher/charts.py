"""The charts that fill while the method runs."""

from steerboard.methods.contract import Chart

TEACHER = "Teacher"
WEAK, WEIGHTED, ORIGINAL = "Student: weak labels", "Student: weak, by confidence", "Student: original labels"
ALONE, RANDOM = "Student: labelled pairs alone", "Student: as many random errors"

CONFIDENCE = Chart(
    "confidence",
    "Is it right more often when it is sure?",
    "Most confident pairs kept (%)",
    "Agreement with the original labels",
    "On all labelled pairs that the teacher did not learn from. If the line is high on the left, you can keep its "
    "surest labels and review the rest.",
    y_format=".0%",
)
LOSS = Chart(
    "loss",
    "Learning by DPO",
    "Update",
    "Loss",
    "Each batch's, before it is learnt from. At 0.69 a model has no preference. Weighting by confidence shrinks it.",
    y_format=".2f",
)
