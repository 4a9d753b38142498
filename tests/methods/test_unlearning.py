"""The game and the audit by the brief's exact checks, and the classifier kit."""

import json

import numpy as np
import pytest
import torch
from scipy.optimize import linprog

import steerboard
from steerboard import InputError, runs
from steerboard.methods.unlearning import audit, game, outcome
from steerboard.methods.unlearning.experiment import Study
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.classifiers.networks import Classifier
from tests.support import methods
from tests.support.defence import noise_table, pictures, zipped

NAME, TABLE, SMALL = "unlearning", {"rows.csv": noise_table()}, {"training_epochs": 2, "epochs": 1, "side": 8}
MEMBERS = torch.tensor([1.0, -1.0], dtype=torch.float64).repeat_interleave(40)


def audit_rows():
    rng = torch.Generator().manual_seed(0)
    targets = torch.arange(80) % 2
    logits = torch.randn(80, 3, generator=rng, dtype=torch.float64) + (MEMBERS > 0)[:, None] * torch.eye(3)[targets]
    return logits, targets, rng


@pytest.mark.parametrize("name", game.AUDITORS)
def test_the_implicit_gradient_matches_finite_differences_unless_the_auditor_is_detached(name):
    (logits, targets, rng), auditor = audit_rows(), game.AUDITORS[name]
    parts = list(game.splits(MEMBERS, targets, rng))

    def error(own):
        return game.gradient_error(
            lambda at: game.utility(game.features(at, targets), MEMBERS, parts, own), logits, rng
        )

    assert error(auditor) < 1e-4 < 1e-2 < error(lambda rows, members: auditor(rows, members).detach())


def test_each_auditor_is_at_its_optimum():
    rows = game.features(*audit_rows()[:2])
    weights = game.fast_auditor(rows, MEMBERS).requires_grad_()
    objective = (1 - MEMBERS * (rows @ weights)).relu().square().mean() + game.RIDGE / 2 * weights @ weights
    assert torch.autograd.grad(objective, weights)[0].abs().max() < 1e-12

    weights, signed = game.hinge_auditor(rows, MEMBERS), (MEMBERS[:, None] * rows).numpy()
    dual = linprog(-np.ones(80), np.r_[signed.T, -signed.T], np.full(10, game.SPARSITY), bounds=(0, 1 / 80))
    found = (1 - MEMBERS * (rows @ weights)).relu().mean() + game.SPARSITY * weights.abs().sum()
    assert found.item() == pytest.approx(-dual.fun)


def test_the_membership_test_guesses_on_one_distribution_and_separates_two():
    first, second = np.random.default_rng(0).exponential(size=(2, 500))
    alike, apart = audit.audit(first, second), audit.audit(first / 1e9, second + 1)
    assert (alike.accuracy, alike.leaks) == (pytest.approx(0.5, abs=0.04), False)
    assert (apart.accuracy, apart.auc, apart.ks, apart.leaks) == (1, 1, 1, True)
    assert alike.wasserstein == pytest.approx(abs(np.sort(first) - np.sort(second)).mean())


def test_alpha_0_is_fine_tuning_and_no_test_row_is_handed_over():
    def after(arm, **changes):
        study = Study(*methods.read(NAME, TABLE, **SMALL, **changes), methods.Notebook())
        study.train(outcome.ORIGINAL)
        study.inputs[study.test] = torch.nan
        getattr(unlearner := study.unlearner(), arm)()
        parts = np.r_[study.data.retained, study.data.forgotten, study.played, study.validation, study.test]
        assert (sorted(parts), len(unlearner.retained[1])) == (list(range(300)), 90)
        return torch.nn.utils.parameters_to_vector(unlearner.classifier.parameters())

    plain, played = after("fine_tune"), after("play")
    assert torch.equal(after("play", alpha=0), plain) and played.isfinite().all() and not torch.equal(played, plain)


@pytest.mark.parametrize(
    ("content", "changes", "said"),
    [
        (noise_table(forgotten=0), {}, "Nothing is to be forgotten"),
        (noise_table(forgotten=3), {}, "needs 10 training rows to forget, and there are 3"),
        (noise_table(), {"forget_rows": "r1, r999"}, "no row 'r999'"),
        (noise_table(forgotten=0), {"forget_class": "d"}, "There are: a, b, c"),
        (noise_table(), {"saved": "Nobody"}, "no saved classifier 'Nobody'"),
        (zipped({"../a/1.png": b""}), {}, "leads out of it"),
    ],
    ids=range(6),
)
def test_the_impossible_is_refused_before_it_starts(content, changes, said):
    file = (
        {"name": "f.csv", "content": content.encode()}
        if isinstance(content, str)
        else {"name": "f.zip", "content": content}
    )
    with pytest.raises(InputError, match=said):
        runs.start(NAME, {"settings": changes, "inputs": {"data": [file]}})


@pytest.mark.slow
def test_a_memorising_network_leaks_and_the_run_resumes_to_the_same_result():
    found = methods.run(NAME, TABLE, whole := methods.Notebook(), training_epochs=60, epochs=5)
    assert found.verdict.startswith("The original leaks") and "legal duty" in found.warnings[0]
    assert found.metrics[f"membership/{outcome.ORIGINAL}"] > 0.7 > found.metrics[f"membership/{outcome.RETRAINED}"]
    assert found.metrics["gradient_error"] < 1e-4
    cut = methods.Notebook(0, dict(list(whole.steps.items())[:3]), whole.files)
    assert methods.run(NAME, TABLE, cut, training_epochs=60, epochs=5).scores == found.scores


@pytest.mark.slow
def test_mixed_images_train_the_built_in_network_or_a_hugging_face_one(tmp_path):
    from transformers import ResNetConfig, ResNetForImageClassification

    file = {"shades.zip": zipped(pictures() | {"train/dark/torn.png": b"\x89PNG"})}
    found = methods.run(NAME, file, **SMALL | {"training_epochs": 25})
    assert (found.metrics[f"test_accuracy/{outcome.ORIGINAL}"], "no clear leak" in found.verdict) == (1, True)
    assert "no readable images: 1 (train/dark/torn.png)" in " ".join(found.warnings)

    config = ResNetConfig(
        embedding_size=4, hidden_sizes=[4], depths=[1], image_size=16, id2label={0: "light", 1: "dark"}
    )
    (network := ResNetForImageClassification(config).eval()).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0] * 3, "image_std": [1] * 3}))
    methods.run(NAME, file, notebook := methods.Notebook(), **SMALL, network=str(tmp_path))
    images, original = torch.rand(2, 3, 16, 16), Classifier.load(notebook.files["classifier-original.safetensors"])
    torch.testing.assert_close(original.logits(images), network(images).logits)
    with pytest.raises(InputError, match="damaged"):
        Classifier.load(original.dump()[:-9])


@pytest.mark.slow
def test_a_saved_classifier_outlives_its_run_and_starts_another(command):
    inputs = {"data": [{"name": "rows.csv", "content": TABLE["rows.csv"].encode()}]}
    first = runs.follow(runs.start(NAME, {"settings": SMALL, "inputs": inputs}))
    steerboard.save_classifier("Noise", first.run, file="classifier-original.safetensors")
    runs.delete(first.run)
    assert "Noise: Original classifier. It sorts 20 columns into 3 classes." in command("classifiers", "list").stdout
    again, name = methods.run(NAME, TABLE, **SMALL, saved="Noise"), f"auc/{outcome.ORIGINAL}"
    assert again.metrics[name] == pytest.approx(first.metrics[name])
    assert (command("classifiers", "remove", "Noise").returncode, CLASSIFIERS.all()) == (0, [])
