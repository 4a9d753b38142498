"""The charts that fill while the method runs, and what each model is called in them."""

from typing import NamedTuple

from steerboard.methods.contract import Chart

AUDITED, TEXT, DELIMITERS, SEGMENTS = "As it is", "Text headers", "Delimiters", "Segments (ISE)"


class Arm(NamedTuple):
    form: str
    adversarial: bool

    @property
    def name(self) -> str:
        return self.form if self.adversarial else f"{self.form}, clean data"


ARMS = [Arm(form, adversarial) for adversarial in (True, False) for form in (SEGMENTS, DELIMITERS, TEXT)]
OWN = SEGMENTS

TRADE_OFF = Chart(
    "trade_off",
    "Resistance against usefulness",
    "Words shared with the right answer, unattacked (F1, 0 to 1)",
    "Hidden instructions obeyed",
    "Lower right is better. A model that talks nonsense obeys nothing, so read both.",
    mark="point",
    y_format=".0%",
)
LOSS = Chart(
    "loss",
    "Training",
    "Update",
    "Loss",
    "Unless a name says clean data, half the tasks hide an instruction that must be ignored.",
    y_format=".2f",
)
MECHANISM = Chart(
    "mechanism",
    "Why segments can help",
    "Update",
    "Accuracy",
    "A toy transformer meets the same tokens twice: once a command is the user's, and once it is forged in the data. "
    "Without segments it cannot pass 50%. This shows the mechanism, and is no result about your model.",
    y_format=".0%",
)
