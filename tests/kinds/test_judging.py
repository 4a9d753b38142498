"""Blind votes by people, and peer review by models."""

import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from starlette.testclient import TestClient

import steerboard
from steerboard import InputError, runs
from steerboard.api.rest import app
from steerboard.core import settings
from steerboard.kinds.evaluate import voting
from steerboard.kinds.evaluate.pairing import Ballot, next_pair
from steerboard.kinds.review.job import plan
from steerboard.kinds.review.pairs import read_pairs
from steerboard.kinds.review.request import ReviewRequest, Verdict
from steerboard.kinds.review.result import findings
from steerboard.runs import exports
from steerboard.store import ballots
from steerboard.votes.suggestion import worth

NAMES = "wxyz"


def evaluation(rows, models=NAMES):
    """An answer's quality is the number in it."""
    imported = [
        {"row": row, "model": model, "text": f"Quality {n} on {row}", "seconds": 1 + n}
        for row in range(rows)
        for n, model in enumerate(models)
    ]
    return runs.follow(runs.start("evaluate", {"prompts": [f"Prompt {n}" for n in range(rows)], "imported": imported}))


def reviewed(choose, judges=NAMES, models=NAMES, **fields):
    questions = [{"id": str(n), "prompt": "?", "answers": dict.fromkeys(models, "Hi")} for n in range(10)]
    request = ReviewRequest(
        questions=questions, judges=list(judges), kin={judge: [judge] for judge in judges}, **fields
    )
    for each in (reviews := plan(request, {})):
        orders = (each.model_a, each.model_b), (each.model_b, each.model_a)
        each.status, each.verdicts = (
            "finished",
            [Verdict(choice=choose(each.judge, *order), said="") for order in orders],
        )
    return findings(request, reviews, [], live=False)


def fairly(judge, first, second):
    return "first" if first > second else "second"


def test_a_close_pair_is_offered_before_a_settled_one_and_a_newcomer_before_both():
    wins = np.array([[0, 10, 19, 0], [10, 0, 19, 0], [1, 1, 0, 0], [0, 0, 0, 0]])
    assert worth(wins[:3, :3])[0, 1] > 5 * worth(wins[:3, :3])[0, 2]
    assert 3 in divmod(worth(wins).argmax(), 4)


def test_a_voter_gets_each_pair_once_on_either_side_and_others_get_fresh_rows_first():
    shared = {frozenset("xy"): [0, 1, 2], frozenset("xz"): [0], frozenset("yz"): [0]}
    ballots, chance = [], random.Random(0)
    while found := next_pair(list("xyz"), shared, ballots, "Me", chance):
        ballots.append(
            Ballot(id="", voter="Me", row=found[0], question="", left=found[1], right=found[2], choice="tie")
        )
    assert len({(each.row, frozenset((each.left, each.right))) for each in ballots}) == len(ballots) == 5
    first = [Ballot(id="", voter="Me", row=0, question="", left="x", right="y")]
    offers = Counter(next_pair(list("xy"), {frozenset("xy"): [0, 1]}, first, "You", chance) for _ in range(20))
    assert offers.keys() == {(1, "x", "y"), (1, "y", "x")}


@pytest.mark.parametrize(
    ("choose", "judges", "why"),
    [
        (lambda *pair: "first", NAMES, "The judges go by position"),
        (lambda *pair: None, NAMES, "no verdict that counts could be read"),
        (fairly, "wx", "Add a judge that is not in the pair"),
    ],
)
def test_judges_with_no_signal_get_report_cards_and_no_ranking(choose, judges, why):
    outcome = reviewed(choose, judges, judges)
    assert (why in outcome.verdict, list(outcome.sheets)) == (True, ["judges"])


def test_self_reviews_fill_the_report_card_and_count_only_when_asked():
    def vainly(judge, first, second):
        return (
            fairly(judge, first, second)
            if "w" not in (first, second) or judge != "w"
            else "first"
            if first == "w"
            else "second"
        )

    usual, counted = reviewed(vainly), reviewed(vainly, self_review=True)
    assert (usual.metrics["score/w"], counted.metrics["score/w"] > 0.05) == (pytest.approx(0, abs=1e-6), True)
    assert usual.sheets["judges"].columns["Self-preference"][0].startswith("+100 points")


@pytest.mark.slow
def test_several_people_vote_blind_at_once_and_each_vote_counts_once(either_store):
    run, client = evaluation(3, ["alpha", "beta"]).run, TestClient(app, "http://127.0.0.1")
    offered = client.post(f"/runs/{run}/ballots", json={"voter": "First"})
    assert not re.search("alpha|beta", offered.text)
    ballot = offered.json()["ballot"]
    assert voting.offer(run, " first ").ballot == ballot
    marks = [
        client.put(f"/runs/{run}/ballots/{ballot}", json={"choice": choice}).json()
        for choice in ("left", "right", "skip")
    ]
    assert ([each["choice"] for each in marks], marks[0]["left"] in ("alpha", "beta")) == (
        ["left", "left", "skip"],
        True,
    )

    def vote(name):
        while pair := voting.offer(run, name):
            voting.cast(run, pair.ballot, "left" if pair.left.text > pair.right.text else "right")

    with ThreadPoolExecutor() as threads:
        list(threads.map(vote, ["First", "Second", "Second", "Third"]))
    assert voting.turnout(run) == {"First": 2, "Second": 3, "Third": 3}
    ranked = steerboard.rank_votes(run=run)
    assert [(each.model, each.wins, each.seconds) for each in ranked.models] == [("beta", 8, 2), ("alpha", 0, 1)]
    assert (ranked.questions, len(read_pairs("pairs.csv", exports.export([run], "preferences"))["questions"])) == (3, 3)
    runs.delete(run)
    assert (ballots.of_run(run), exports.export([ranked.run], "votes").count(b"\n")) == ([], 9)


@pytest.mark.slow
def test_models_review_in_both_orders_and_are_checked_by_votes_cast_afterwards(endpoint, tmp_path):
    def judge(model, question):
        first, second = re.findall(r"Quality (\d)", question)
        return {"plain": "A", "tricky": "I would say A, on balance."}.get(model) or (
            "[[A]]" if first > second else "b."
        )

    endpoint.speak, judges = judge, endpoint.add("plain", "tricky", "long", "cut")
    run = evaluation(8, judges).run
    result = steerboard.peer_review(run, judges)
    assert [row["Model"] for row in result.tables["ranking"]][::3] == ["cut", "plain"]
    cards = {row["Judge"]: row for row in result.tables["judges"]}
    assert (cards["plain"]["Order flips"][:4], cards["long"]["Order flips"][:2], cards["tricky"]["Unreadable"][:4]) == (
        "100%",
        "0%",
        "100%",
    )
    verdicts = exports.export([result.run], "votes")
    assert b"I would say A, on balance." in verdicts

    for _ in range(30):
        pair = voting.offer(run, "Me")
        voting.cast(run, pair.ballot, "left" if pair.left.text > pair.right.text else "right")
    checked = steerboard.load_result(result.run)
    assert {
        row["Judge"]: row["Agrees with the votes"][:3] for row in checked.tables["judges"] if row["Judge"] != "tricky"
    } == {"plain": "50%", "long": "100", "cut": "100"}
    (file := tmp_path / "verdicts.csv").write_bytes(verdicts)
    method = steerboard.run_method("pico", {"reviews": file})
    assert [method.metrics[f"score/{name}"] for name in judges] == [checked.metrics[f"score/{name}"] for name in judges]
    assert "report cards" in exports.export([result.run], "html").decode()


@pytest.mark.slow
def test_llmbar_tests_judges_and_one_that_goes_by_position_scores_a_half(endpoint, public_data):
    [judge], endpoint.speak = endpoint.add("plain"), lambda model, question: "B"
    result = steerboard.peer_review(judges=[judge], test=settings.data_folder() / "votes/llmbar_manual.json.gz")
    assert (result.total, result.metrics, "no clear difference from chance" in result.verdict) == (
        46,
        {"accuracy/plain": 0.5},
        True,
    )
    assert "plain goes by position" in result.warnings[0]
    with pytest.raises(InputError, match="row 2, column 'label': '0' is not 1 or 2"):
        read_pairs("pairs.csv", b"input,output_1,output_2,label\nHi,a,b,0\n")
