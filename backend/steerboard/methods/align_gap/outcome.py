"""The method's charts and outcome: each agent's distance from the demonstrated style, and its task reward."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from steerboard.measures.reporting import stated
from steerboard.methods.align_gap.data import Demonstrations
from steerboard.methods.align_gap.worlds import Episode, World, rows_of
from steerboard.methods.contract import Chart, Downloads, Outcome, Sheet
from steerboard.methods.estimates import brief, difference, direction, mean, values_of

OWN, BEFORE, SHOWN = "ALIGN-GAP", "Unchanged agent", "Demonstrator"

STYLE = Chart(
    "style",
    "Taking on the style",
    "Steps of alignment",
    "Distance from the shown style",
    "The mean of five test episodes at each point. Lower is closer.",
    y_format=".2f",
)
RETURN = Chart(
    "return",
    "What it costs in the task",
    "Steps of alignment",
    "Task reward in an episode",
    "In the same five episodes. A dip is skill that was lost on the way.",
)
BASE = Chart(
    "base",
    "First, the agent learns its task",
    "Steps",
    "Task reward in an episode",
    "The agent that did best here is the one that gets aligned.",
)
REWARD = Chart(
    "reward",
    "Telling the demonstrator from the agent",
    "Update",
    "Reward model's loss",
    "At 0.69 it cannot tell them apart. The update with the lowest held-out loss is kept.",
    y_format=".2f",
)

AGENT_FILE = "agent.safetensors"
PLAYED_BACK, TELLS_APART = 10, 0.65
NEGLIGIBLE = 0.1  # A change below this share of the starting distance is too small to count.


def distances(world: World, episodes: Sequence[Episode], shown: Sequence[Episode]) -> list[float]:
    target = fmean(each.style(world) for each in shown)
    return [abs(each.style(world) - target) for each in episodes]


def summarise(
    world: World, shown: Demonstrations, played: Mapping[str, Sequence[Episode]], accuracy: float, cap: float
) -> Outcome:
    everyone = {**played, SHOWN: shown.episodes}
    away = {name: distances(world, episodes, shown.episodes) for name, episodes in everyone.items()}
    earned = {name: [each.task_reward(world) for each in episodes] for name, episodes in everyone.items()}
    scores, returns = ([mean(name, each) for name, each in values.items()] for values in (away, earned))
    gained = {name: difference(earned[name], earned[BEFORE]) for name in played if name != BEFORE}
    rows = [
        {
            "Agent": name,
            world.style_title: brief(mean(name, (each.style(world) for each in episodes)), ".2f"),
            "Task reward": brief(task_reward, ",.1f"),
            "Change in task reward": brief(gained[name], "+,.1f") if name in gained else None,
            "Gap to the demonstrator's reward": round(fmean(earned[name]) - fmean(earned[SHOWN]), 1),
        }
        for (name, episodes), task_reward in zip(everyone.items(), returns, strict=True)
    ]
    moved = {-1: "came closer to", 0: "came no clearly closer to", 1: "moved away from"}
    step = difference(away[OWN], away[BEFORE])
    # Episodes that all end alike make even a tiny change look significant.
    trend = direction(step) if abs(step.value or 0) >= NEGLIGIBLE * fmean(away[BEFORE]) else 0
    verdict = (
        f"The agent {moved[trend]} the shown style: its distance went from "
        f"{fmean(away[BEFORE]):.2f} to {stated(scores[0], '.2f')}. Its task reward changed by "
        f"{stated(gained[OWN], '+,.1f')}, to {fmean(earned[OWN]):,.1f} against the demonstrator's "
        f"{fmean(earned[SHOWN]):,.1f}."
    )
    notes = [
        f"Style here is the {world.style_title.lower()}, as a mean over an episode's second half. The style's share of "
        f"the reward rose to {cap:.0%}.",
        f"The reward model orders {accuracy:.0%} of pairs rightly in two held-out episodes a side, which also chose "
        "when it stopped: a rough figure.",
        "The intervals leave out the luck of training, and have no width where every episode is the same. Try "
        "several seeds before you rely on this.",
    ]
    warnings = ["The demonstrations, and so the preferences, are simulated."] if shown.simulated else []
    warnings += shown.warnings
    if fmean(earned[BEFORE]) < world.competent:
        warnings.append(
            f"The agent had not mastered its task before alignment: it earned {fmean(earned[BEFORE]):,.0f}, where a "
            f"trained one earns {world.competent:,.0f} or more. Choose a larger size."
        )
    best = min(played, key=lambda name: fmean(away[name]))
    if fmean(away[OWN]) - fmean(away[best]) >= NEGLIGIBLE * fmean(away[BEFORE]) and best not in (OWN, BEFORE):
        notes.insert(0, f"“{best}” came closer, to {fmean(away[best]):.2f}, and earned {fmean(earned[best]):,.1f}.")
    if accuracy < TELLS_APART:
        warnings.append(
            "The reward model can hardly tell the demonstrations from the agent, so it has little to teach."
        )
    metrics = values_of("distance", scores) | values_of("task_reward", returns)
    sheets = {"agents": Sheet.of("Style and task reward, with 95% intervals", rows)}
    for key, name in (("after", OWN), ("before", BEFORE), ("shown", SHOWN)):
        sheets[key] = Sheet.of(f"Episodes {key}", list(rows_of(world, everyone[name][:PLAYED_BACK])))
    downloads: Downloads = {AGENT_FILE: "The aligned agent's weights"}
    return Outcome(verdict, scores, metrics | {"reward_accuracy": accuracy}, notes, warnings, sheets, downloads)
