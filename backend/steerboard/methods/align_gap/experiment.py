"""Trains the base agent, fits the reward model, and then aligns the agent beside the baselines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean

import numpy as np
import safetensors.torch
import torch

from steerboard.methods.align_gap import curriculum, outcome, reward
from steerboard.methods.align_gap.agents import Agent
from steerboard.methods.align_gap.data import NOISE, Demonstrations, Settings
from steerboard.methods.align_gap.outcome import AGENT_FILE, distances, summarise
from steerboard.methods.align_gap.reward import RewardModel, Steps, style_reward
from steerboard.methods.align_gap.simulator import play
from steerboard.methods.align_gap.worlds import WORLDS, Array, Episode, World
from steerboard.methods.contract import Outcome, Run

# For each arm: whether it calibrates the reward, and whether it follows the curriculum.
ARMS = {
    outcome.OWN: (True, True),
    "Without calibration": (False, True),
    "Without the curriculum": (True, False),
    "Abrupt switch to the raw reward": (False, False),
}
CLONES = {"Cloning from scratch": False, "Fine-tuned by cloning": True}  # True if it starts from the base agent.
CHECKS, WATCHED, RECORDED, CLONING_UPDATES = 20, 5, 10, 1_000
BASE_FILE, REWARD_FILE = "agent-before.safetensors", "reward.safetensors"


def experiment(shown: Demonstrations, settings: Settings, run: Run) -> Outcome:
    study = Study(WORLDS[settings.world], shown.episodes, settings, run)
    run.plan(2 + len(ARMS) + len(CLONES))
    run.step("Learning the task", study.train_base)
    accuracy = run.step("Fitting the reward model", study.fit_reward)
    for name in ARMS:
        run.step(name, partial(study.align, name))
    for name in CLONES:
        run.step(name, partial(study.clone, name))
    played = {name: study.test(name) for name in (*ARMS, *CLONES, outcome.BEFORE)}
    return summarise(study.world, shown, played, accuracy, study.cap)


@dataclass
class Study:
    world: World
    shown: Sequence[Episode]
    settings: Settings
    run: Run

    @property
    def cap(self) -> float:
        return self.world.cap if self.settings.cap is None else self.settings.cap

    @cached_property
    def base(self) -> Agent:
        """The base agent π₀, which is never trained further."""
        return Agent(self.world, self.run.seed, start=self.run.load(BASE_FILE))

    @cached_property
    def recorded(self) -> list[Episode]:
        return play(self.world, self.base.policy, self._seeds("recorded", RECORDED), NOISE)

    def train_base(self) -> None:
        agent, history = Agent(self.world, self.run.seed, self.settings.base_steps), list[float]()

        def report(step: int, episodes: list[Episode]) -> None:
            history.append(self._task_reward(episodes))
            self.run.report(outcome.BASE, outcome.BEFORE, step, history[-1])
            if history[-1] == max(history):
                self.run.save(BASE_FILE, agent.dump())

        agent.learn(partial(self._check, agent, self.settings.base_steps, report))

    def fit_reward(self) -> float:
        def report(update: int, taught: float, held_out: float) -> None:
            self.run.report(outcome.REWARD, "Training", update, taught)
            self.run.report(outcome.REWARD, "Held-out episodes", update, held_out)
            self.run.advance(update / self.settings.reward_steps)

        model = self._reward_model()
        accuracy = reward.fit(model, self.shown, self.recorded, self.settings.reward_steps, self.run.seed, report)
        self.run.save(REWARD_FILE, safetensors.torch.save(model.state_dict()))
        for step in (0, self.settings.align_steps):
            self.run.report(outcome.RETURN, outcome.SHOWN, step, self._task_reward(self.shown))
        return accuracy

    def align(self, name: str) -> None:
        (calibrated, gradual), steps = ARMS[name], self.settings.align_steps
        buffer = {"world": self.world, "style": self._style(calibrated)}
        start, kind = self.run.load(BASE_FILE), curriculum.MixedBuffer
        agent = Agent(self.world, self.run.seed, steps, start, replay_buffer_class=kind, replay_buffer_kwargs=buffer)

        def report(step: int, episodes: list[Episode]) -> None:
            self.run.report(outcome.STYLE, name, step, fmean(distances(self.world, episodes, self.shown)))
            self.run.report(outcome.RETURN, name, step, self._task_reward(episodes))

        def after_step(step: int) -> None:
            rising = curriculum.alpha(step / steps, self.settings.schedule, self.cap)
            agent.model.replay_buffer.alpha = rising if gradual else self.cap
            self._check(agent, steps, report, step)

        self._check(agent, steps, report, 0)
        agent.learn(after_step)
        self.run.save(_file(name), agent.dump())

    def clone(self, name: str) -> None:
        agent = Agent(self.world, self.run.seed, start=self.run.load(BASE_FILE) if CLONES[name] else None)
        agent.clone(self.shown, min(CLONING_UPDATES, self.settings.align_steps), self.run.seed)
        self.run.save(_file(name), agent.dump())

    def test(self, name: str) -> list[Episode]:
        agent = Agent(self.world, self.run.seed, start=self.run.load(_file(name)))
        return play(self.world, agent.policy, self._seeds("test", self.settings.trials))

    def _style(self, calibrated: bool) -> Callable[[Steps, Array], Array]:
        """The style reward, scaled so that on the base agent's episodes it varies as much as the task reward."""
        model, base, seen = self._reward_model(), self.base.policy if calibrated else None, Steps.of(self.recorded)
        model.load_state_dict(safetensors.torch.load(self.run.load(REWARD_FILE)))
        task = self.world.reward(seen.states, seen.actions)
        spread = style_reward(model, seen, np.arange(len(task)), base).std()
        scale = (task.std() or abs(task.mean())) / (spread or 1)
        return lambda steps, ends: scale * style_reward(model, steps, ends, base)

    def _reward_model(self) -> RewardModel:
        seen = Steps.of([*self.shown, *self.recorded])
        torch.manual_seed(self.run.seed)
        return RewardModel(self.world, self.settings.window, seen)

    def _check(self, agent: Agent, steps: int, report: Callable[[int, list[Episode]], None], step: int) -> None:
        if step * CHECKS % steps < CHECKS:
            report(step, play(self.world, agent.policy, self._seeds("watched", WATCHED)))
            self.run.advance(step / steps)

    def _task_reward(self, episodes: Sequence[Episode]) -> float:
        return fmean(each.task_reward(self.world) for each in episodes)

    def _seeds(self, purpose: str, count: int) -> list[int]:
        return np.random.default_rng([self.run.seed, *purpose.encode()]).integers(2**31, size=count).tolist()


def _file(arm: str) -> str:
    return {outcome.OWN: AGENT_FILE, outcome.BEFORE: BASE_FILE}.get(arm, f"agents/{arm.encode().hex()}.safetensors")
