"""Train each way on the first 60% of the dates, choose its step on the next 20%, and backtest it on the rest."""

import io
import math
from functools import cached_property, partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from steerboard.core import settings as environment
from steerboard.core.errors import InputError
from steerboard.files.writing import npz_of
from steerboard.lm import hardware
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.fsca import charts, simple
from steerboard.methods.fsca.backtests import Forecaster, Origins, misses, origins_in, squared_errors, windows
from steerboard.methods.fsca.material import Material
from steerboard.methods.fsca.network import Backbone, Network, Recipe
from steerboard.methods.fsca.outcome import Tried, outcome
from steerboard.methods.fsca.series import Series, Values
from steerboard.methods.fsca.settings import Settings

RECIPES = dict.fromkeys((charts.OWN, charts.FEW_SHOT, charts.TRANSFER), Recipe())
RECIPES[charts.PLAIN] = Recipe(prompts=False, graphs=False)
ABLATIONS = {
    charts.NO_GRAPHS: Recipe(graphs=False),
    charts.RANDOM_EDGES: Recipe(random_edges=True),
    charts.NO_COARSE: Recipe(coarse=False),
    charts.UNTRAINED: Recipe(pretrained=False),
}
FEWEST_CHECKS, STEPS_PER_CHECK, READ_AT_ONCE = 4, 200, 64


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    hardware.use_threads(environment.threads())
    study, recipes = Study(material, settings, run), RECIPES | (ABLATIONS if settings.ablations else {})
    if not material.related:
        del recipes[charts.TRANSFER]
    run.plan(len(recipes))
    with threadpool_limits(environment.threads()):
        plain = {name: study.tried(own) for name, own in simple.forecasters(material, study.validation).items()}
    learnt = {}
    for number, (name, recipe) in enumerate(recipes.items()):
        run.step(name, partial(study.train, name, recipe, file := f"backtests-{number}.npz"))
        learnt[name] = Tried(**np.load(io.BytesIO(run.load(file)), allow_pickle=False))
    return outcome(material, settings, study.test, learnt, plain)


class Study:
    def __init__(self, material: Material, settings: Settings, run: Run) -> None:
        self.material, self.series, self.settings, self.run = material, material.series, settings, run
        ends = self.series.training_end, self.series.test_start, len(self.series.values)
        self.validation, self.test = (
            origins_in(self.series, start, end, material.horizon, material.season, settings.backtests)
            for start, end in (ends[:2], ends[1:])
        )
        self.device = hardware.pick_device() if run.gpus else "cpu"

    def tried(self, forecast: Forecaster) -> Tried:
        validation, test = (misses(self.series, own, forecast(own)) for own in (self.validation, self.test))
        return Tried(validation, test, forecast(np.array([len(self.series.values)]))[0])

    def train(self, name: str, recipe: Recipe, file: str) -> None:
        backbone, steps, chance = self._backbone, self.settings.steps, np.random.default_rng(self.run.seed)
        torch.manual_seed(self.run.seed)
        network = Network(backbone, self.material, self.settings, recipe).to(self.device)
        learnt = {name: own for name, own in network.named_parameters() if own.requires_grad}
        optimiser = torch.optim.Adam(learnt.values(), self.settings.rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        forecast, best, kept = partial(self._forecast, network), math.inf, {}
        checks = np.linspace(0, steps, 1 + max(FEWEST_CHECKS, steps // STEPS_PER_CHECK)).round()
        for step in range(1, steps + 1):
            past, future = self._batch(*self._training_rows(name), chance)
            optimiser.zero_grad()
            known = ~future.isnan()
            ((network.train()(past) - future.nan_to_num()).square() * known).mean().backward()
            optimiser.step()
            schedule.step()
            if step in checks:
                if not np.isfinite(forecasts := forecast(self.validation)).all():
                    raise InputError(f"{name} diverged by step {step}. Try a lower learning rate.")
                error = squared_errors(misses(self.series, self.validation, forecasts)).mean()
                self.run.report(charts.LEARNING, name, step, error)
                if error < best:
                    best, kept = error, {name: own.detach().clone() for name, own in learnt.items()}
            self.run.advance(step / (steps + 1))
        network.load_state_dict(kept, strict=False)
        self.run.save(file, npz_of(**self.tried(forecast)._asdict()))

    @cached_property
    def _backbone(self) -> Backbone:
        return Backbone(self.settings.network, self.settings.blocks)

    def _training_rows(self, name: str) -> tuple[Series, int]:
        if name == charts.TRANSFER and self.material.related:
            return self.material.related, self.material.related_end
        few = self.material.few_shot_end(self.settings.few_shot)
        return self.series, few if name == charts.FEW_SHOT else self.series.training_end

    def _batch(self, series: Series, end: int, chance: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        context, horizon, size = self.material.context, self.material.horizon, self.settings.batch
        origins = chance.integers(context, end - horizon + 1, size)
        picked = np.arange(size), chance.integers(len(series.names), size=size)
        past, future = windows(series.filled, origins - context, context), windows(series.scaled, origins, horizon)
        return self._tensor(past[picked]), self._tensor(future[picked])

    @torch.no_grad()
    def _forecast(self, network: Network, origins: Origins) -> Values:
        past = self._tensor(windows(self.series.filled, origins - self.material.context, self.material.context))
        forecasts = torch.cat([network.eval()(batch) for batch in past.flatten(0, 1).split(READ_AT_ONCE)])
        return forecasts.unflatten(0, past.shape[:2]).cpu().double().numpy()

    def _tensor(self, values: Values) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
