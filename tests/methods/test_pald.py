"""PaLD's mathematics and its baselines', against slow references."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
import torch
from scipy.stats import gaussian_kde

from steerboard.methods.pald import changepoints, scorers, search, share
from steerboard.methods.pald.changepoints import sentence_baselines
from steerboard.methods.pald.networks import binoculars
from steerboard.methods.pald.share import Calibrated
from steerboard.methods.pald.splicing import KnownText
from steerboard.serving.embedded.features import token_statistics
from steerboard.serving.protocol import PromptScores, SentenceFeatures

RANDOM = np.random.default_rng(0)
LEVELS = {level: RANDOM.normal(level, 0.25, 40) for level in np.linspace(0, 1, 6)}


@pytest.mark.parametrize("score", [-0.3, 0.2, 0.9])
def test_a_level_density_is_scipys(score):
    assert share.level_density(score, LEVELS[1]) == pytest.approx(gaussian_kde(LEVELS[1]).logpdf(score)[0])


def test_identical_levels_leave_the_prior():
    same, beta = dict.fromkeys([0, 0.3, 1], LEVELS[0]), share.GRID * (1 - share.GRID)
    assert share.posterior(0.4, same) == pytest.approx(np.full(1001, 1 / 1001))
    assert share.posterior(0.4, same, "beta") == pytest.approx(beta / beta.sum())


def test_the_posterior_ignores_the_scores_units():
    rescaled = {level: 3 * known + 7 for level, known in LEVELS.items()}
    assert share.posterior(3 * 0.4 + 7, rescaled) == pytest.approx(share.posterior(0.4, LEVELS))


@pytest.mark.parametrize("levels", [LEVELS, {0: [1.0], 1: [1.0, 1.0]}])
def test_a_score_far_from_every_level_still_has_a_posterior(levels):
    assert share.posterior(500, levels).sum() == pytest.approx(1)


def test_the_95_percent_sets_cover_shares_drawn_from_the_model():
    random, covered = np.random.default_rng(1), []
    densities = [gaussian_kde(known) for known in LEVELS.values()]
    for place in random.integers(1001, size=1000):
        level = int(place / 200 + random.random())  # One of the two levels beside it, the nearer more often.
        density = share.posterior(densities[level].resample(1, random).item(), LEVELS)
        covered.append(share.highest_density(density)[place])
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def tangled(texts):
    """A score in which sentences interact."""
    return [float(np.sin(sum((place + 1) * int(word) for place, word in enumerate(text.split())))) for text in texts]


def additive(texts):
    return [sum(map(float, text.split())) for text in texts]


@pytest.mark.parametrize("count", [2, 5, 8])
def test_the_exact_search_is_brute_force_and_bounds_the_greedy_one(count):
    sentences, asked = [str(3 + 7 * place) for place in range(count)], []

    def f(labels):
        parts = [" ".join(s for s, label in zip(sentences, labels, strict=True) if label == side) for side in (1, 0)]
        return np.subtract(*tangled(parts))

    found = search.exact(sentences, lambda texts: asked.extend(texts) or tangled(texts))
    best = max((labels for labels in product([0, 1], repeat=count) if 0 < sum(labels) < count), key=f)
    assert found == {place for place in range(count) if best[place]}
    assert len(asked) == len(set(asked)) == 2**count - 2

    rest, greedy = frozenset(range(count)) - found, search.greedy(sentences, tangled)
    exact_f, rest_f, greedy_f = search.contrasts(sentences, [found, rest, greedy], tangled)
    assert (rest_f, greedy_f <= exact_f) == (-exact_f, True)


@pytest.mark.parametrize("find", [search.exact, search.greedy])
def test_an_additive_score_gives_the_positive_sentences_in_any_units(find):
    sentences = ["2", "-1", "0.5", "-3", "4"]
    assert find(sentences, additive) == {0, 2, 4}
    assert find(sentences, lambda texts: [5 * score - 11 for score in additive(texts)]) == {0, 2, 4}
    assert find(["1"], additive) == set()


def test_a_long_text_is_searched_in_windows():
    sentences = [str((-1) ** place * (place + 1)) for place in range(23)]
    assert search.in_windows(sentences, additive, 6, 10) == [place % 2 == 0 for place in range(23)]


def test_fast_detectgpts_mean_and_variance_are_those_of_every_possible_text():
    logits, text = torch.randn(3, 4, generator=torch.Generator().manual_seed(0)), torch.tensor([2, 0, 3])
    log_p = logits.log_softmax(-1)
    totals = np.array([float(log_p[range(3), each].sum()) for each in map(list, product(range(4), repeat=3))])
    mean = np.exp(totals) @ totals
    expected = (float(log_p[range(3), text].sum()) - mean) / np.sqrt(np.exp(totals) @ (totals - mean) ** 2)

    names = ["log_probability", "log_rank", "top_choice", "entropy", "variance"]
    means = dict(zip(names, token_statistics(logits, text).mean(0).tolist(), strict=True))
    assert scorers.curvature(SentenceFeatures(tokens=3, state=[], **means)) == pytest.approx(expected, rel=1e-4)


def test_binoculars_by_hand_and_with_one_model():
    p, q, token = torch.tensor([[0.5, 0.25, 0.25]]).log(), torch.tensor([[0.1, 0.8, 0.1]]).log(), torch.tensor([1])
    assert binoculars(p, q, token) == pytest.approx(-2 / (0.1 * 1 + 0.9 * 2))  # In bits.
    assert binoculars(p, p, token) == pytest.approx(-2 / 1.5)  # The entropy.


def test_log_rank_reads_vllms_reply():
    places = [None, {7: {"logprob": -1, "rank": 1}}, {9: {"logprob": -5, "rank": 100}, 3: {"logprob": -1, "rank": 1}}]
    reply = PromptScores(prompt_token_ids=[1, 7, 9], prompt_logprobs=places)
    assert scorers.log_rank(reply) == pytest.approx(-np.log(10))


@pytest.mark.parametrize("seed", range(3))
def test_dynamic_programming_and_viterbi_equal_enumeration(seed):
    random = np.random.default_rng(seed)
    y, weights, costs = random.normal(size=9), random.uniform(0.2, 3, 9), random.uniform(0, 4, (10, 2))

    def rss(edges):
        parts = [(y[start:end], weights[start:end]) for start, end in pairwise(edges)]
        return sum(w @ (part - np.average(part, weights=w)) ** 2 for part, w in parts)

    for cuts, (found, edges) in enumerate(changepoints.best_cuts(y, weights)):
        best = min(([0, *inner, 9] for inner in combinations(range(1, 9), cuts)), key=rss)
        assert (edges, found) == (best, pytest.approx(rss(best), abs=1e-9))

    best = min(
        product([0, 1], repeat=10), key=lambda row: costs[range(10), row].sum() + 1.5 * np.abs(np.diff(row)).sum()
    )
    assert changepoints.viterbi(costs, 1.5).tolist() == list(best)


def test_the_baselines_find_a_boundary_at_an_odd_place_and_forgive_an_outlier():
    sentences = ["0.1", "-0.2", "3.1", "0", "0.2", "-0.1", "0.1", "3", "2.8", "3.2", "2.9", "3.1"]
    labels = sentence_baselines(sentences, lambda texts: [np.mean([*map(float, t.split())]) for t in texts], 1.5)
    assert labels["threshold"].tolist() == [place == 2 or place >= 7 for place in range(12)]
    assert labels["vote"].tolist() == [place >= 7 for place in range(12)]
    clean = sentence_baselines([*sentences[3:], "3"], lambda texts: [float(t.split()[0]) for t in texts], 1.5)
    assert clean["wcp"].tolist() == [place >= 4 for place in range(10)]
    odd = sentence_baselines([*sentences[4:], "3"], lambda texts: [float(t.split()[0]) for t in texts], 1.5)
    assert odd["wcp"].tolist() == odd["rwcp_r"].tolist() == [place >= 3 for place in range(9)]


def test_a_threshold_never_falls_between_equal_scores():
    assert changepoints.best_threshold(np.array([1.0, 2, 2, 2, 3]), np.array([0, 0, 1, 1, 1], bool)) == 1


def test_the_gate_lets_pald_answer_none_all_and_cannot_tell():
    texts = [KnownText("", ["x"] * 4, [place < llm for place in range(4)]) for llm in range(5) for _ in range(30)]
    scores = [4 * text.share + noise for text, noise in zip(texts, RANDOM.uniform(-0.9, 0.9, 150), strict=True)]
    pald = Calibrated(texts, scores, levels=5)
    assert [pald.estimate(score, 0).verdict for score in (-0.5, 0.8, 2, 4.5)] == ["none", "cannot tell", "some", "all"]
    assert (pald.estimate(2, 0.5).covers, pald.estimate(2, 1).covers, pald.estimate(9, 1).in_range) == (1, 0, 0)
