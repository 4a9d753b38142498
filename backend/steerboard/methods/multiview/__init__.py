"""MAMC: one classifier from several views of the same rows.

Lin, Wang, Lyu, Deng, Cai, Lin, Wang and Yang, "Enhance Multi-View Classification Through Multi-Scale Alignment and
Expanded Boundary", ICLR 2025. Each view has an auto-encoder. The views of a row are drawn together, and so are the
rows of a class, inside a boundary that is widened to take in near misses. `network` holds the mathematics.
"""

from steerboard.methods.contract import Input, Measure, Method, Outcome, Paper, Preset, Run, lazy_experiment
from steerboard.methods.multiview import data, outcome
from steerboard.methods.multiview.classifier import Classifier
from steerboard.methods.multiview.views import MOST_VIEWS, ROLES, Rows


def classify(given: tuple[Rows, Classifier | None], settings: data.Settings, run: Run) -> Outcome:
    rows, classifier = given
    if classifier:
        return outcome.of_use(rows, classifier, run)
    # One thread: matrices this small gain little from two, and a resumed run must add its sums in the same order.
    return lazy_experiment(__name__, threads=1)(rows, settings, run)


METHOD = Method(
    name="multiview",
    title="Classify from several views",
    question="When the same rows are described by several sets of measurements, how well do they classify together, "
    "and on which rows do they disagree?",
    group="Other data",
    paper=Paper(
        "Enhance Multi-View Classification Through Multi-Scale Alignment and Expanded Boundary",
        "Lin, Wang, Lyu, Deng, Cai, Lin, Wang and Yang",
        "https://openreview.net/forum?id=t1J2CnDFwj",
        "ICLR 2025",
    ),
    departures="The structure is the paper's (MAMC). Its equations and code were not available, so every formula and "
    "default is ours. The baselines are linear models and ablations, and not the paper's seven rivals.",
    reconstruction=True,
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"rows": 900, "training_rows": 800, "epochs": 30, "splits": 5},
            "5 splits, 30 epochs, and at most 800 training rows. About a minute.",
        ),
        "standard": Preset(
            {"rows": 1_797, "training_rows": 20_000, "epochs": 100, "splits": 10},
            "10 splits, 100 epochs, and at most 20,000 training rows. 10 to 20 minutes for 2,000 rows.",
        ),
        "paper": Preset(
            {"rows": 1_797, "training_rows": 0, "epochs": 100, "splits": 10},
            "The paper's ten 80/20 splits, on all rows, and on a GPU where there is one.",
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "views",
            "Views",
            "A table of numbers for each view, with a shared id column, or one table that holds them all. Labels can "
            "be in any of them. Rows with no label get a prediction.",
            ROLES,
            most=MOST_VIEWS + 1,
        ),
        Input(
            "classifier",
            "Classifier from an earlier run",
            "With one, nothing is trained: it labels the rows.",
            required=False,
            table=False,
        ),
    ),
    example_note="Handwritten digits (Alpaydin and Kaynak, 1998), seen as top, bottom, profiles and frequencies.",
    example=data.example,
    read=data.read,
    run=classify,
    measure=Measure(
        "Accuracy",
        "The share of held-out rows labelled correctly, with its 95% interval. Approaches are scored on the same "
        "rows, so the differences stated in words are sharper than these intervals.",
        ".1%",
    ),
    own_series=outcome.NAMES["mamc"],
    charts=(outcome.BY_EPOCH, outcome.BY_SPLIT),
)
