"""Test-time adaptation: the brief's exact checks, and whole runs."""

import copy
from typing import get_args

import numpy as np
import pytest
import torch

from steerboard.core.errors import InputError
from steerboard.methods.aea import outcome
from steerboard.methods.aea.adapter import Adapter, energy, energy_alignment, entropy, logit_cosine
from steerboard.methods.aea.corruptions import corrupted
from steerboard.methods.aea.data import Corruption, Settings
from steerboard.methods.aea.outcome import ADAPTED, SOURCE
from steerboard.training.classifiers.blueprint import ClassifierSpec
from steerboard.training.classifiers.networks import Classifier
from tests.support import methods
from tests.support.defence import noise_table, pictures, zipped

NAME, SMALL = "aea", {"side": 8, "training_epochs": 25, "batch": 16}
LOGITS, HEAD = torch.tensor([[6.0, 0, 0], [0, 2, 0], [1, 1, 1], [0, 0, 8]]), torch.tensor([[1.0, 0], [0, 1], [-1, -1]])
CLEAN = {"clean.zip": zipped(pictures())}


def test_the_briefs_worked_example():
    found = entropy(LOGITS), energy_alignment(LOGITS), logit_cosine(LOGITS, HEAD, 0.99)
    assert found == pytest.approx((0.451191, 2.827221, 0.239802), abs=1e-5)
    assert entropy(LOGITS + 3) == pytest.approx(
        (-(LOGITS.softmax(1) * LOGITS).sum(1) - energy(LOGITS)).mean().item(), abs=1e-5
    )
    torch.testing.assert_close(energy(LOGITS + 3), energy(LOGITS) - 3)
    assert energy_alignment(torch.ones(5, 3)) == pytest.approx(np.log(2))
    assert logit_cosine(9 * HEAD @ HEAD.T, HEAD, 0.5) == pytest.approx(0, abs=1e-6)
    assert logit_cosine(LOGITS / 9, HEAD, 0.99) == 0


def test_the_reference_energy_has_no_gradient():
    [gradient] = torch.autograd.grad(energy_alignment(logits := LOGITS.clone().requires_grad_()), logits)
    torch.testing.assert_close(gradient, -(energy(LOGITS) + 7.002808).sigmoid()[:, None] * LOGITS.softmax(1) / 4)


def test_only_a_copys_norms_change_and_the_baselines_are_special_cases():
    source, batches = Classifier(ClassifierSpec(classes=["a", "b"], side=8)).eval(), torch.rand(3, 8, 3, 8, 8)
    before, adapter = copy.deepcopy(source.state_dict()), Adapter(source, Settings(rate=0.1, alignment=0, cosine=0))
    tent = copy.deepcopy(source).train()
    norms = {f"network.{layer}.{part}" for layer in (1, 5, 9) for part in ("weight", "bias")}
    optimiser = torch.optim.SGD(map(tent.get_parameter, norms), 0.1, 0.9, nesterov=True)
    for batch in batches:
        optimiser.zero_grad()
        torch.distributions.Categorical(logits=(logits := tent(batch))).entropy().mean().backward()
        optimiser.step()
        torch.testing.assert_close(adapter.answer(batch), logits)
    assert {name for name, own in adapter.classifier.named_parameters() if not own.equal(before[name])} == norms
    torch.testing.assert_close(source.state_dict(), before, rtol=0, atol=0)
    still = Adapter(source, Settings(rate=0))
    torch.testing.assert_close([*map(still.answer, batches)], [*map(source.train(), batches)])


@pytest.mark.parametrize("corruption", get_args(Corruption))
def test_a_corruption_is_valid_and_grows_with_its_severity(corruption):
    image = np.random.default_rng(0).random((3, 32, 32), np.float32)
    mild, severe = (corrupted(image, corruption, severity, np.random.default_rng(0)) for severity in (1, 5))
    assert 0 < abs(mild - image).mean() < abs(severe - image).mean() and 0 <= severe.min() <= severe.max() <= 1


def test_a_table_or_a_stream_with_no_classifier_is_refused():
    with pytest.raises(InputError, match="takes a zip of images"):
        methods.read(NAME, {"rows.csv": noise_table()})
    with pytest.raises(InputError, match="Give a classifier"):
        methods.read(NAME, {"few.zip": zipped(pictures(30))})


@pytest.mark.slow
def test_labels_change_no_prediction_and_a_stream_needs_none():
    first = methods.run(NAME, CLEAN, notebook := methods.Notebook(), **SMALL, corruption="low contrast")
    assert first.metrics[f"accuracy/{outcome.OWN}"] > 0.9 and not first.warnings
    assert Classifier.load(notebook.files[ADAPTED]).dump() != notebook.files[SOURCE]

    def followed(folder, **changes):
        images = sorted(pictures(64).items(), key=lambda each: "dark" in each[0])
        stream = zipped({f"{folder(n)}/{n}.img": image for n, (_, image) in enumerate(images)})
        more = {"shifted": [{"name": "new.zip", "content": stream}]}
        more["classifier"] = [{"name": "mine.safetensors", "content": notebook.files[SOURCE]}]
        return methods.run(NAME, more=more, **SMALL, **changes)

    bare, mislabelled = followed(lambda n: "camera"), followed(lambda n: ("dark", "light")[n % 3 > 0])
    assert bare.sheets["predictions"].columns[outcome.OWN] == mislabelled.sheets["predictions"].columns[outcome.OWN]
    assert (bare.scores, "nobody can tell" in bare.verdict, len(mislabelled.scores)) == ([], True, 6)
    assert "sorted by class" in " ".join(followed(lambda n: "camera", shuffle=False).warnings)
    assert "may have collapsed" in " ".join(followed(lambda n: "camera", rate=1, alignment=100).warnings)
