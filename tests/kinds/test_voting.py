"""Votes stay with their voter and their answers, and a voting link stays blind."""

import pytest

import steerboard
from steerboard import InputError, runs
from steerboard.access import allowances, visitors
from steerboard.core.errors import ForbiddenError
from steerboard.kinds.evaluate import voting
from steerboard.kinds.rank import drilldown
from steerboard.store import queue
from steerboard.store import runs as stored
from tests.support.hosted import client


def evaluation(rows=3, **columns):
    """One that is already finished."""
    cells = [
        {"row": row, "model": model, "text": f"{model[0]} {row}", "finish_reason": "stop", "status": "finished"}
        for row in range(rows)
        for model in ("alpha", "beta")
    ]
    request = {"prompts": [f"Prompt {row}" for row in range(rows)], "contestants": ["alpha", "beta"]}
    fields = {"kind": "evaluate", "title": "Two", "request": request, "models": {}} | columns
    queue.create(run := stored.new_id(), fields, cells, [])
    return run


def vote(run, voter, choice="left"):
    return voting.cast(run, voting.offer(run, voter).ballot, choice)


def test_the_pair_on_screen_follows_a_name_that_is_typed_before_the_click():
    first = voting.offer(run := evaluation(rows=1), "Voter 1a2b")
    assert voting.offer(run, "An", first.ballot) == first
    assert voting.cast(run, first.ballot, "tie", "Ann").voter == "Ann"
    assert voting.turnout(run) == {"Ann": 1}
    with pytest.raises(InputError, match="already had this pair"):
        voting.cast(run, voting.offer(run, "Bob").ballot, "left", "ann")


def test_only_its_voter_withdraws_a_vote():
    ballot = vote(run := evaluation(), "Ann")
    with pytest.raises(ForbiddenError):
        voting.cast(run, ballot.id, "skip", "Bob")
    assert voting.turnout(run) == {"Ann": 1}
    voting.cast(run, ballot.id, "skip", "ann")
    assert not voting.turnout(run)


def test_a_leaderboard_knows_when_its_votes_have_changed_but_not_their_number():
    ballot, _ = vote(run := evaluation(), "Ann"), vote(run, "Ann")
    board = steerboard.rank_votes(run=run, resamples=100)
    assert drilldown.votes_now(board) is None
    voting.cast(run, ballot.id, "skip")
    vote(run, "Bob", "tie")
    assert drilldown.votes_now(board) == 2


def test_an_evaluation_is_read_once_for_any_number_of_offers(monkeypatch):
    run, loads, load = evaluation(), [], stored.load
    monkeypatch.setattr(stored, "load", lambda run_id: loads.append(run_id) or load(run_id))
    assert [vote(run, name).voter for name in ("Ann", "Bob", "Ann")] == ["Ann", "Bob", "Ann"]
    assert loads == [run]


def test_a_voting_link_takes_votes_and_opens_nothing_else(monkeypatch):
    monkeypatch.setenv("STEERBOARD_DEMO", "1")
    allowances.counter.storage.reset()
    owner, voter = client(), client()
    own = owner.post("/api/runs", json={"kind": "rank", "request": {"resamples": 100}}).json()["run"]
    run = evaluation(visitor=stored.summary(own).visitor)
    key = owner.put(f"/api/runs/{run}/voting").json()["voting_key"]

    offered = voter.post(f"/api/runs/{key}/ballots", json={"voter": "Ann"})
    assert not any(secret in offered.text for secret in ("alpha", "beta", run))
    assert voter.put(f"/api/runs/{key}/ballots/{offered.json()['ballot']}", json={"choice": "tie"}).is_success
    for link in (key, run):
        replies = [voter.get(f"/api/runs/{link}"), voter.get(f"/api/export?run={link}")]
        replies.append(voter.post("/api/runs", json={"kind": "rank", "request": {"run": link}}))
        assert [reply.status_code for reply in replies] == [404] * 3
    owner.delete(f"/api/runs/{run}/voting")
    assert voter.post(f"/api/runs/{key}/ballots", json={"voter": "Ann"}).status_code == 404


def test_a_review_reads_anothers_votes_only_while_they_are_shared():
    vote(run := evaluation(visitor="owner", visibility="shared"), "Ann")
    request = {"evaluation": run, "questions": [{"id": "1", "prompt": "?", "answers": {"alpha": "a", "beta": "b"}}]}
    fields = {"kind": "review", "title": "", "request": request, "models": {}, "visitor": "guest"}
    queue.create(
        review := stored.new_id(), fields, [{"question": 0, "judge": "j", "model_a": "alpha", "model_b": "beta"}], []
    )
    with visitors.acting_as(visitors.Visitor("guest")):
        assert len(runs.load_result(review).people) == 1
        stored.update(run, visibility="private")
        assert runs.load_result(review).people == []


@pytest.mark.slow
def test_votes_on_a_try_carry_over_to_the_whole_run_with_their_answers(endpoint):
    prompts, models = ["One", "Two", "Three", "Four"], endpoint.add("plain", "long")
    tried = steerboard.evaluate_models(prompts, models, sample=2)
    cast = vote(tried.run, "Ann")
    voting.open_voting(tried.run)
    link = stored.header(tried.run).voting_key
    whole = steerboard.evaluate_models(prompts, models, reuse=tried.run)
    changed = steerboard.evaluate_models(prompts, models, reuse=tried.run, system="Be brief.")
    runs.delete(tried.run)
    assert stored.header(link).id == whole.run
    assert list(whole.battles()[["judge", "model_a"]].iloc[0]) == ["Ann", cast.left]
    assert (voting.turnout(whole.run), voting.turnout(changed.run)) == ({"Ann": 1}, {})
