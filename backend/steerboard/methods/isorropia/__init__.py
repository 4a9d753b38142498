"""Isorropia: the stable matching whose worse-off side is best off.

Wu, U and Karras, "Balancing Bias in Two-sided Markets for Fair Stable Matchings", ICLR 2025. The balance cost of a
matching is max(c_A, c_B), where c is a side's sum of partner ranks. `rotations` lays out the stable matchings, and
`search` finds the one that costs least.
"""

from steerboard.methods.contract import Input, Inputs, Measure, Method, Paper, Preset
from steerboard.methods.isorropia.data import Settings, example_tables
from steerboard.methods.isorropia.experiment import experiment
from steerboard.methods.isorropia.outcome import SEARCH, TRADE_OFF
from steerboard.methods.isorropia.preferences import ROLES, read_markets

METHOD = Method(
    name="isorropia",
    title="Fair stable pairing",
    question="How should two groups who rank each other be paired, so that no two would rather leave together and "
    "neither side carries most of the disappointment?",
    group="Other data",
    paper=Paper(
        "Balancing Bias in Two-sided Markets for Fair Stable Matchings",
        "Wu, U and Karras",
        "https://openreview.net/forum?id=qykpnEWf2J",
        "ICLR 2025",
    ),
    departures="The search follows a 2023 draft of the authors' algorithm, with two repairs and two added bounds. The "
    "paper's own text and code were not available. Ties, gaps and unequal sides are outside it, and follow our rules.",
    reconstruction=True,
    settings=Settings,
    presets={
        "quick": Preset({"people": 100, "time_limit": 30}, "100 people a side in the example. A few seconds."),
        "standard": Preset({"people": 1_000, "time_limit": 120}, "1,000 people a side in the example. A few seconds."),
        "paper": Preset(
            {"people": 2_000, "time_limit": 3_600},
            "2,000 people a side in the example, and up to an hour for a hard search. The paper's sizes are not known.",
        ),
    },
    inputs=(
        Input(
            "preferences",
            "Preferences",
            "A file for each side, or one with a side column. A row holds a name and then that person's choices, best "
            "first. A grid of ranks or scores works too, and so does a row for each rating.",
            ROLES,
            most=2,
        ),
    ),
    example_note="Made-up mentors and mentees, whose lists are drawn from the seed.",
    example=lambda settings, seed: Inputs({"preferences": example_tables(settings.people, settings.tastes, seed)}),
    read=lambda inputs, settings: read_markets(inputs.tables["preferences"], settings.layout, settings.unranked),
    run=experiment,
    measure=Measure(
        "Balance cost",
        "The worse-off side's sum of partner ranks, where a first choice counts 1. Lower is fairer. For given lists "
        "these figures are exact. The side that proposes is the one that deferred acceptance favours.",
        ",.0f",
    ),
    own_series="Isorropia",
    charts=(TRADE_OFF, SEARCH),
)
