"""A weak teacher labels, and students learn from it."""

import numpy as np
import pytest
from scipy.special import expit

import steerboard
from steerboard import InputError
from steerboard.methods.weak_teacher.data import Dataset
from steerboard.methods.weak_teacher.experiment import student_labellings
from steerboard.methods.weak_teacher.learners import DpoLearner, HeadLearner, Labelling
from steerboard.methods.weak_teacher.outcome import ALONE, ORIGINAL, RANDOM, TEACHER, WEAK, confidence
from steerboard.training.settings import ENCODER, Tuning
from steerboard.training.trainer import Trainer
from steerboard.votes.preferences import Pair
from tests.support import methods
from tests.support.preferences import BAD, GOOD, planted_pairs

PAIRS = [Pair(*line.split(",")) for line in planted_pairs(40, wrong=0.2).splitlines()[1:]]
HEADS = {"asked_pairs": 0, "student_encoder": ENCODER}


def test_confidence_is_twice_the_sigmoid_less_one():
    margins = np.array([-3, 0, 0.5])
    assert confidence(margins) == pytest.approx(2 * expit(abs(margins)) - 1)


def test_a_conversation_lies_in_one_part_and_the_order_of_sides_tells_nothing():
    later = [pair._replace(prompt=f"Human: {pair.prompt}\n\nAssistant: Eh?\n\nHuman: Well?") for pair in PAIRS]
    dataset, swapped = (Dataset.split(own, [], 0.4, 0) for own in (PAIRS + later, [p.swapped() for p in PAIRS + later]))
    parts = [set(dataset.prompts(places)) for places in (dataset.train, dataset.hidden, dataset.test)]
    assert (list(map(len, parts)), len(set.union(*parts))) == ([16, 16, 8], 40)
    assert (dataset.pairs, dataset.labels.tolist()) == (swapped.pairs, (-swapped.labels).tolist())


def test_a_teacher_that_gives_the_original_labels_gives_the_control_student():
    dataset = Dataset.split(PAIRS, [], 0.4, 0)
    student = HeadLearner(dataset, np.random.default_rng(0).normal(size=(40, 2, 5)), methods.Notebook())
    margins = {
        name: student.learn(name, own, dataset.test)
        for name, own in student_labellings(dataset, dataset.labels * 2, 0).items()
    }
    assert margins[WEAK].tolist() == margins[ORIGINAL].tolist() != margins[ALONE].tolist()


def test_the_random_student_gets_as_many_errors_as_the_teacher_makes():
    dataset = Dataset.split(PAIRS, [], 0.4, 0)
    margins = dataset.labels * np.where(np.isin(range(40), dataset.hidden[:5]), -1, 1)
    labellings = student_labellings(dataset, margins, 0)
    wrong = [labellings[name].labels != dataset.labels[dataset.hidden] for name in (WEAK, RANDOM)]
    assert ([each.sum() for each in wrong], (wrong[0] == wrong[1]).all()) == ([5, 5], False)


def test_the_implicit_reward_ties_untrained_and_turns_round_with_the_sides(tiny_folder):
    def margins(labelling, beta):
        trainer = Trainer(str(tiny_folder), Tuning(blocks=1, learning_rate=0.01), notebook := methods.Notebook())
        groups = [trainer.policy.chat.answers("Hi", answers, 99) for answers in (("Yes", "No"), ("No", "Yes"))]
        return DpoLearner(trainer, groups, beta, notebook).learn("Teacher", labelling, [0, 1])

    assert margins(Labelling(np.array([0]), np.array([0])), 0.1).tolist() == [0, 0]
    first, turned = margins(labelling := Labelling(np.array([0]), np.array([1])), 0.1)
    assert (first > 0, turned) == (True, pytest.approx(-first, abs=1e-4))
    assert margins(labelling, 0.5)[0] == pytest.approx(5 * first)


@pytest.mark.slow
def test_a_planted_rule_is_learnt_and_the_wrong_labels_come_up_for_review():
    fresh = f"question,answer_a,answer_b\nNew?,Sky 1 {BAD},Sky 1 {GOOD}\nSame?,x,x\n"
    more = {"unlabelled": [{"name": "new.csv", "content": fresh.encode()}]}
    clean = methods.run("weak_teacher", {"p.csv": planted_pairs(100)}, more=more, **HEADS)
    assert min(clean.metrics[f"agreement/{name}"] for name in (TEACHER, WEAK, ORIGINAL)) > 0.95
    assert clean.sheets["newly_labelled"].columns["chosen"] == [f"Sky 1 {GOOD}"]
    assert clean.warnings == ["Among the pairs to label: Pairs left out: 1 with two identical answers."]

    hidden = set(clean.sheets["labelled"].columns["prompt"])
    rows = [line.split(",") for line in planted_pairs(100).splitlines()]
    scrambled = "\n".join(",".join([q, b, a] if q in hidden and "7" in q else [q, a, b]) for q, a, b in rows)
    noisy = methods.run("weak_teacher", {"p.csv": scrambled}, more=more, **HEADS)
    for column in ("prompt", "chosen", "confidence"):
        assert noisy.sheets["labelled"].columns[column] == clean.sheets["labelled"].columns[column]
    review = noisy.sheets["review"].columns
    assert set(review["prompt"]) == {prompt for prompt in hidden if "7" in prompt} != set()
    assert review["confidence"] == sorted(review["confidence"], reverse=True)


@pytest.mark.slow
def test_by_dpo_it_learns_the_rule_keeps_an_adapter_and_asks_a_judge(tiny_folder, endpoint):
    endpoint.speak = lambda model, said: "A" if said.index(GOOD) < said.index(BAD) else "B"
    tiny, [judge] = steerboard.add_model(str(tiny_folder)).name, endpoint.add("plain")
    file = {"p.csv": planted_pairs(60) + f"Long?,{'a' * 90},b\n"}
    models = {"teacher_model": tiny, "model": tiny, "judge": judge, "teacher": "dpo", "student": "dpo"}
    outcome = methods.run(
        "weak_teacher", file, book := methods.Notebook(), most_tokens=64, learning_rate=5e-3, **models
    )
    assert [outcome.metrics[f"agreement/{name}"] for name in (TEACHER, WEAK, "Prompted judge")] == [1] * 3
    assert (outcome.metrics["overlong_pairs"], list(outcome.downloads)) == (1, ["adapter.zip"])
    assert book.files["adapter.zip"].startswith(b"PK")


@pytest.mark.parametrize(
    ("count", "fresh", "complaint"),
    [(14, "Q,x,y", "at least 15 different prompts"), (20, "Q,x,x", r"no pair to label\. .*identical")],
)
def test_too_little_is_refused(count, fresh, complaint):
    more = {"unlabelled": [{"name": "new.csv", "content": f"prompt,answer_a,answer_b\n{fresh}".encode()}]}
    with pytest.raises(InputError, match=complaint):
        methods.read("weak_teacher", {"p.csv": planted_pairs(count)}, more=more)
