"""Rethinking reward modelling (Sun, Shen and Ton).

A reward need only put answers in the right order, so a plain classifier can stand in for Bradley-Terry. The heads are
in `training.heads`. They are compared on held-out votes (`accuracy`), and against a simulated annotator (`study`).
"""

from steerboard.methods import preferences
from steerboard.methods.contract import Measure, Method, Outcome, Paper, Preset, Run
from steerboard.methods.reward_models import accuracy, outcome, study
from steerboard.methods.reward_models.data import FEWEST_PROMPTS, HEADS, Settings
from steerboard.votes.preferences import Preferences


def run(data: Preferences, settings: Settings, run: Run) -> Outcome:
    prompts = study.prompts_among(data.pairs, settings, run.seed)
    run.plan(accuracy.STEPS + (study.steps(prompts) if prompts else 0))
    result = accuracy.compare(data, settings, run)
    if prompts:
        study.simulate(prompts, settings, run, result)
    elif settings.study_prompts:
        result.notes.append(f"The simulated what-ifs need {study.FEWEST_PROMPTS} short prompts, so they were left out.")
    return result


METHOD = Method(
    name="reward_models",
    title="Turn votes into a scorer",
    question="Can a scorer learn what your votes prefer, and how many votes of what kind are worth collecting?",
    group="Alignment",
    paper=Paper(
        "Rethinking Reward Modeling in Preference-based Large Language Model Alignment",
        "Sun, Shen and Ton",
        "https://arxiv.org/abs/2411.04991",
        "ICLR 2025",
    ),
    departures="A small sentence encoder stands in for Gemma's embeddings, and a relevance model for the gold reward. "
    "Splits go by prompt, the best epoch is kept, and best-of-N is exact. The linear head is our addition.",
    settings=Settings,
    presets={
        "quick": Preset(
            {"most_pairs": 500, "study_prompts": 24, "candidates": 6, "answer_tokens": 20, "study_pairs": 200}
            | {"width": 64, "members": 1, "folds": 4},
            "Up to 500 pairs, and what-ifs on 24 prompts. About a minute.",
            cores=2,
        ),
        "standard": Preset(
            {"most_pairs": 10_000, "study_prompts": 120, "candidates": 10, "answer_tokens": 32, "study_pairs": 2_000}
            | {"width": 64, "members": 1, "folds": 5},
            "Up to 10,000 pairs, and what-ifs on 120 prompts. Ten to twenty minutes.",
            cores=2,
        ),
        "paper": Preset(
            {"most_pairs": 50_000, "study_prompts": 2_000, "candidates": 50, "answer_tokens": 128}
            | {"study_pairs": 10_000, "width": 1_024, "members": 10, "folds": 5},
            "The paper's networks and 10,000 simulated labels. It writes 100,000 answers, which needs a GPU.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(preferences.PAIRS,),
    example_note=preferences.EXAMPLE_NOTE,
    example=preferences.example,
    read=lambda inputs, settings: preferences.read_pairs(inputs, FEWEST_PROMPTS),
    run=run,
    measure=Measure(
        "Agreement with held-out votes",
        "The share of pairs in which the preferred answer scores higher, on prompts that the scorer did not learn "
        "from. A tie is half. The 95% intervals allow for pairs that share a prompt.",
        ".1%",
    ),
    own_series=HEADS["linear"],
    charts=(outcome.LEARNING, outcome.BEST_OF, outcome.NOISE, outcome.PAIRING, outcome.BUDGET),
)
