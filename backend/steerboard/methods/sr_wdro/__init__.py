"""Provable Robust Overfitting Mitigation in Wasserstein Distributionally Robust Optimization. Liu et al., ICLR 2025.

Each batch is made worse in two moves: its rows are perturbed within about ε (`perturbation`), and then reweighted
within a KL divergence of γ (`reweighting`). The classifier takes a step on that batch's loss (`learner`).
"""

from steerboard.methods import classifying, shapes
from steerboard.methods.contract import Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.sr_wdro import data, outcome
from steerboard.training.classifiers.data import ROLES

METHOD = Method(
    name="sr_wdro",
    title="Train a robust classifier",
    question="Can my classifier withstand small, deliberate changes, and does that last as training goes on?",
    group="Robustness",
    paper=Paper(
        "Provable Robust Overfitting Mitigation in Wasserstein Distributionally Robust Optimization",
        "Liu, Wang, Zhu, Miao and Gao",
        "https://arxiv.org/abs/2503.04315",
        "ICLR 2025",
    ),
    departures="The reweighting is solved as one root, ε and γ grow over the first epochs, and the built-in networks "
    "are far smaller than ResNet-18. The paper's bound says nothing at these sizes, so this is no certificate.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"training_epochs": 12, "rows": 500, "attack_steps": 2, "watched": 100, "batch": 32},
            "Five classifiers, each 12 epochs on up to 500 examples.",
        ),
        "standard": Preset(
            {"training_epochs": 40, "rows": 1_000, "attack_steps": 5, "watched": 200, "batch": 64},
            "40 epochs on up to 1,000 examples.",
            cores=2,
        ),
        "paper": Preset(
            {"training_epochs": 200, "rows": 50_000, "attack_steps": 10, "watched": 1_000, "batch": 128},
            "200 epochs on up to 50,000 examples, on a GPU if there is one.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        classifying.examples_input(
            "A zip of images with a folder for each class, or a table with a label column.", ROLES
        ),
        classifying.CLASSIFIER,
    ),
    example_note="Drawn shapes of four kinds.",
    example=lambda settings, seed: shapes.example(1_000, 400, seed, ROLES),
    read=data.read,
    run=lazy_experiment(__name__),
    measure=Measure(
        "Accuracy under attack",
        "On test examples, each changed by up to ε in 20 steps of PGD. A stronger attack may do better. The intervals "
        "are 95%.",
        ".1%",
    ),
    own_series=outcome.OWN,
    charts=(outcome.ROBUST, outcome.CLEAN, outcome.GAP, outcome.LOSS),
)
