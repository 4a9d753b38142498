"""Boosting Ray Search Procedure of Hard-label Attacks with Transfer-based Priors. Ma et al., ICLR 2025.

g(θ) is the radius at which the ray from an input along θ changes the classifier's label (`rays`). The search lowers
g by its estimated gradient (`search`), and a surrogate's own gradient is the prior of that estimate (`whitebox`).
"""

from steerboard.methods import classifying, shapes
from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.prior_opt import data, outcome
from steerboard.training.classifiers.data import OPTIONAL_LABEL

METHOD = Method(
    name="prior_opt",
    title="Audit a classifier from its labels",
    question="How small a change flips my classifier's answer, for someone who sees only its labels?",
    group="Robustness",
    paper=Paper(
        "Boosting Ray Search Procedure of Hard-label Attacks with Transfer-based Priors",
        "Ma, Xu, Cheng and Xuan",
        "https://arxiv.org/abs/2507.17577",
        "ICLR 2025",
    ),
    departures="Images stay within their valid range, and the budget is never passed. The classifier runs here: no "
    "remote service is ever asked.",
    settings=data.Settings,
    presets={
        "quick": Preset({"audited": 10, "queries": 1_000, "training_epochs": 10}, "10 examples, 1,000 queries each."),
        "standard": Preset(
            {"audited": 20, "queries": 3_000, "training_epochs": 15}, "20 examples, 3,000 queries each.", cores=2
        ),
        "paper": Preset(
            {"audited": 1_000, "queries": 10_000, "training_epochs": 100},
            "1,000 examples and 10,000 queries each, on a GPU if there is one.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        classifying.examples_input(
            "A zip of images with a folder for each class, or a table with a label column. With your own classifier, "
            "a few without labels will do.",
            OPTIONAL_LABEL,
        ),
        classifying.CLASSIFIER,
        Input(
            "surrogates",
            "Surrogates",
            "Other classifiers of the same classes, such as an attacker might have. With none, they are trained here.",
            most=data.MOST_SURROGATES,
            required=False,
            table=False,
        ),
    ),
    example_note="Drawn shapes of four kinds, on which a small classifier and its surrogates are first trained.",
    example=lambda settings, seed: shapes.example(1_000, 200, seed, OPTIONAL_LABEL),
    read=data.read,
    run=lazy_experiment(__name__),
    measure=Measure(
        "Median change that flips it",
        "The change's length (L2), with pixels from 0 to 1 or numbers in standard deviations. Smaller means a stronger "
        "search, and a weaker classifier. The intervals are 95%.",
        ",.2f",
    ),
    own_series=outcome.OWN,
    charts=(outcome.DISTORTION, outcome.FLIPPED, classifying.TRAINING),
)
