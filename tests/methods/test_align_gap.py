"""Aligning an agent, by the brief's exact checks."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from steerboard import InputError
from steerboard.files.writing import csv_of
from steerboard.methods.align_gap import curriculum, experiment, outcome, reward
from steerboard.methods.align_gap.agents import Agent
from steerboard.methods.align_gap.outcome import summarise
from steerboard.methods.align_gap.reward import RewardModel, Steps, style_reward
from steerboard.methods.align_gap.simulator import environment, play
from steerboard.methods.align_gap.worlds import WORLDS, Episode, lane_reward, next_lane, rows_of
from tests.support import methods

LANES = WORLDS["lanes"]


def script(world, style):
    return lambda states: world.demonstrate(states, style)


def played(world, style, first=0, count=6, noise=0.1):
    return play(world, script(world, style), range(first, first + count), noise)


def model_of(world, episodes):
    torch.manual_seed(0)
    return RewardModel(world, 4, steps := Steps.of(episodes)), steps, np.arange(len(steps.ages))


def table(world, episodes):
    rows = list(rows_of(world, episodes))
    return csv_of(list(rows[0]), [list(row.values()) for row in rows]).decode("utf-8-sig")


def test_the_lane_world_pays_what_the_brief_found():
    assert [played(LANES, style, noise=0)[0].task_reward(LANES) for style in (0, 0.75)] == pytest.approx([49.9, 35])


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_a_recorded_episodes_reward_is_the_environments_own(world):
    [episode], game = played(world, 0.5, count=1), environment(world)
    game.reset(seed=0)
    paid = sum(game.step(int(action) if world.choices else [action])[1] for action in episode.actions)
    assert episode.task_reward(world) == pytest.approx(paid, rel=1e-4)


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_calibration_pays_nothing_for_the_base_agents_ways_and_ignores_a_constant(world):
    model, own, ends = model_of(world, played(world, 0, count=2, noise=0))
    assert style_reward(model, own, ends, script(world, 0)) == pytest.approx(0, abs=1e-5)
    before = style_reward(model, own, ends, script(world, 1))
    model.head.bias.data += 3
    assert abs(before).max() > 1e-3
    assert style_reward(model, own, ends, script(world, 1)) == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("schedule", ["linear", "exponential"])
def test_alpha_rises_from_0_to_its_cap(schedule):
    values = [curriculum.alpha(step / 50, schedule, 0.6) for step in range(51)]
    assert (values == sorted(values), values[0], values[-1]) == (True, 0, pytest.approx(0.6, abs=0.002))
    assert [curriculum.mixed(2, 10, alpha) for alpha in (0, 0.25, 1)] == [2, 4, 10]


@pytest.mark.parametrize(("alpha", "lane"), [(0, 0), (0.2, 0), (0.3, 3), (1, 3)])
def test_value_iteration_on_the_mix_settles_in_the_lane_that_pays_best(alpha, lane):
    """The style pays 1 in lane 3, where the task pays 0.3 less. So it wins above α = 0.3/1.3."""
    ahead, values = next_lane(np.arange(5)[:, None], np.arange(3)), np.zeros(5)
    for _ in range(2_000):
        values = (worth := curriculum.mixed(lane_reward(ahead), ahead == 3, alpha) + 0.99 * values[ahead]).max(1)
    [episode] = play(LANES, lambda states: worth.argmax(1)[states[:, 0]], [0])
    assert episode.style(LANES) == lane


def test_a_window_ends_at_its_episodes_start():
    first, second = played(LANES, 0.75, count=1) + played(LANES, 0, count=1)
    model, joined, ends = model_of(LANES, [first, second])
    alone = style_reward(model, Steps.of([second]), ends[:50], None)
    assert style_reward(model, joined, ends[50:], None) == pytest.approx(alone, abs=1e-5)
    model.positions.data[:-1] += torch.randn(3, reward.WIDTH)  # Where the first step has only padding.
    moved = style_reward(model, joined, ends[50:52], None)
    assert (moved == pytest.approx(alone[:2], abs=1e-5), moved[0]) == (False, pytest.approx(alone[0], abs=1e-5))


@pytest.mark.parametrize(("style", "low", "high"), [(0.75, 0.9, 1), (0, 0.4, 0.6)])
def test_the_reward_model_tells_styles_apart_and_not_a_policy_from_itself(style, low, high):
    shown, own, losses = played(LANES, style), played(LANES, 0, first=50), []
    accuracy = reward.fit(model_of(LANES, shown + own)[0], shown, own, 20, 0, lambda *point: losses.append(point[2]))
    assert low <= accuracy <= high
    assert (losses[0] == pytest.approx(math.log(2), abs=0.1)) == (style == 0)


@pytest.mark.parametrize("name", ["lanes", "Pendulum-v1"])
def test_old_steps_in_the_buffer_follow_the_current_alpha(name):
    world = WORLDS[name]
    own = {"world": world, "style": lambda steps, ends: steps.ages[ends] + 1_000}
    agent = Agent(world, 0, world.length + 10, replay_buffer_class=curriculum.MixedBuffer, replay_buffer_kwargs=own)
    agent.model.train = lambda **_: None
    agent.learn(lambda step: None)
    buffer, places = agent.model.replay_buffer, np.array([3, world.length + 2])
    task = buffer._get_samples(places).rewards[:, 0].numpy()
    assert task == pytest.approx(world.reward(buffer._steps.states[places], buffer._steps.actions[places]), abs=1e-4)
    buffer.alpha = 0.5
    assert buffer._get_samples(places).rewards[:, 0].numpy() == pytest.approx(np.add(task, [1_003, 1_002]) / 2)


def test_an_upload_reads_in_any_order_of_rows_and_a_move_off_the_road_is_a_stay():
    episodes = [*played(LANES, 0.75, count=3), Episode(np.zeros((2, 1)), np.zeros(2))]
    header, *lines = table(LANES, episodes).splitlines()
    shown, _ = methods.read("align_gap", {"d.csv": "\n".join([header, *lines[::-1]])})
    assert [each.actions.tolist() for each in shown.episodes[::-1]] == [
        *(e.actions.tolist() for e in episodes[:3]),
        [1, 1],
    ]
    assert (shown.simulated, shown.warnings[0][:22]) == (False, "1 of 4 demonstrations ")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("episode,lane,action\n1,5,1", r"ow 2.*lane.*whole number from 0 to 4"),
        ("episode,lane,action\n1,2,0.5", "whole number from 0 to 2"),
        ("episode,lane,action\n1,2,", "whole number from 0 to 2"),
        ("episode,step,lane,action\n1,1,2,1\n1,1,2,1", "has this step twice"),
        ("episode,lane,action\n1,2,1\n2,2,1", "at least 4 episodes"),
        ("episode,cos,sin,angular_speed,action\n1,1,0,0,0", "suit the world Pendulum-v1"),
    ],
)
def test_bad_demonstrations_are_refused(content, complaint):
    with pytest.raises(InputError, match=complaint):
        methods.read("align_gap", {"d.csv": content})


@pytest.mark.slow
def test_the_agent_takes_on_an_uploaded_style_at_its_known_cost():
    file, size = {"d.csv": table(LANES, played(LANES, 0.75, count=10))}, {"base_steps": 1_500, "align_steps": 2_000}
    found = methods.run("align_gap", file, whole := methods.Notebook(), reward_steps=60, trials=2, **size)
    rewards = [found.metrics[f"task_reward/{name}"] for name in ("Unchanged agent", "ALIGN-GAP")]
    before, after = (found.sheets[name].columns["lane"][-1] for name in ("before", "after"))
    assert (before, found.warnings) == (0, [])
    assert after in (2, 3, 4)  # With calibration, the luck of training can leave it a lane off.
    assert rewards == pytest.approx([49.9, 50 - 5 * after], abs=0.2)

    base = whole.files["agent-before.safetensors"]
    cut = methods.Notebook(0, dict(list(whole.steps.items())[:-1]), whole.files)
    again = methods.run("align_gap", file, cut, reward_steps=60, trials=2, **size)
    assert (methods.repeatable(again), cut.files["agent-before.safetensors"]) == (methods.repeatable(found), base)


@pytest.mark.slow
@pytest.mark.parametrize("world", ["Pendulum-v1", "CartPole-v1"])
def test_gymnasiums_worlds_run_and_own_up_to_an_untrained_agent(world, monkeypatch):
    monkeypatch.setattr(experiment, "CHECKS", 2)  # Playing episodes for the charts takes most of a run this small.
    found = methods.run("align_gap", world=world, base_steps=100, align_steps=100, reward_steps=10, trials=2)
    assert ("are simulated" in found.warnings[0], "had not mastered" in " ".join(found.warnings)) == (True, True)
    assert len(found.scores) == 8


@pytest.mark.parametrize(("lane", "said"), [(0.1, "came no clearly closer"), (2, "came closer")])
def test_a_trifling_move_is_not_called_closer_and_a_better_baseline_is_named(lane, said):
    def episodes(lane):
        [first, *_] = played(LANES, 0.75)
        return [first._replace(states=np.full(first.states.shape, lane))] * 3

    agents = {outcome.OWN: episodes(lane), "Cloning": episodes(3), outcome.BEFORE: episodes(0)}
    shown = SimpleNamespace(episodes=episodes(3), simulated=False, warnings=[])
    found = summarise(LANES, shown, agents, 1, 1)
    assert (said in found.verdict, found.notes[0].startswith("“Cloning” came closer, to 0.00")) == (True, True)
