"""PiCO (Ning et al.): ranking models by peer review.

Models judge one another's answers. A better model should be a better judge, so each reviewer's weight is made to agree
with its own score, and the weakest reviewers are dropped (`votes.peer_review.consistency`).
"""

from steerboard.methods.contract import Input, Method, Paper, Preset
from steerboard.methods.pico.data import ANSWER_ROLES, REVIEW_ROLES, Settings, example, read
from steerboard.methods.pico.experiment import ELIMINATION, LOSS, NOISE, experiment
from steerboard.votes.layouts import vote_sheets
from steerboard.votes.peer_review.baselines import OWN
from steerboard.votes.peer_review.outcome import AGREEMENT
from steerboard.votes.roles import ROLES

METHOD = Method(
    name="pico",
    title="Rank models by peer review",
    question="From models' verdicts on one another's answers, which is best, and which judges deserve trust?",
    group="Alignment",
    paper=Paper(
        "PiCO: Peer Review in LLMs based on Consistency Optimization",
        "Ning, Yang, Liu, Yao, Liu, Tian, Song and Yuan",
        "https://arxiv.org/abs/2402.01830",
        "ICLR 2025",
    ),
    departures="Scores are divided by the reviews' total weight and not by their count, and the code's small bonus "
    "for upsets is left out. When elimination stops, the intervals and the test for a signal are ours.",
    settings=Settings,
    presets={
        "quick": Preset({"resamples": 200, "models": 8, "questions": 40}, "200 resamples. Seconds."),
        "standard": Preset({"resamples": 1_000, "models": 8, "questions": 80}, "1,000 resamples. Under a minute."),
        "paper": Preset(
            {"resamples": 1_000, "models": 15, "questions": 80}, "The same, with the paper's 15 models in the example."
        ),
    },
    inputs=(
        Input(
            "reviews",
            "Reviews",
            "A row for each verdict, with model_a, model_b, winner, judge and question_id. MT-Bench's files read as "
            "they are.",
            REVIEW_ROLES,
            reader=vote_sheets,
        ),
        Input(
            "votes",
            "People's votes",
            "On the same models, to check the judges by.",
            ROLES,
            required=False,
            reader=vote_sheets,
        ),
        Input(
            "answers",
            "The answers",
            "With question_id, model and answer, to see whether the judges go by length.",
            ANSWER_ROLES,
            required=False,
        ),
    ),
    example_note="Simulated judges and votes. By design, its better models judge better, which is what PiCO assumes.",
    example=example,
    read=read,
    run=experiment,
    measure=AGREEMENT,
    own_series=OWN,
    charts=(NOISE, ELIMINATION, LOSS),
)
