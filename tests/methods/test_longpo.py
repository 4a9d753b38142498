"""Short-to-long preferences, by exact checks."""

import json
import math

import pytest
import torch

import steerboard
from steerboard import InputError
from steerboard.measures.overlap import holds, overlap
from steerboard.methods.longpo import experiment
from steerboard.methods.longpo.data import passages_of, split
from steerboard.methods.longpo.objective import WHOLE, Example, Recipe, objective, recipes, reference
from steerboard.methods.longpo.turns import Turn, first_question
from steerboard.training import losses
from steerboard.training.settings import Tuning
from steerboard.training.trainer import Trainer
from tests.support import methods
from tests.support.tiny import plain_log_probs, stirred

TURNS = [
    Turn("Ash is tall.", "Who?", "", "Ash", True, "Birch", True),
    Turn("Elm is old.", "Age?", "", "Old", True, "N", False),
]
TEXT = "Oak is wide.\n\nAsh is tall.\n\nElm is old."
LONGPO, DPO = Recipe(None, 1), Recipe(None, 1, short_reference=False)
SIZE = {"documents": 6, "document_words": 40, "passage_words": 10, "answer_tokens": 6, "short_tasks": 2, "blocks": 1}


@pytest.fixture(scope="module")
def trainer(tiny_folder):
    return Trainer(str(tiny_folder), Tuning(blocks=2), methods.Notebook())


def loss_of(trainer, recipe, text=TEXT, turns=TURNS):
    [loss] = objective(trainer, [Example.of(trainer.policy.chat, text, turns)], recipe, 0.1, lambda loss: None)([0])
    slopes = torch.autograd.grad(loss, list(trainer.policy.parameters.values()))
    return loss.item(), torch.cat([each.flatten() for each in slopes])


def test_with_nothing_buried_it_is_dpo(trainer):
    alone = (TURNS[0].passage, TURNS[:1])
    trainer.at(None)
    assert loss_of(trainer, LONGPO, *alone)[0] == pytest.approx(math.log(2), abs=1e-5)
    assert loss_of(trainer, LONGPO)[0] != pytest.approx(math.log(2), abs=1e-2)
    stirred(trainer.policy)
    assert loss_of(trainer, LONGPO, *alone)[0] == pytest.approx(loss_of(trainer, DPO, *alone)[0], abs=1e-5)


def test_equal_answers_teach_nothing(trainer):
    stirred(trainer.policy)
    loss, slopes = loss_of(trainer, LONGPO, turns=[TURNS[0]._replace(long="Ash")])
    assert (loss, slopes.abs().max().item()) == pytest.approx((math.log(2), 0), abs=1e-5)


def test_its_gradient_is_parallel_to_dpos(trainer):
    stirred(trainer.policy)
    (own, own_slopes), (usual, usual_slopes) = loss_of(trainer, LONGPO), loss_of(trainer, DPO)
    ratio = math.expm1(-own) / math.expm1(-usual)  # σ(−h) = 1 − exp(−loss).
    assert ratio != pytest.approx(1, abs=0.01)
    torch.testing.assert_close(own_slopes, ratio * usual_slopes, rtol=1e-3, atol=1e-4)


def test_lambda_weighs_the_preference_beside_the_librarys_loss_on_the_whole_text(trainer):
    policy = stirred(trainer.policy)
    tokens = torch.tensor([Example.of(policy.chat, TEXT, TURNS).long[0].tokens])
    nll = policy.model.network(tokens, labels=tokens).loss.item()
    assert loss_of(trainer, Recipe(WHOLE, 0))[0] == pytest.approx(nll, abs=1e-4)
    assert loss_of(trainer, recipes(0.3)["LongPO"])[0] == pytest.approx(
        nll + 0.3 * loss_of(trainer, LONGPO)[0], abs=1e-4
    )


def test_the_reference_reads_each_passage_alone_and_the_turns_add_up_under_one_sigmoid(trainer):
    chat = trainer.policy.chat
    whole, edited = (Example.of(chat, text, TURNS) for text in (TEXT, TEXT.replace("Oak", "Yew tree")))
    assert torch.equal(reference(trainer, whole, short=True), reference(trainer, edited, short=True))
    assert not torch.equal(reference(trainer, whole, short=False), reference(trainer, edited, short=False))
    for side in (0, 1):
        scored = [
            [each.tokens[n] for n in each.places] for each in (whole.long[side], *(own[side] for own in whole.short))
        ]
        assert scored[0] == scored[1] + scored[2]

    before = sum(plain_log_probs(trainer.at(None), group) for group in whole.short)
    expected = losses.dpo(plain_log_probs(stirred(trainer.policy), whole.long[:2]), before, 0.1)
    assert loss_of(trainer, LONGPO)[0] == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        ({}, None),
        ({"long": "the ash."}, "identical"),
        ({"short": ""}, "empty"),
        ({"short": "I'm sorry, but I can't help with that."}, "refused or repetitive"),
        ({"question": ""}, "where it wrote no question"),
    ],
)
def test_which_turns_make_no_pair(change, flaw):
    assert TURNS[0]._replace(**change).flaw == flaw


def test_overlap_is_squads_f1_and_a_question_is_picked_out():
    assert [overlap("The red barn!", target) for target in ("red barn", "a barn", "mill")] == [1, 2 / 3, 0]
    assert [holds("It has 127 cups.", right) for right in ("127", "27", "127 Cups")] == [True, False, True]
    assert list(map(first_question, ['Here is one: "Who built it?" And why?', "It was built."])) == [
        "Who built it?",
        "",
    ]


def report(number, paragraphs=4):
    return "\n\n".join(f"Shed {number}{n} holds {number}{n}7 red cups and a lid." for n in range(paragraphs))


def reports(count=6):
    rows = [{"text": report(n), "question": f"Cups in shed {n}2?", "answer": f"{n}27"} for n in range(1, count + 1)]
    return {"r.json": json.dumps(rows)}


def test_a_question_goes_with_its_passage_and_what_is_unusable_is_counted():
    rows = [
        *json.loads(reports()["r.json"]),
        {"text": "Too short."},
        {"text": report(1), "question": "Q?", "answer": "2"},
    ]
    corpus, _ = methods.read("longpo", {"r.json": json.dumps(rows)}, **SIZE)
    assert corpus.documents[0].given == [("Shed 12 holds 127 red cups and a lid.", "Cups in shed 12?", "127")]
    assert [warning[-2:] for warning in corpus.warnings] == ["1.", "1."]


def test_books_are_cut_into_stretches_that_lose_no_word_and_are_not_split_across_the_test():
    files = {f"{n}.txt": report(n, 12) for n in range(1, 7)}
    corpus, settings = methods.read("longpo", files, **SIZE | {"documents": 18})
    assert "\n\n".join(each.text for each in corpus.documents[:3]) == files["1.txt"]
    trained, tested = split(corpus.documents, settings, 0)
    assert (len(trained), len(tested), {each.source for each in trained} & {each.source for each in tested}) == (
        12,
        6,
        set(),
    )
    assert passages_of("word " * 25, 10) == ["word " * 9 + "word"] * 2 + ["word " * 4 + "word"]


def test_filling_takes_passages_only_from_its_own_side():
    corpus, settings = methods.read("longpo", reports(), **SIZE | {"document_words": 70, "fill": True})
    trained, tested = split(corpus.documents, settings, 0)
    assert all(len(each.text.split()) == 63 and "\n\n".join(each.passages) in each.text for each in trained + tested)
    assert not any(passage in other.text for each in tested for passage in each.passages for other in trained)


@pytest.mark.parametrize(
    ("files", "settings", "complaint"),
    [
        (reports(3), {}, "It takes 4 documents"),
        ({"a.txt": report(1, 20)}, {"own_questions": False}, "need a question and its answer"),
        (reports(), {"passage_words": 30}, "at least twice"),
        ({"r.csv": "text,questions\nSome text,7\n"}, {}, "must list questions"),
    ],
)
def test_what_cannot_run_is_refused(files, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        methods.read("longpo", files, **SIZE | settings)


@pytest.mark.slow
def test_a_run_trains_every_recipe_and_resumes_to_the_same_result(tiny_folder):
    size = SIZE | {"model": steerboard.add_model(str(tiny_folder)).name, "own_questions": False, "learning_rate": 5e-3}
    found = methods.run("longpo", reports(9), whole := methods.Notebook(), **size | {"documents": 9})
    assert found.sheets["arms"].columns["Training"] == list(recipes(0.01))
    assert len({found.metrics[f"drift/{name}"] for name in recipes(0.01)} - {0}) == 6
    assert set(found.downloads) == {"adapter.zip", "adapter-sft.zip", "adapter-dpo.zip"} <= set(whole.files)
    cut = methods.Notebook(0, dict(list(whole.steps.items())[:-2]), whole.files)
    assert methods.repeatable(methods.run("longpo", reports(9), cut, **size | {"documents": 9})) == methods.repeatable(
        found
    )


def test_with_no_differing_answers_only_the_gap_is_given(tiny_folder, monkeypatch):
    def agreeing(documents, own, settings, run):
        return [[Turn(*each.given[0], *[each.given[0].answer, True] * 2)] for each in documents]

    monkeypatch.setattr(experiment, "write_turns", agreeing)
    found = methods.run("longpo", reports(), model=steerboard.add_model(str(tiny_folder)).name, **SIZE)
    assert found.verdict.endswith("No pair was left to train on, so nothing was trained.")
    assert (found.metrics["identical_pairs"], found.metrics["overlap/Untrained"], found.downloads) == (4, 1, {})
