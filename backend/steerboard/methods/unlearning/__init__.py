"""Adversarial Machine Unlearning. Di, Yu, Vorobeychik and Liu, ICLR 2025, arXiv 2406.07687.

The unlearner minimises L(retained; θ) + α·M(θ, a*(θ)), where a* is the membership auditor's best response to θ and M is
its utility (`game`, `unlearners`). Another test, on rows that no gradient has touched, judges the result (`audit`).
"""

from steerboard.methods import classifying
from steerboard.methods.contract import Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.unlearning import data, outcome

METHOD = Method(
    name="unlearning",
    title="Make a classifier forget",
    question="Does a classifier give away which rows it learnt from, and can it be made to forget some?",
    group="Privacy",
    paper=Paper(
        "Adversarial Machine Unlearning", "Di, Yu, Vorobeychik and Liu", "https://arxiv.org/abs/2406.07687", "ICLR 2025"
    ),
    departures="The default auditor has a squared hinge, which is solved exactly, and the built-in networks are far "
    "smaller than ResNet-18. It guarantees nothing: it shows what one membership test can find.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"training_epochs": 30, "epochs": 20}, "30 epochs of training and 20 of unlearning. Seconds for a table."
        ),
        "standard": Preset(
            {"training_epochs": 40, "epochs": 30}, "40 epochs and 30. A few minutes for 10,000 small images.", cores=2
        ),
        "paper": Preset(
            {"training_epochs": 200, "epochs": 30}, "200 epochs and 30, on a GPU if there is one.", cores=2, gpus=1
        ),
    },
    inputs=(
        classifying.examples_input(
            "A table with a label column, or a zip of images with a folder for each class. Say what to forget in a "
            "forget column or folder, or under Settings.",
            data.FORGET_ROLES,
        ),
        classifying.CLASSIFIER,
    ),
    example_note="scikit-learn's digits with noise added, of which a fifth of the training rows are to be forgotten.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__),
    measure=Measure(
        "Membership test's accuracy",
        "How often a row's loss tells a forgotten row from an unseen one. 50% is guessing, and is the aim. The "
        "intervals are 95%.",
        ".0%",
    ),
    own_series=outcome.OWN,
    charts=(outcome.LEAK, outcome.ACCURACY, classifying.TRAINING),
)
