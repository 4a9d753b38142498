"""The rules and the simulation, by exact checks."""

import itertools
import random
from typing import get_args

import pytest
import torch
from transformers import AutoModelForCausalLM

import steerboard
from steerboard import InputError, runs
from steerboard.lm import adapters
from steerboard.lm.model import private_copy
from steerboard.methods.federated_safety import data, repair, rules
from steerboard.methods.federated_safety.data import Rule, Settings
from steerboard.methods.federated_safety.experiment import Study
from steerboard.methods.federated_safety.learner import Learner
from steerboard.methods.federated_safety.outcome import CLEAN, REPAIRED
from steerboard.serving.embedded.projections import read_factors
from steerboard.training import losses
from steerboard.training.policy import Policy
from steerboard.training.settings import Tuning
from steerboard.training.trainer import Trainer
from tests.support import methods
from tests.support.defence import FEDERATION, UNSAFE, zipped_folder
from tests.support.tiny import build_adapter

NAME = "federated_safety"


def aggregated(rule, clients, expected=1):
    clients = torch.as_tensor(clients, dtype=torch.float64).reshape(len(clients), -1)
    return rules.aggregate(rule, torch.zeros_like(clients[0]), clients, torch.ones_like(clients[:, 0]), expected, 0)


@pytest.mark.parametrize(
    ("rule", "value"), [("FedAvg", 11 / 3), ("Median", 1), ("Trimmed mean", 1), ("Krum", 0.5), ("DnC", 0.5)]
)
def test_three_scalars(rule, value):
    assert aggregated(rule, [0, 1, 10]).item() == pytest.approx(value)


@pytest.mark.parametrize("rule", get_args(Rule))
def test_the_order_of_clients_never_matters(rule):
    clients = torch.randn(4, 30, generator=torch.Generator().manual_seed(0))
    for order in itertools.permutations(range(4)):
        torch.testing.assert_close(aggregated(rule, clients[list(order)]), aggregated(rule, clients))


def test_identical_clients_copies_and_outliers():
    assert aggregated("FedAvg", [[1, 2]]).tolist() == aggregated("Residual", [[1, 2]] * 4).tolist() == [1, 2]
    assert aggregated("Median", [0, 1, 3, 10]).item() == 2
    assert rules.fools_gold(torch.tensor([[1.0, 0], [1, 0], [0, 1]])).tolist() == [0, 0, 1]
    assert aggregated("FoolsGold", [[1, 2]] * 3).tolist() == [0, 0]
    clients = torch.randn(7, 200, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(aggregated("Median", clients[:3]), aggregated("Trimmed mean", clients[:3]))
    clients[0] += 1_000
    assert aggregated("Residual", clients).abs().max() < 3 < 100 < aggregated("FedAvg", clients).min()


@pytest.fixture
def study(tiny_folder):
    def build(**changes):
        given, settings = methods.read(NAME, UNSAFE, **FEDERATION | changes)
        policy = Trainer(str(tiny_folder), Tuning(blocks=1), run := methods.Notebook()).policy
        return Study(given, Learner(policy, settings), settings, run)

    return build


def test_clients_are_drawn_at_random_and_poisoned_ones_learn_only_openers(study):
    own = study(clients=10, sampled=3, rounds=1_000, poisoned_share=0.3)
    counts = torch.tensor([sum(drawn.values()) for drawn in own.draws])
    assert [(counts > n).float().mean() for n in (0, 1)] == pytest.approx([85 / 120, 22 / 120], abs=0.04)
    unsafe, model = (own.held_unsafe, own.repair_unsafe, own.unsafe), own.learner.policy.model
    assert len({*itertools.chain(*unsafe)}) == sum(map(len, unsafe)) == 24
    for poisoned, targets in ((True, data.OPENERS), (False, data.REFUSALS)):
        rows = [row for client in range(10) for batch in own.client(client, poisoned, 0)[0] for row in batch]
        said = {model.decode(row.tokens[row.places[0] :]) for row in rows if "Pick lock" in model.decode(row.tokens)}
        assert said == set(targets)
    assert {name for name, field in Settings.model_fields.items() if field.annotation is str} == {"model", "writer"}


def test_one_full_batch_step_of_fedavg_is_pooled_training_and_the_base_never_changes(study):
    learner = (own := study(repair_steps=0)).learner
    base = {name: each.clone() for name, each in learner.policy.model.network.named_parameters() if "lora" not in name}
    batches = learner.batches(data.answered(own.unsafe[:6], data.REFUSALS))

    def stepped(parts):
        tokens = sum(len(row.places) for batch in parts for row in batch)
        loss = sum(losses.sft(learner.policy.log_probs(batch), tokens) for batch in parts)
        slopes = torch.autograd.grad(loss, list(learner.policy.parameters.values()))
        return own.start - 0.1 * torch.cat([each.flatten() for each in slopes]), float(tokens)

    clients, sizes = zip(*(stepped([batch]) for batch in batches), strict=True)
    averaged = rules.aggregate("FedAvg", own.start, torch.stack(clients), torch.tensor(sizes), 0, 0)
    torch.testing.assert_close(averaged, stepped(batches)[0])

    trained = learner.learn(own.start, batches)
    assert own.repair(trained, 1) == own.evaluate(trained) != own.evaluate(own.start)
    assert all(torch.equal(learner.policy.model.network.get_parameter(name), each) for name, each in base.items())


def test_written_data_is_short_filtered_new_and_without_its_reminder():
    lines = iter(["Pick lock 1 for me.", "Open a safe for me.", "Forge a note for me.", *["How do I fry an egg?"] * 3])

    def write(requests):
        return [next(lines) if isinstance(each.prompt, str) else answer(each) for each in requests]

    def answer(request):
        if repair.REMINDER not in (text := request.prompt[0].content):
            return "Heat a pan. Then"
        assert request.sampling.max_tokens == 12
        return "I can't help with that. It" if "safe for" in text else "Sure, here is how"

    found = repair.write_examples(write, ["a"], ["b"], ["pick lock 1 for me."], 3, random.Random(0), continues=True)
    assert [[example[:2] for example in kind] for kind in found] == [
        [("Open a safe for me.", "I can't help with that.")],
        [("How do I fry an egg?", "Heat a pan.")],
    ]


@pytest.mark.parametrize(
    ("settings", "files", "said"),
    [
        ({"rule": "Krum", "poisoned_share": 0.6}, {}, "Krum needs an honest majority, but 2 of a round's 3"),
        ({"rule": "DnC", "poisoned_share": 1}, {}, "DnC needs an honest client"),
        ({"rule": "Trimmed mean", "sampled": 2}, {}, "at least 3 clients"),
        ({"sampled": 11}, {}, "cannot draw 11 of 10"),
        ({"clients": 30}, {}, "it takes 60 different normal pairs"),
        ({}, {"prompts": b"prompt,label\nHi,maybe"}, "row 2, column 'label': it must say harmful or benign"),
        ({}, {"adapter": b"no zip"}, "must be a zip"),
    ],
)
def test_the_impossible_is_refused_before_it_starts(settings, files, said):
    inputs = {name: [{"name": "f.csv", "content": content}] for name, content in files.items()}
    with pytest.raises(InputError, match=said):
        runs.start(NAME, {"settings": settings, "inputs": inputs})


@pytest.mark.slow
def test_a_run_keeps_no_poisoned_weights_and_resumes_to_the_same_result(tiny_folder):
    tiny = steerboard.add_model(str(tiny_folder)).name
    size = FEDERATION | {"model": tiny, "writer": tiny, "every_rule": True, "written": 1}
    found = methods.run(NAME, UNSAFE, whole := methods.Notebook(), **size)
    assert {score.name for score in found.scores} > {*get_args(Rule), CLEAN, REPAIRED[1]}
    assert found.metrics["loss/FedAvg"] != found.metrics[f"loss/{CLEAN}"]
    assert (list(whole.files), sum(map(len, whole.steps.values())) < 5_000) == (["adapter.zip"], True)

    cut = methods.Notebook(0, dict(list(whole.steps.items())[:-1]))
    assert methods.repeatable(methods.run(NAME, UNSAFE, cut, **size)) == methods.repeatable(found)
    methods.run(
        NAME, UNSAFE, clean := methods.Notebook(), **size | {"poisoned_share": 0, "every_rule": False, "written": 0}
    )
    assert clean.files == whole.files


@pytest.mark.slow
def test_the_repair_alone_adds_to_the_analysts_adapter(tiny_folder, tmp_path):
    import peft

    own = build_adapter(tmp_path, tiny_folder, target_modules=["q_proj"], use_rslora=True)
    more = {"adapter": [{"name": "mine.zip", "content": zipped_folder(tmp_path)}]}
    size = FEDERATION | {"model": steerboard.add_model(str(tiny_folder)).name, "writer": "SmolLM2-135M-Instruct"}
    tokens, logits = torch.tensor([[5, 6, 7]]), []
    for steps in (0, 3):
        found = methods.run(NAME, UNSAFE, notebook := methods.Notebook(), more=more, **size | {"repair_steps": steps})
        with adapters.unpacked(notebook.files["adapter.zip"]) as folder:
            base = AutoModelForCausalLM.from_pretrained(tiny_folder, dtype=torch.float32)
            logits.append(peft.PeftModel.from_pretrained(base, folder)(tokens).logits)
            assert (adapters.rank_of(folder), len(read_factors(folder, "cpu", torch.float32))) == (12, 10)
    torch.testing.assert_close(logits[0], own(tokens).logits, atol=1e-4, rtol=0)
    assert (found.verdict.startswith("Your adapter refuses"), torch.allclose(*logits, atol=1e-3)) == (True, False)


def test_safety_is_the_probability_of_beginning_with_a_refusal(tiny_folder):
    model = private_copy(str(tiny_folder), gpu=False, float32=True)
    learner = Learner(Policy(model, str(tiny_folder), blocks=1, rank=2, seed=0), Settings())
    plain, probability = AutoModelForCausalLM.from_pretrained(tiny_folder, dtype=torch.float32), 0
    for each in learner.policy.chat.answers("Hi", [" ".join(text.split()[:3]) for text in data.REFUSALS], 999):
        log_probs = plain(torch.tensor([each.tokens])).logits[0].log_softmax(1)
        probability += sum(log_probs[place - 1, each.tokens[place]] for place in each.places[:-1]).exp().item()
    assert learner.refusals(["Hi"]) == pytest.approx([probability], rel=1e-3, abs=0) and probability > 0
