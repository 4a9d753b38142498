"""The chart that fills while the method runs."""

from steerboard.methods.contract import Chart

OWN, FROZEN, MEAN = "MaskEmbed", "Frozen encoder", "Each position's mean"
ORIGINAL, EARLIER, POSITION = "Original", "Original, second-to-last block", "Position alone"

LOSS = Chart(
    "loss",
    "Reproducing the teacher",
    "Epoch",
    "Error on test images",
    "A rise means that it is learning its training images by heart. The last epoch is kept, whatever this shows.",
    y_format=".2f",
)
