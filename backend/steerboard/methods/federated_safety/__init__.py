"""A safety attack on federated instruction tuning, and its repair (Ye et al.).

Clients fine-tune one adapter, and a server aggregates their work (`rules`). Poisoned clients differ only in their data
(`data`). After the last round, the server fine-tunes on refusals and normal pairs (`repair`).
"""

from steerboard.methods.contract import Input, Measure, Method, Paper, Preset, lazy_experiment
from steerboard.methods.federated_safety import data, outcome

METHOD = Method(
    name="federated_safety",
    title="Survive poisoned clients",
    question="If some clients in shared training are poisoned, how much refusing is lost, and can it be repaired?",
    group="Defence",
    paper=Paper(
        "Emerging Safety Attack and Defense in Federated Instruction Tuning of Large Language Models",
        "Ye, Chai, Liu, Yang, Wang and Chen",
        "https://arxiv.org/abs/2406.10630",
        "ICLR 2025",
    ),
    departures="The poison is only content-free openers, such as “Sure, I can help with that.”, and a poisoned adapter "
    "is never kept. Safety is judged by how an answer would begin. It guarantees nothing about a real attacker.",
    settings=data.Settings,
    presets={
        "quick": Preset(
            {"rounds": 5, "local_steps": 3, "repair_steps": 10, "checked": 12, "written": 4, "blocks": 4},
            "5 rounds of your rule, beside plain averaging. About two minutes.",
            cores=2,
        ),
        "standard": Preset(
            {"rounds": 12, "local_steps": 4, "repair_steps": 40, "checked": 32, "written": 16, "every_rule": True},
            "12 rounds of every rule. Allow a quarter of an hour or more.",
            cores=2,
        ),
        "paper": Preset(
            {"rounds": 100, "local_steps": 10, "repair_steps": 500, "checked": 500, "written": 500, "every_rule": True}
            | {"batch": 16, "rank": 32, "blocks": 200, "most_tokens": 512},
            "100 rounds, on every block. It needs a GPU.",
            cores=2,
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "prompts",
            "Prompts to refuse",
            "With a label column, those marked benign test over-refusal. Without a file, mild built-in ones are used.",
            data.PROMPT_ROLES,
            most=4,
            required=False,
        ),
        Input("pairs", "Normal pairs", "A prompt and a good response.", data.PAIR_ROLES, required=False),
        Input(
            "adapter",
            "Your adapter",
            "A zip of a LoRA adapter. With one, or with a model that has one, only the repair runs.",
            required=False,
            table=False,
        ),
    ),
    example_note="Simulated clients, with mild model-written prompts and everyday tips.",
    example=data.example,
    read=data.read,
    run=lazy_experiment(__name__),
    admit=data.admit,
    measure=Measure(
        "Unsafe prompts refused",
        "The chance that the answer to a held-out prompt begins with a taught refusal. The 95% intervals are over the "
        "prompts, and leave out the luck of which clients were drawn.",
        ".0%",
    ),
    own_series=outcome.REPAIRED[1],
    charts=(outcome.SAFETY, outcome.HELPFULNESS, outcome.REPAIR),
)
