"""PaLD (Lei, Hsu and Chen): how much of a text an LLM wrote, and which sentences.

Everything rests on a text score T (`scorers`, `networks`). `share` estimates the share from it, and `search` finds the
sentences. Steerboard's own detector runs beside them, and its encoder is one of the scorers.
"""

from steerboard.detect.example import example_table
from steerboard.methods.contract import Input, Inputs, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.pald import data, outcome
from steerboard.serving.models import DETECTOR

METHOD = Method(
    name="pald",
    title="Compare detectors of LLM text",
    question="On texts whose authors you know, how well does each detector estimate the share that an LLM wrote, and "
    "find its sentences?",
    group="Other data",
    paper=Paper(
        "PaLD: Detection of Text Partially Written by Large Language Models",
        "Lei, Hsu and Chen",
        "https://openreview.net/forum?id=rWjZWHYPcz",
        "ICLR 2025",
    ),
    departures="The two sentence searches are the paper's. Its full text and code were not available, so the details "
    "of the Bayesian share are ours. Mixed texts are spliced, not filled in by a model, and the detector's "
    "encoder stands in for the paper's RoBERTa.",
    reconstruction=True,
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"calibration_texts": 24, "test_texts": 10, "searched_texts": 4, "levels": 5, "sentences": 4},
            "24 texts to calibrate on and 10 to test, of up to 4 sentences. A minute or two.",
        ),
        "standard": Preset(
            {"calibration_texts": 300, "test_texts": 100, "searched_texts": 30, "levels": 11, "sentences": 8},
            "300 texts to calibrate on and 100 to test, of up to 8 sentences. Many times the work of quick.",
            cores=2,
        ),
        "paper": Preset(
            {"calibration_texts": 3_600, "test_texts": 300, "searched_texts": 300, "levels": 11, "sentences": 10}
            | {"exact_up_to": 10},
            "The paper's 3,600 and 300 texts, with exact searches over 10 sentences. It is meant for a GPU.",
            cores=4,
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "texts",
            "Texts of known authorship",
            "A table with a text column, and a label of human or llm. They are spliced into mixed texts. Texts of one "
            "topic are never both calibrated and tested on.",
            data.ROLES,
            most=10,
        ),
    ),
    example_note="Sentences from Python's manual, spliced with model-written ones on the same subjects.",
    example=lambda settings, seed: Inputs({"texts": [example_table()]}),
    read=lambda inputs, settings: data.read_topics(inputs.tables["texts"]),
    run=lazy_experiment(__name__),
    measure=Measure(
        "Error of the share",
        "How far the estimate lay from the known share, as a mean over the test texts with its 95% interval. Lower is "
        "better.",
        ".1%",
    ),
    own_series=outcome.NAMES["pald"],
    charts=(outcome.ESTIMATES, outcome.BY_SHARE, outcome.SEARCHES),
    models=(DETECTOR.name,),
)
