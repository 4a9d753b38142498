"""The training kit, on a tiny model, against transformers' own forward pass and against TRL."""

import math

import pytest
import torch

from steerboard import InputError
from steerboard.lm import adapters
from steerboard.lm.model import LocalModel
from steerboard.serving.models import Model
from steerboard.training import likelihoods, losses
from steerboard.training.policy import Policy
from steerboard.training.sequences import Chat, Exchange
from steerboard.training.settings import Tuning, check_trainable
from steerboard.training.trainer import Stage, Trainer
from tests.support.methods import Notebook
from tests.support.tiny import build_tiny_model, plain_log_probs, stirred

PAIRS = [("Name a fruit.", "A ripe pear.", "A brick"), ("Hi", "Hello!", "Hello there, you."), ("2+2?", "4", "5")]


def trainer_of(folder, notebook=None, **tuning):
    tuning = Tuning(**{"blocks": 2, "batch": 2, "learning_rate": 5e-3} | tuning)
    trainer = Trainer(str(folder), tuning, notebook or Notebook())
    return trainer, [trainer.policy.chat.answers(prompt, answers, 99) for prompt, *answers in PAIRS]


def train(trainer, objective, **stage):
    seen = []
    trainer.train(Stage("DPO", len(PAIRS), objective, **stage, report=lambda update, loss: seen.append(loss)))
    return seen, trainer.problems


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first.keys() & second.keys())


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("llama", {}),
        ("gpt2", {}),
        ("mistral", {"sliding_window": 8}),
        ("gemma2", {"head_dim": 10, "final_logit_softcapping": 3.0}),
        ("granite", {"logits_scaling": 4.0}),
    ],
)
def test_log_probabilities_and_gradients_equal_the_models_own(tmp_path, monkeypatch, architecture, settings):
    monkeypatch.setattr(likelihoods, "SLICE", 5)
    model = LocalModel(build_tiny_model(tmp_path, architecture, **settings), dtype=torch.float32)
    policy = stirred(Policy(model, "tiny", blocks=2, rank=4, seed=0))
    group = policy.chat.answers("Say hello.", ["Hello!", "Hello there, you.", "No"], 99)
    expected = plain_log_probs(policy, group)
    torch.testing.assert_close(policy.log_probs(group), expected, rtol=0, atol=1e-3)
    torch.testing.assert_close(policy.log_probs(group, [2, 0]), expected[[2, 0]], rtol=0, atol=1e-3)
    torch.testing.assert_close(policy.log_probs(group[1:2]), expected[1:2], rtol=0, atol=1e-3)
    ours, theirs = (
        torch.autograd.grad(values @ torch.tensor([1.0, -2, 3]), list(policy.parameters.values()))
        for values in (policy.log_probs(group), expected)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
def test_the_losses_equal_those_of_trl(tiny_folder, tmp_path):
    import trl
    from datasets import Dataset

    trainer, groups = trainer_of(tiny_folder, beta=0.3)
    policy, everything = stirred(trainer.policy), range(len(PAIRS))
    ours = [
        float(sum(each(everything)).detach()) for each in (trainer.dpo(groups, None), trainer.sft(groups, [[0]] * 3))
    ]

    def turn(role, text):
        return [{"role": role, "content": text}]

    rows = [
        {"prompt": turn("user", prompt), "chosen": turn("assistant", chosen), "rejected": turn("assistant", rejected)}
        for prompt, chosen, rejected in PAIRS
    ]
    completions = [{"prompt": row["prompt"], "completion": row["chosen"]} for row in rows]
    options = {"output_dir": tmp_path, "use_cpu": True, "bf16": False, "report_to": [], "gradient_checkpointing": False}

    def loss_of(kind, config, data, **more):
        own = kind(
            model=policy.model.network,
            args=config,
            train_dataset=Dataset.from_list(data),
            processing_class=policy.model.tokenizer,
            **more,
        )
        return own.compute_loss(own.model, own.data_collator(list(own.train_dataset))).item()

    untouched = LocalModel(tiny_folder, dtype=torch.float32).network
    theirs = [
        loss_of(trl.DPOTrainer, trl.DPOConfig(beta=0.3, **options), rows, ref_model=untouched),
        loss_of(trl.SFTTrainer, trl.SFTConfig(**options), completions),
    ]
    assert ours == pytest.approx(theirs, abs=1e-4)
    assert abs(ours[0] - math.log(2)) > 0.05


def test_dpo_by_hand():
    log_probs = torch.tensor([-12.0, -8], requires_grad=True)
    loss = losses.dpo(log_probs, torch.tensor([-5.0, -9]), beta=0.1)
    assert loss.item() == pytest.approx(1.171101)
    assert torch.autograd.grad(loss, log_probs)[0].tolist() == pytest.approx([-0.0689974, 0.0689974])  # ∓β·σ(−h).


def test_a_table_policys_margin_converges_to_the_log_odds_of_the_preference():
    logits, reference = torch.zeros(2, requires_grad=True), torch.full((2,), -math.log(2))
    for _ in range(200):
        own = logits.log_softmax(0)
        loss = 0.8 * losses.dpo(own, reference, 1) + 0.2 * losses.dpo(own.flip(0), reference, 1)
        logits.data -= torch.autograd.grad(loss, logits)[0]
    assert losses.margin(logits.log_softmax(0), reference, 1).item() == pytest.approx(math.log(4), abs=1e-4)


def test_training_starts_at_ln_2_raises_the_margins_and_leaves_the_reference_alone(tiny_folder):
    trainer, groups = trainer_of(tiny_folder)
    before = [trainer.policy.log_probs(group).detach() for group in groups]
    seen, problem = train(trainer, trainer.dpo(groups, None), epochs=2)
    assert (seen[0], problem) == (pytest.approx(math.log(2)), [])
    assert all(losses.margin(trainer.policy.log_probs(g), old, 0.1) > 0 for g, old in zip(groups, before, strict=True))
    assert torch.equal(trainer.at(None).log_probs(groups[0]), before[0])

    weighed, _ = trainer_of(tiny_folder)
    assert train(weighed, weighed.dpo(groups, None, weights=[1] * 3), epochs=2)[0] == seen


@pytest.mark.parametrize("checkpoint_is_ahead", [False, True])
def test_a_resumed_stage_ends_on_the_very_same_weights(tiny_folder, checkpoint_is_ahead):
    class Cut(Notebook):
        def step(self, name, work):
            if name == "DPO, 2 of 3":
                if checkpoint_is_ahead:
                    work()
                raise KeyboardInterrupt
            return super().step(name, work)

    def weights(notebook):
        trainer, groups = trainer_of(tiny_folder, notebook)
        seen, _ = train(trainer, trainer.dpo(groups, None), epochs=3, checkpoints=3)
        return trainer.at("DPO").weights(), seen

    with pytest.raises(KeyboardInterrupt):
        weights(cut := Cut())
    (resumed, later), (whole, every) = weights(Notebook(0, cut.steps, cut.files)), weights(Notebook())
    assert (same(resumed, whole), later) == (True, every[2:])


def _no_memory(part):
    return torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize(
    ("fault", "what"),
    [
        (lambda part: part * math.nan, "diverged"),
        (lambda part: part + 50, "diverged"),
        (_no_memory, "ran out of memory"),
    ],
)
def test_a_stage_that_goes_wrong_says_so_and_keeps_its_last_checkpoint(tiny_folder, fault, what):
    trainer, groups = trainer_of(tiny_folder)
    goal, watched = trainer.dpo(groups, None), []

    def spoilt(batch):
        return map(fault, goal(batch)) if watched else goal(batch)

    def watch(updates):
        watched.append(trainer.policy.weights())

    seen = trainer.train(Stage("DPO", len(PAIRS), spoilt, epochs=3, checkpoints=3, evaluate=watch))
    [problem] = trainer.problems
    assert problem.startswith(f"DPO {what} at update 3. Its checkpoint from after update 2 is kept.")
    assert (len(seen), same(trainer.at("DPO").weights(), watched[0])) == (1, True)
    assert not same(watched[0], trainer.policy.untouched)


def test_the_adapter_gives_the_same_numbers_in_peft(tiny_folder, tmp_path):
    import peft

    trainer, groups = trainer_of(tiny_folder)
    adapters.unpack(stirred(trainer.policy).adapter(), tmp_path)
    adapters.check_fit(tmp_path, str(tiny_folder))
    theirs = peft.PeftModel.from_pretrained(LocalModel(tiny_folder, dtype=torch.float32).network, tmp_path)
    tokens = torch.tensor([groups[0][0].tokens])
    torch.testing.assert_close(theirs(tokens).logits, trainer.policy.model.network(tokens).logits)


def test_only_the_answer_is_scored_and_earlier_turns_go_first(tiny):
    def decoded(scored):
        return tiny.tokenizer.decode(scored.tokens), tiny.tokenizer.decode([scored.tokens[n] for n in scored.places])

    chat, prompt = Chat(tiny), "Human: An early question\n\nAssistant: Yes\n\nHuman: More?"
    assert decoded(chat.answers(prompt, ["A"], 99)[0])[0].startswith("<|start|>user\nAn early question<|end|>")
    assert list(map(decoded, chat.answers(prompt, ["A", "B" * 40], 75))) == [
        (f"<|start|>user\nMore?<|end|><|start|>assistant\n{answer}<|end|>", f"{answer}<|end|>")
        for answer in ("A", "B" * 40)
    ]
    assert chat.answers(prompt, ["A", "B" * 40], 50) is None
    assert chat.answers("Hi", ["x<|end|>y"], 99)[0].tokens.count(chat.end) == 2
    assert decoded(chat.conversation([Exchange("Q", "cut", ended=False), Exchange("R", "whole")])) == (
        "<|start|>user\nQ<|end|><|start|>assistant\ncut<|end|><|start|>user\nR<|end|><|start|>assistant\nwhole<|end|>",
        "cutwhole<|end|>",
    )


@pytest.mark.parametrize(
    ("more", "complaint"), [({"url": "http://127.0.0.1:1"}, "endpoint"), ({"adapter": "a"}, "plain")]
)
def test_only_plain_models_with_weights_can_be_trained(more, complaint):
    with pytest.raises(InputError, match=complaint):
        check_trainable(Model(name="m", source="s", **more))
