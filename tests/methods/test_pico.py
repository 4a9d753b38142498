"""Reading votes, Bradley-Terry, and PiCO with exact checks."""

import json
import random

import numpy as np
import pytest
import torch

from steerboard import InputError
from steerboard.core import settings
from steerboard.files.corpora import read_corpus
from steerboard.files.tables import open_table
from steerboard.votes.peer_review import agreement, baselines, consistency
from steerboard.votes.peer_review.judges import report_cards
from steerboard.votes.peer_review.reviews import Reviews, no_signal_p_value
from steerboard.votes.ratings import bradley_terry, shared_ranks
from steerboard.votes.records import Vote, read_votes
from steerboard.votes.roles import ROLES
from tests.support import methods
from tests.support.methods import Notebook

HEADER = "question_id,model_a,model_b,winner,judge\n"
PRD = ["gpt4", "claude", "vicuna-13b", "gpt35", "bard"]
SMALL = {"models": 6, "questions": 20, "resamples": 40, "starts": 1}


def read(text, name="votes.csv"):
    return read_votes(open_table(name, text.encode(), ROLES))


def public(name):
    return read_votes(open_table(name, (settings.data_folder() / name).read_bytes(), ROLES)).votes


def whole(reviews):
    return np.ones((1, reviews.questions))


def random_votes(seed, questions=6):
    rng = random.Random(seed)
    return [
        Vote(str(question), "", *rng.sample("abcd", 2), rng.choice("abcd"), rng.choice([0, 0.5, 1]))
        for question in range(questions)
        for _ in range(8)
    ]


def test_each_layout_gives_the_points_of_the_model_shown_first():
    mt_bench = {"question_id": 8, "model_1": "x", "model_2": "y", "g1_winner": "model_1", "g2_winner": "model_1"}
    assert read(json.dumps(mt_bench | {"judge": ["z", "pair-v2"], "turn": 2}), "v.jsonl").votes == [
        Vote("8", "2", "x", "y", "z", 1),
        Vote("8", "2", "y", "x", "z", 0),
    ]
    layouts = [
        "model_a,model_b,winner\nx,y,Model_B\nx,y,tie (bothbad)\nx,y,error\nx,x,tie\n",
        "left,right,winner\nx,y,right\nx,y,tie\nx,y,\n",
        "generator_1,generator_2,preference\nx,y,2\nx,y,0\nx,y,\n",
        "model_a,model_b,winner\nb,a,a\nb,a,both_bad\nb,a,\n",
    ]
    assert [[vote.points for vote in read(text).votes] for text in layouts] == [[0, 0.5, None]] * 4


def test_what_is_left_out_or_in_doubt_is_said():
    assert read(HEADER + "1,caf\u00e9  7b,cafe\u0301 7b ,a,j\n").self_battles == 1
    warnings = read(HEADER + "1,GPT,y,a,j\n1,gpt,y,b,j\n1,y,y,a,j\n1,gpt,y,error,j\n").warnings("votes")
    assert [": 1." in warnings[0], "itself: 1 " in warnings[1], "'GPT' and 'gpt'" in warnings[2]] == [True] * 3


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("1,x,y,a,j\n1,x,y,maybe,j\n", "row 3, column 'winner': 'maybe' is not a winner"),
        ("1,x,y,1,j\n", "'1' is not a winner"),
        ("1,x,y,?,j\n", "is not a winner"),
        ("1,x,,a,j\n", "row 2, column 'model_b'"),
        ("1,x,y,a,\n", "Every review needs its judge"),
        ("1,x,y,a,x\n1,x,y,error,j\n", "no verdict that counts"),
        ("1,x,y,a,j\n1,v,w,a,j\n", "never met, so run each by itself: v, w; x, y"),
    ],
)
def test_bad_reviews_are_named(rows, complaint):
    with pytest.raises(InputError, match=complaint):
        methods.read("pico", {"reviews.csv": HEADER + rows})


def test_bradley_terry_by_hand_and_at_its_optimum():
    assert bradley_terry(np.array([[0, 3], [1, 0]])) == pytest.approx([1000 + 190.85 / 2, 1000 - 190.85 / 2], abs=0.01)
    wins = np.random.default_rng(0).integers(1, 50, (6, 6)) * (1 - np.eye(6))
    ratings = bradley_terry(wins)
    expected = (wins + wins.T) / (1 + 10 ** ((ratings - ratings[:, None]) / 400))
    assert expected.sum(1) == pytest.approx(wins.sum(1))
    assert 1000 < bradley_terry(np.array([[0, 1e6], [0, 0]]), 0.01)[0] < 3000
    assert list(shared_ranks(np.array([5, 3, 0]), np.array([7, 6, 2]))) == [1, 1, 3]


def test_agreement_matches_the_authors_log():
    x = [3, 2, 1, 4, 0, 7, 11, 5, 6, 8, 12, 10, 9, 13, 14]
    measures = agreement.inversions, agreement.longest_increasing, agreement.permutation_entropy
    assert [measure(x) for measure in measures] == [17, 8, pytest.approx(1.1373829)]
    assert [measure(range(15)) for measure in measures] == [0, 15, 0]
    scores, reference = -np.argsort(x), -np.arange(15)
    assert agreement.permutation(scores, reference) == x
    assert agreement.kendall(scores, reference) == pytest.approx(1 - 4 * 17 / (15 * 14))


def test_scores_equal_a_plain_loop_whatever_the_rows_order_or_sides():
    votes, w = random_votes(0), dict(zip("abcd", [0.1, 0.5, 0.2, 0.9], strict=True))
    mirrored = [vote._replace(first=vote.second, second=vote.first, points=1 - vote.points) for vote in votes]
    shares = [[(w[vote.judge], vote.points) for vote in votes + mirrored if vote.first == name] for name in "abcd"]
    expected = [sum(weight * won for weight, won in own) / sum(weight for weight, _ in own) for own in shares]
    for given in (votes, mirrored[::-1]):
        reviews = Reviews.of(given, "apart")
        assert consistency.scores(*reviews.by_judge(whole(reviews)), [*w.values()])[0] == pytest.approx(expected)


def test_the_leading_eigenvector_is_consistent():
    points, ones = np.random.default_rng(0).random((5, 5)), np.ones((5, 5))
    values, vectors = np.linalg.eig(points)
    w = abs(vectors[:, values.real.argmax()])
    assert consistency.inconsistency(points, ones, np.arange(5), w, ones[0])[0] == pytest.approx(0, abs=1e-6)


def test_the_weights_are_those_of_the_papers_layer_under_autograd():
    random, seats = np.random.default_rng(1), np.array([2, 0, -1, 1, 3])
    counts = random.integers(5, 20, (4, 5)).astype(float)
    points = counts * random.random((4, 5))
    [ours] = consistency.pico(points[None], counts[None], seats, eliminated=0, starts=1, seed=3)

    random, peers = np.random.default_rng(3), torch.tensor(seats >= 0)
    layer = [torch.tensor(random.uniform(-1, 1, shape) / 5**0.5, requires_grad=True) for shape in ((5, 5), 5)]
    z = torch.tensor(random.normal(size=5))
    for step in range(31):
        w = torch.sigmoid(layer[0] @ z + layer[1])
        w = torch.where(peers, w, w[peers].mean())
        g = torch.tensor(points) @ w / (torch.tensor(counts) @ w)
        loss = 1 - torch.corrcoef(torch.stack([w, g[seats]])[:, peers])[0, 1]
        for part, gradient in zip(layer, torch.autograd.grad(loss, layer), strict=True):
            part.data -= 0.1 / 10 ** (step // 10) * gradient
    assert ours.weights[0] == pytest.approx((w / w.mean()).tolist(), abs=1e-6)


@pytest.mark.parametrize(("swapped", "points"), [(0, 1), (1, 0.5), (0.5, 1), (None, 1)])
def test_both_orders_make_one_review(swapped, points):
    votes = [Vote("1", "", "a", "b", "j", 1), Vote("1", "", "b", "a", "j", swapped)]
    assert Reviews.of(votes, "combined").points.tolist() == [points]


def test_a_report_card_by_hand():
    votes = [Vote(q, "", a, b, "a", 1 if q == "1" else float(a == "a")) for q in "12" for a, b in ("ab", "ba")]
    votes += [Vote("1", "", "a", "b", "c", 0), Vote("2", "", "a", "b", "c", 0), Vote("3", "", "a", "b", "a", None)]
    card = report_cards(votes, [Vote("2", "", "b", "a", "", 1)], {("2", "a"): 9, ("2", "b"): 3})["a"]
    rates = [(rate.count, rate.total) for rate in (card.unreadable, card.flips, card.first, card.longer, card.agrees)]
    assert (rates, card.self_gains) == ([(1, 5), (1, 2), (3, 4), (2, 2), (0, 2)], [0.5, 1])


def test_random_judges_seldom_show_a_signal():
    chances = [no_signal_p_value(Reviews.of(random_votes(n, 12), "apart"), n, 99) for n in range(60)]
    assert 0.35 < np.mean(chances) < 0.65
    assert sum(p <= 0.05 for p in chances) <= 8


def test_judges_that_go_by_position_get_no_ranking():
    outcome = methods.run("pico", **SMALL, position_bias=100)
    assert (outcome.metrics["ranked"], list(outcome.sheets)) == (0, ["judges"])
    assert "The judges go by position" in outcome.verdict


def test_the_example_is_ranked_labelled_as_simulated_and_resumes_alike():
    outcome = methods.run("pico", notebook=(first := Notebook()), **SMALL)
    assert (outcome.metrics["kendall/PiCO"] > 0.5, "simulated" in outcome.warnings[0]) == (True, True)
    assert outcome.sheets["judges"].columns["Weight"].count(0) == 2
    resumed = methods.run("pico", notebook=Notebook(steps=dict(list(first.steps.items())[:2])), **SMALL)
    assert methods.repeatable(resumed) == methods.repeatable(outcome)


def test_one_outside_judge_ranks_with_equal_weights_and_a_warning():
    rows = "".join(f"{n},x,y,a,j\n{n},y,z,a,j\n" for n in range(9))
    outcome = methods.run("pico", {"reviews.csv": HEADER + rows}, resamples=40)
    assert outcome.sheets["ranking"].columns["Score"] == pytest.approx([1, 0.5, 0], abs=1e-9)
    assert ("both orders" in outcome.warnings[0], "All got equal weights" in outcome.warnings[-1]) == (True, True)


@pytest.mark.slow
def test_the_prd_scores_and_the_human_order_are_reproduced(public_data):
    votes = public("pico/prd_reviews.csv.gz")
    reviews = Reviews.of(votes, "apart")
    order = [reviews.models.index(name) for name in PRD]
    found = {name: own[0, order] for name, own in baselines.baselines(reviews, whole(reviews)).items()}
    assert found["Equal weights"] == pytest.approx([0.74984375, 0.66171875, 0.3934375, 0.37546875, 0.31953125])
    assert found["PRD"] == pytest.approx([0.802025, 0.684978, 0.376249, 0.346164, 0.290584], abs=1e-6)
    assert found["Bradley-Terry"] == pytest.approx([1159.9, 1099.6, 933.0, 921.7, 885.8], abs=0.06)
    [only] = consistency.pico(*reviews.by_judge(whole(reviews)), reviews.seats, eliminated=0, starts=4, seed=0)
    assert np.argsort(-only.scores[0]).tolist() == order
    reviews = Reviews.of([vote for vote in votes if vote.judge not in (vote.first, vote.second)], "combined")
    rounds = consistency.pico(*reviews.by_judge(whole(reviews)), reviews.seats, eliminated=0.6, starts=4, seed=0)
    assert [np.argsort(-each.scores[0]).tolist() for each in rounds] == [order, order]


@pytest.mark.slow
def test_llmfaos_scores_and_alpacaevals_win_rates_are_reproduced(public_data):
    reviews = Reviews.of(public("votes/llmfao_crowd.csv.gz"), "apart")
    strengths = 10 ** (bradley_terry(reviews.wins(whole(reviews)))[0] / 400)
    rows = read_corpus("votes/llmfao_reference_scores.csv.gz")
    published = {row["item"]: float(row["score"]) for row in rows if row["algorithm"] == "bradley_terry"}
    assert strengths / strengths.sum() == pytest.approx([published[name] for name in reviews.models], abs=1e-6)

    for name, rate in {"gpt4": 95.28, "claude-2": 91.36, "vicuna-13b": 70.43, "alpaca-7b": 26.46}.items():
        lost = [vote.points for vote in public(f"votes/alpacaeval_{name}.json.gz") if vote.points is not None]
        assert 100 * (1 - np.mean(lost)) == pytest.approx(rate, abs=0.005)
