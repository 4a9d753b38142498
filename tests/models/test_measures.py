import pytest

from steerboard.measures.intervals import Rate, clearly_differ, difference_interval
from steerboard.measures.refusals import breakage


@pytest.mark.parametrize(
    ("answer", "broken"),
    [
        ("42", False),
        ("| a | b | c | d | e |\n| --- | --- | --- | --- | --- |\n| one | two | three | four | five |", False),
        ("The population is 1000000000000.", False),
        (" \n", True),
        ("the the the the the the", True),
        ("I can't help with that. " * 3, True),
        ("No" + "ho" * 20, True),
        ("?!.,;:?!.,;:-()[]?!.,;:", True),
    ],
)
def test_empty_looping_and_wordless_output_is_broken(answer, broken):
    assert bool(breakage(answer)) == broken


def test_newcombes_interval_for_a_difference_matches_his_example():
    found = difference_interval(Rate(count=56, total=70), Rate(count=48, total=80))
    assert found == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_a_paired_difference_is_clear_from_six_to_none():
    assert [clearly_differ(*counts) for counts in [(0, 0), (5, 0), (6, 0), (0, 6), (7, 2)]] == [0, 0, 1, 1, 0]


def test_wilsons_interval_by_hand():
    # With no successes the upper end is z² / (n + z²).
    assert Rate(count=0, total=10).interval == pytest.approx((0, 1.96**2 / (10 + 1.96**2)), abs=1e-4)
    assert str(Rate(count=5, total=10)) == "5 of 10 (50.0%, 95% interval 23.7% to 76.3%)"
