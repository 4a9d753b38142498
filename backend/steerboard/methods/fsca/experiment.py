"""Trains each arm on the first 60% of the dates, picks its best step on the next 20%, and backtests on the rest."""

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
from steerboard.methods.fsca import outcome, simple
from steerboard.methods.fsca.backtests import Forecaster, Origins, misses, origins_in, squared_errors, windows
from steerboard.methods.fsca.data import Data, Settings
from steerboard.methods.fsca.network import Backbone, Network, Recipe
from steerboard.methods.fsca.series import Series, Values

RECIPES = dict.fromkeys((outcome.OWN, outcome.FEW_SHOT, outcome.TRANSFER), Recipe())
RECIPES[outcome.PLAIN] = Recipe(prompts=False, graphs=False)
ABLATIONS = {
    outcome.NO_GRAPHS: Recipe(graphs=False),
    outcome.RANDOM_EDGES: Recipe(random_edges=True),
    outcome.NO_COARSE: Recipe(coarse=False),
    outcome.UNTRAINED: Recipe(pretrained=False),
}
FEWEST_CHECKS, STEPS_PER_CHECK, READ_AT_ONCE = 4, 200, 64


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    study, recipes = Study(data, settings, run), RECIPES | (ABLATIONS if settings.ablations else {})
    if not data.related:
        del recipes[outcome.TRANSFER]
    run.plan(len(recipes))
    with threadpool_limits(environment.threads()):
        plain = {
            name: study.backtest(forecast) for name, forecast in simple.forecasters(data, study.validation).items()
        }
    learnt = {}
    for number, (name, recipe) in enumerate(recipes.items()):
        run.step(name, partial(study.train, name, recipe, file := f"backtests-{number}.npz"))
        learnt[name] = outcome.Backtest(**np.load(io.BytesIO(run.load(file)), allow_pickle=False))
    return outcome.summarise(data, settings, study.test, learnt, plain)


class Study:
    def __init__(self, data: Data, settings: Settings, run: Run) -> None:
        self.data, self.series, self.settings, self.run = data, data.series, settings, run
        origins = partial(origins_in, self.series, horizon=data.horizon, season=data.season)
        self.validation = origins(self.series.training_end, self.series.test_start, most=settings.backtests)
        self.test = origins(self.series.test_start, len(self.series.values), most=settings.backtests)
        self.device = hardware.pick_device() if run.gpus else "cpu"

    def backtest(self, forecast: Forecaster) -> outcome.Backtest:
        validation, test = (misses(self.series, each, forecast(each)) for each in (self.validation, self.test))
        return outcome.Backtest(validation, test, forecast(np.array([len(self.series.values)]))[0])

    def train(self, name: str, recipe: Recipe, file: str) -> None:
        backbone, steps, rng = self._backbone, self.settings.steps, np.random.default_rng(self.run.seed)
        torch.manual_seed(self.run.seed)
        network = Network(backbone, self.data, self.settings, recipe).to(self.device)
        trainable = {name: weights for name, weights in network.named_parameters() if weights.requires_grad}
        optimiser = torch.optim.Adam(trainable.values(), self.settings.rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        forecast, best, kept = partial(self._forecast, network), math.inf, {}
        checks = np.linspace(0, steps, 1 + max(FEWEST_CHECKS, steps // STEPS_PER_CHECK)).round()
        for step in range(1, steps + 1):
            past, future = self._batch(*self._training_rows(name), rng)
            optimiser.zero_grad()
            known = ~future.isnan()
            ((network.train()(past) - future.nan_to_num()).square() * known).mean().backward()
            optimiser.step()
            schedule.step()
            if step in checks:
                if not np.isfinite(forecasts := forecast(self.validation)).all():
                    raise InputError(f"{name} diverged by step {step}. Try a lower learning rate.")
                error = squared_errors(misses(self.series, self.validation, forecasts)).mean()
                self.run.report(outcome.LEARNING, name, step, error)
                if error < best:
                    best, kept = error, {name: weights.detach().clone() for name, weights in trainable.items()}
            self.run.advance(step / (steps + 1))
        network.load_state_dict(kept, strict=False)
        self.run.save(file, npz_of(**self.backtest(forecast)._asdict()))

    @cached_property
    def _backbone(self) -> Backbone:
        return Backbone(self.settings.network, self.settings.blocks)

    def _training_rows(self, name: str) -> tuple[Series, int]:
        if name == outcome.TRANSFER and self.data.related:
            return self.data.related, self.data.related_end
        few = self.data.few_shot_end(self.settings.few_shot)
        return self.series, few if name == outcome.FEW_SHOT else self.series.training_end

    def _batch(self, series: Series, end: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        context, horizon, size = self.data.context, self.data.horizon, self.settings.batch
        origins = rng.integers(context, end - horizon + 1, size)
        picked = np.arange(size), rng.integers(len(series.names), size=size)
        past, future = windows(series.filled, origins - context, context), windows(series.scaled, origins, horizon)
        return self._tensor(past[picked]), self._tensor(future[picked])

    @torch.no_grad()
    def _forecast(self, network: Network, origins: Origins) -> Values:
        past = self._tensor(windows(self.series.filled, origins - self.data.context, self.data.context))
        forecasts = torch.cat([network.eval()(batch) for batch in past.flatten(0, 1).split(READ_AT_ONCE)])
        return forecasts.unflatten(0, past.shape[:2]).cpu().double().numpy()

    def _tensor(self, values: Values) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
