"""Adaptive Energy Alignment for Accelerating Test-Time Adaptation. Choi et al., ICLR 2025.

Shifted inputs have a higher energy than familiar ones. After predicting each batch, the classifier takes one step
(`adapter`) that lowers its entropy, lowers its high energies, and aligns its logits with their class's.
"""

from steerboard.files.pictures import table_or_pictures
from steerboard.methods import classifying, shapes
from steerboard.methods.aea import data, outcome
from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.training.classifiers.data import OPTIONAL_LABEL

METHOD = Method(
    name="aea",
    title="Adapt to shifted images",
    question="Can my classifier recover on noisy, blurred or unfamiliar images, with no new labels?",
    group="Robustness",
    paper=Paper(
        "Adaptive Energy Alignment for Accelerating Test-Time Adaptation",
        "Choi, Kim, Park, Lee, Park, Han and Moon",
        "https://openreview.net/forum?id=sEMJ1PLSZR",
        "ICLR 2025",
    ),
    departures="The corruptions follow CIFAR10-C's recipes, and are not its files. The exported classifier keeps "
    "the stream's batch statistics, so that it can answer one image at a time.",
    settings=data.Settings,
    presets={
        "quick": Preset({"streamed": 4_000, "training_epochs": 10}, "A stream of up to 4,000 images."),
        "standard": Preset({"streamed": 5_000, "training_epochs": 20}, "Up to 5,000 images.", cores=2),
        "paper": Preset(
            {"streamed": 10_000, "training_epochs": 200}, "Up to 10,000 images, on a GPU if there is one.", 2, 1
        ),
    },
    inputs=(
        Input(
            "data",
            "Clean images",
            "A zip with a folder for each class. They train the classifier, and with no shifted images, a corrupted "
            "copy of the test ones is the stream.",
            OPTIONAL_LABEL,
            required=False,
            reader=table_or_pictures,
        ),
        Input(
            "shifted",
            "Shifted images",
            "A zip of your own stream. It needs no labels; any that it has only score the answers.",
            OPTIONAL_LABEL,
            required=False,
            reader=table_or_pictures,
        ),
        classifying.CLASSIFIER,
    ),
    example_note="Drawn shapes of four kinds, on which a small classifier is first trained.",
    example=lambda settings, seed: shapes.example(1_000, min(settings.streamed, 5_000), seed, OPTIONAL_LABEL),
    read=data.read,
    run=lazy_experiment(__name__),
    measure=Measure(
        "Accuracy on the stream",
        "Each batch is answered before it is learnt from. The intervals are 95%, for this order of the stream.",
        ".1%",
    ),
    own_series=outcome.OWN,
    charts=(outcome.GAP, outcome.ENERGY, outcome.ERROR, outcome.COMMONEST, classifying.TRAINING),
)
