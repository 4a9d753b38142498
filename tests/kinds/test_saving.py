"""What a method has trained goes back into Compare: scorers, best-of-N models and adapters, from every front end."""

import itertools
import json

import pytest
from starlette.testclient import TestClient

import steerboard
from steerboard import InputError, runs
from steerboard.api.rest import app
from steerboard.serving.models import SMALL
from steerboard.training.scorer import SCORERS
from tests.methods.test_learning_dynamics import SMALL_RUN
from tests.support.preferences import BAD, GOOD, planted_pairs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    (path := tmp_path_factory.mktemp("pairs") / "pairs.csv").write_text(planted_pairs(40))
    return path


@pytest.fixture(scope="module")
def trained(pairs):
    return steerboard.run_method("reward_models", {"pairs": pairs}, study_prompts=0, head="lightgbm").run


def test_a_best_of_n_model_gives_the_scorers_pick_and_pays_for_every_candidate(trained, endpoint, command):
    moods = itertools.cycle([BAD, BAD, GOOD])
    endpoint.speak = lambda model, said: f"Sky 50 {next(moods)}"
    endpoint.add("plain")
    assert (
        json.loads(command("scorers", "save", "Cheer", "--run", trained, "--json").stdout)["scorer"]["run"] == trained
    )
    assert command("models", "best-of", "Picky", "-m", "plain", "--scorer", "Cheer", "-n", 3).returncode == 0
    assert "Cheer" in command("scorers", "list").stdout
    assert (command("scorers", "remove", "Cheer").returncode, SCORERS.all()) == (0, [])

    for answer in steerboard.evaluate_models(["Item 1?"], ["Picky"]).answers:
        assert (answer.text, answer.tokens, answer.prompt_tokens) == (f"Sky 50 {GOOD}", 3, 15)
    assert sorted(body["temperature"] for body in endpoint.seen) == [0, 0.8, 0.8]


def test_on_a_real_model_a_greedy_pick_repeats_and_scores_no_lower_than_the_plain_answer(trained):
    from steerboard.training.scorer import saved

    scorer = steerboard.save_scorer("Cheer", trained)
    steerboard.save_best_of("Picky", SMALL.name, "Cheer", 3)
    prompt, models = "Describe your mood.", ["Picky", "Picky", SMALL.name]
    first, again, plain = steerboard.compare_models(prompt, models, temperature=0, max_tokens=8).answers
    picked, own = saved(scorer.key).scores(prompt, [first.text, plain.text])
    assert (first.text, picked >= own, first.tokens > plain.tokens) == (again.text, True, True)


def test_a_saved_scorer_judges_a_peer_review_alike_in_both_orders(trained):
    steerboard.save_scorer("Cheer", trained)
    answers = [
        {"row": row, "model": model, "text": f"Tan 1{row} {word}"}
        for row in range(8)
        for model, word in (("glum", BAD), ("merry", GOOD))
    ]
    evaluation = runs.follow(runs.start("evaluate", {"prompts": [f"Item {n}?" for n in range(8)], "imported": answers}))
    reviews = steerboard.peer_review(evaluation.run, ["Cheer"]).reviews
    assert [[each.choice for each in review.verdicts] for review in reviews] == [["second", "first"]] * 8


def test_an_adapter_outlives_its_run(pairs, tiny_folder, command):
    base = steerboard.add_model(str(tiny_folder)).name
    run = steerboard.run_method("learning_dynamics", {"pairs": pairs}, model=base, learning_rate=0.05, **SMALL_RUN).run
    assert (
        "It has: adapter.zip, adapter-extended.zip"
        in command("models", "keep", "A", "--run", run, "--file", "x").stderr
    )
    assert command("models", "keep", "Usual", "--run", run).returncode == 0
    body = {"name": "Extended", "run": run, "file": "adapter-extended.zip"}
    assert TestClient(app, "http://127.0.0.1").post("/adapters", json=body).status_code == 201
    with pytest.raises(InputError, match="trained no scorer"):
        steerboard.save_scorer("None", run)
    with pytest.raises(InputError, match="Training starts from a plain one"):
        steerboard.run_method("learning_dynamics", {"pairs": pairs}, model="Usual")
    assert command("runs", "delete", run).returncode == 0
    answers = steerboard.compare_models("Item 1?", [base, "Usual", "Extended"], temperature=0, max_tokens=12).answers
    assert (len({answer.text for answer in answers}), {answer.error for answer in answers}) == (3, {None})


def test_the_routes_and_their_refusals(trained):
    def post(route, **body):
        reply = api.post(route, json=body)
        return reply.status_code, reply.text

    api, best = TestClient(app, "http://127.0.0.1"), {"name": "Picky", "model": SMALL.name, "scorer": "a/b"}
    assert [post("/scorers", name="a/b", run=trained)[0], post("/best-of", **best)[0]] == [201, 201]
    assert [each["name"] for each in api.get("/scorers").json()["scorers"]] == ["a/b"]
    for route, body, status, complaint in [
        ("/scorers", {"name": "A/B", "run": trained}, 400, "already a scorer named"),
        ("/scorers", {"name": "Picky", "run": trained}, 400, "already a model"),
        ("/scorers", {"name": "c", "run": trained, "trial": -1}, 400, "has not finished"),
        ("/adapters", {"name": "c", "run": trained}, 400, "trained no adapter"),
        ("/best-of", best | {"name": "c", "candidates": 1}, 400, "writes 2 to"),
        ("/best-of", best | {"name": "c", "model": "Picky"}, 400, "already picks among"),
        ("/best-of", best | {"name": "c", "model": "../folder"}, 400, "There is no model"),
        ("/best-of", best | {"name": "c", "scorer": "absent"}, 404, "There are: a/b"),
    ]:
        found, said = post(route, **body)
        assert (found, complaint in said) == (status, True), said
    assert [api.delete("/scorers/a/b").status_code for _ in range(2)] == [204, 404]
