"""Forecasting: the brief's exact checks, honest backtests, and whole runs."""

import numpy as np
import pytest
import torch

from steerboard.core import settings as environment
from steerboard.core.errors import InputError
from steerboard.methods.fsca import backtests, graphs, outcome
from steerboard.methods.fsca.experiment import ABLATIONS
from steerboard.methods.fsca.network import Backbone, Network, Recipe
from steerboard.methods.fsca.outcome import HIGH, LOW, Backtest, summarise
from tests.support import methods
from tests.support.ett import simple_errors
from tests.support.vision import FORECASTING, build_gpt2, csv, daily

NAME, TABLE = "fsca", {"sales.csv": csv(daily(1_000))}


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    return build_gpt2(tmp_path_factory.mktemp("gpt2"))


def test_the_graphs_are_the_briefs():
    groups = graphs.edge_groups(sizes := [5, 7, 6, 7])
    edges = graphs.weighted(groups, torch.randn(2, 25, 8))
    assert groups.sum((1, 2)).tolist() == graphs.shuffled(groups).sum((1, 2)).tolist() == [5, 6, 11]
    torch.testing.assert_close((edges[:, None] * groups).sum((2, 3)), torch.ones(2, 3))
    torch.testing.assert_close(graphs.membership(sizes).sum(0), torch.ones(4))
    assert not graphs.normalised(edges).triu(1).any() and not graphs.shuffled(groups).triu().any()
    coarse = [[1, 0, 0, 0], [2**-0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0], [3**-0.5, 0, 6**-0.5, 1 / 3]]
    torch.testing.assert_close(graphs.normalised(graphs.edge_groups([1] * 4).sum(0)), torch.tensor(coarse))


@pytest.mark.slow
@pytest.mark.skipif(not (environment.data_folder() / "ett").is_dir(), reason="It needs the ETT data.")
@pytest.mark.parametrize(("name", "errors"), [("ETTh1", [1.2944, 0.5122, 0.4025]), ("ETTh2", [0.4317, 0.3905, 0.3549])])
def test_the_simple_forecasts_reproduce_the_briefs_figures(name, errors):
    assert list(simple_errors(name).values())[:3] == pytest.approx(errors, abs=5e-5)


def test_backtests_start_at_every_hour_and_a_horizon_too_long_is_refused():
    series = methods.read(NAME, TABLE)[0].series
    assert set(backtests.origins_in(series, 800, 1_000, 5, 7, 28) % 7) == set(range(7))
    with pytest.raises(InputError, match="196 steps ahead, not 197"):
        methods.read(NAME, TABLE, horizon=197)


@pytest.mark.parametrize(("size", "chosen"), [(0.5, outcome.OWN), (0.999, outcome.LAST_VALUE), (2, outcome.LAST_VALUE)])
def test_the_simple_forecast_is_recommended_unless_it_clearly_loses(size, chosen):
    (data, settings), rng = methods.read(NAME, TABLE), np.random.default_rng(0)
    own, plain = (Backtest(*rng.normal(0, each, (2, 180, 1, 14)), np.full((1, 14), each)) for each in (size, 1))
    found = summarise(data, settings, np.arange(800, 980), {outcome.OWN: own}, {outcome.LAST_VALUE: plain})
    assert found.sheets["forecast"].columns["Forecast"] == found.sheets["forecast"].columns[chosen]
    assert f"forecast “{chosen}”" in found.verdict and found.metrics["coverage"] == pytest.approx(0.95, abs=0.02)


@pytest.mark.slow
def test_the_network_follows_its_inputs_scale_and_looks_only_backwards(gpt2):
    data, settings = methods.read(NAME, TABLE, context=512, horizon=7, graphs=3, coarse_weight=0)
    data.context, data.patch = 512, 48
    network, past = Network(Backbone(gpt2, 2), data, settings, Recipe()).eval(), torch.randn(3, 512)
    assert network.sizes[::2] == [5, 6] and network.depths == {0, 1, 2}
    forecast = network(past)
    torch.testing.assert_close(network(3 * past[:1] + 5), 3 * forecast[:1] + 5, atol=1e-3, rtol=0)
    torch.nn.init.normal_(network.part_node.weight)
    assert network(past).equal(forecast)
    network.coarse_weight = 1
    assert not network(past).allclose(forecast)
    states = torch.randn(1, 9, 40)
    torch.testing.assert_close(network.blocks[0](states)[:, :4], network.blocks[0](states[:, :4]))
    network(past).sum().backward()
    assert {name.split(".")[1] for name, own in network.blocks.named_parameters() if own.grad is not None} == {
        "ln_1",
        "ln_2",
    }


@pytest.mark.slow
def test_a_forecast_holds_the_truth_and_test_dates_train_nothing(gpt2):
    def run(rows, notebook):
        related = {"related": [{"name": "other.csv", "content": csv(rows).encode()}]}
        return methods.run(
            NAME, {"a.csv": csv(rows)}, notebook, more=related, **FORECASTING, network=gpt2, ablations=True
        )

    rows, first, second = daily(1_000), methods.Notebook(), methods.Notebook()
    found = run(rows[:850] + rows[853:], first)
    forecast, truth = found.sheets["forecast"].columns, 50 + 5 * (np.arange(1_000, 1_014) % 7)
    assert forecast["Date"][0] == "2026-09-27" and forecast["Forecast"] == pytest.approx(truth, abs=1.5)
    assert np.subtract(forecast[HIGH], forecast[LOW]) == pytest.approx(np.full(14, 4.2), abs=0.9)
    assert {outcome.FEW_SHOT, outcome.TRANSFER, *ABLATIONS} < {score.name for score in found.scores}
    run(rows[:800] + [[date, "999"] for date, _ in rows[800:]], second)
    assert first.points == second.points
