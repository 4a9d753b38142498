import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from steerboard.kinds.method import figures
from steerboard.kinds.method.figures import looks_of
from steerboard.measures.intervals import mean_interval
from steerboard.measures.series import Series, thinned
from steerboard.methods import registry


def curve(y):
    return Series(0, "noise", "Counter", np.arange(len(y), dtype=float), np.array(y, dtype=float))


@given(st.lists(st.floats(), min_size=1, max_size=200), st.integers(10, 40))
def test_thinning_keeps_the_ends_the_extremes_and_a_gap_and_invents_nothing(values, most):
    thin, y = thinned(curve(values), most), np.where(np.isfinite(values), values, np.nan)
    assert len(thin.x) <= most and (thin.x[0], thin.x[-1]) == (0, len(values) - 1)
    np.testing.assert_array_equal(thin.y, y[thin.x.astype(int)])
    assert np.isnan(thin.y).any() == np.isnan(y).any()
    assert [pick(thin.y[~np.isnan(thin.y)], default=None) for pick in (min, max)] == [
        pick(y[~np.isnan(y)], default=None) for pick in (min, max)
    ]


def test_a_chart_of_a_million_points_shows_its_spikes_and_its_gap_and_says_that_it_is_thinned():
    y = np.sin(np.arange(1e6) / 1e4)
    y[[123_457, 500_001, 876_543, 700_000]] = 2, -2, 1.5, np.inf
    [figure] = figures.curve_figures(registry.find("counter"), {"": [curve(y)]})
    assert {123_457, 500_001, 876_543} <= set(figure.rows["x"]) and figure.rows["x"][figure.rows["gap"]].tolist() == [
        700_000
    ]
    assert len(figure.rows) <= figures.DRAWN_POINTS and "of 1,000,000 points are drawn" in figure.meaning
    zoomed = thinned(curve(y), 1000, (1000.5, 1400))
    assert set(range(1000, 1401)) | {123_457} <= set(zoomed.x)


def test_the_interval_of_a_mean():
    np.testing.assert_allclose(mean_interval([1, 2, 3]), [2 - 2.484138, 2 + 2.484138], rtol=1e-6)
    np.testing.assert_allclose(mean_interval([1, 2, 3], overlap=2 / 3), [2 - 4.302653, 2 + 4.302653], rtol=1e-6)
    assert mean_interval([1]) is None


def test_a_series_looks_the_same_in_every_chart_and_unlike_its_neighbours():
    looks = looks_of([["Own", "Plain", "Other"], ["Own", "Target", "Other"], ["Loss"]])
    assert looks == {"Own": 0, "Plain": 1, "Other": 2, "Target": 1, "Loss": 0}
