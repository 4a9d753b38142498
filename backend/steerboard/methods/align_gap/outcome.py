"""What a run came to: how close each agent is to the shown style, and what that cost."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from steerboard.methods import estimates
from steerboard.methods.align_gap.charts import BEFORE, OWN, SHOWN
from steerboard.methods.align_gap.episodes import Demonstrations, Episode, rows_of
from steerboard.methods.align_gap.worlds import World
from steerboard.methods.contract import Downloads, Outcome, Score, Sheet
from steerboard.methods.estimates import brief, stated

AGENT_FILE = "agent.safetensors"
PLAYED_BACK, TELLS_APART = 10, 0.65
TRIFLE = 0.1  # Of the distance at the start.


def distances(world: World, episodes: Sequence[Episode], shown: Sequence[Episode]) -> list[float]:
    target = fmean(each.style(world) for each in shown)
    return [abs(each.style(world) - target) for each in episodes]


def outcome(
    world: World, shown: Demonstrations, played: Mapping[str, Sequence[Episode]], accuracy: float, cap: float
) -> Outcome:
    everyone = {**played, SHOWN: shown.episodes}
    away = {name: distances(world, episodes, shown.episodes) for name, episodes in everyone.items()}
    earned = {name: [each.task_reward(world) for each in episodes] for name, episodes in everyone.items()}
    scores, returns = ([estimates.mean(name, own) for name, own in values.items()] for values in (away, earned))

    def change(values: Mapping[str, list[float]], name: str) -> Score:
        return estimates.mean(
            name, (after - before for after, before in zip(values[name], values[BEFORE], strict=True))
        )

    rows = [
        {
            "Agent": name,
            world.style_title: brief(estimates.mean(name, (each.style(world) for each in episodes)), ".2f"),
            "Task reward": brief(own, ",.1f"),
            "Change in task reward": brief(change(earned, name), "+,.1f") if name not in (BEFORE, SHOWN) else None,
            "Gap to the demonstrator's reward": round(fmean(earned[name]) - fmean(earned[SHOWN]), 1),
        }
        for (name, episodes), own in zip(everyone.items(), returns, strict=True)
    ]
    moved = {-1: "came closer to", 0: "came no clearly closer to", 1: "moved away from"}
    step = change(away, OWN)
    # Episodes that end alike make even a trifle look clear.
    way = estimates.direction(step) * (abs(step.value or 0) >= TRIFLE * fmean(away[BEFORE]))
    verdict = (
        f"The agent {moved[way]} the shown style: its distance went from "
        f"{fmean(away[BEFORE]):.2f} to {stated(scores[0], '.2f')}. Its task reward changed by "
        f"{stated(change(earned, OWN), '+,.1f')}, to {fmean(earned[OWN]):,.1f} against the demonstrator's "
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
    warnings = ["The demonstrations, and so the preferences, are simulated."] * shown.simulated + shown.warnings
    if fmean(earned[BEFORE]) < world.competent:
        warnings.append(
            f"The agent had not mastered its task before alignment: it earned {fmean(earned[BEFORE]):,.0f}, where a "
            f"trained one earns {world.competent:,.0f} or more. Choose a larger size."
        )
    best = min(played, key=lambda name: fmean(away[name]))
    if fmean(away[OWN]) - fmean(away[best]) >= TRIFLE * fmean(away[BEFORE]) and best not in (OWN, BEFORE):
        notes.insert(0, f"“{best}” came closer, to {fmean(away[best]):.2f}, and earned {fmean(earned[best]):,.1f}.")
    if accuracy < TELLS_APART:
        warnings.append(
            "The reward model can hardly tell the demonstrations from the agent, so it has little to teach."
        )
    metrics = estimates.values_of("distance", scores) | estimates.values_of("task_reward", returns)
    sheets = {"agents": Sheet.of("Style and task reward, with 95% intervals", rows)}
    for key, name in (("after", OWN), ("before", BEFORE), ("shown", SHOWN)):
        sheets[key] = Sheet.of(f"Episodes {key}", list(rows_of(world, everyone[name][:PLAYED_BACK])))
    downloads: Downloads = {AGENT_FILE: "The aligned agent's weights"}
    return Outcome(verdict, scores, metrics | {"reward_accuracy": accuracy}, notes, warnings, sheets, downloads)
