"""Locality alignment: the brief's exact checks on tiny transformers, masks as people save them, and whole runs."""

import io
import json
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch
from scipy.stats import chisquare
from sklearn.metrics import average_precision_score, recall_score

from steerboard.core.errors import InputError
from steerboard.files.writing import png_of
from steerboard.methods.maskembed import outcome, probe
from steerboard.methods.maskembed.alignment import Student, Teacher, calibration, mask_triple
from steerboard.methods.maskembed.backbone import ARCHITECTURES, Backbone
from steerboard.methods.maskembed.experiment import FEATURES, Study
from steerboard.methods.maskembed.outcome import ENCODER
from tests.support import methods
from tests.support.defence import picture, pictures, zipped
from tests.support.vision import ALIGNING, build_vit

NAME = "maskembed"


def test_the_number_of_kept_patches_is_uniform():
    rng = np.random.default_rng(0)
    masks = torch.stack([mask_triple(9, rng) for _ in range(3_000)])
    assert chisquare(masks[:, 0].sum(1).long().bincount()).pvalue > 0.01
    assert (masks[:, 0] + masks[:, 1]).eq(1).all() and masks[:, 2].eq(1).all()


def test_patch_labels_are_a_max_pool_in_the_tokens_order():
    mask = np.random.default_rng(0).choice(3, (12, 12), p=[0.9, 0.05, 0.05])
    pooled = torch.max_pool2d(torch.eye(3)[mask].permute(2, 0, 1), 3).flatten(1).T
    assert probe.patch_labels(mask, [2, 1], 4).tolist() == pooled[:, [2, 1]].bool().tolist()


def test_resampled_precision_and_recall_equal_scikit_learns():
    rng = np.random.default_rng(0)
    probabilities, labels, weights = rng.random((9, 8, 2)).round(1), rng.random((9, 8, 2)) < 0.4, probe.image_weights(9)
    for found, own in zip(probe.precision_and_recall(probabilities, labels, weights).T, weights[:3], strict=False):
        truth, scores, counted = labels.reshape(-1, 2), probabilities.reshape(-1, 2), own.repeat(8)
        precision = average_precision_score(truth, scores, sample_weight=counted)
        assert found == pytest.approx(
            (precision, recall_score(truth, scores >= 0.5, average="macro", sample_weight=counted))
        )


def test_masks_are_found_and_read_however_they_were_saved():
    rng, half = np.random.default_rng(0), np.tri(16, dtype=np.uint8)
    files = {
        f"{'train' if n < 8 else 'test'}/{n % 8}.jpg": png_of(rng.integers(256, size=(16, 16), dtype=np.uint8))
        for n in range(12)
    }
    files["train/Masks/0.png"], files["test/0_mask.png"] = (
        png_of(3 * half),
        png_of(half[..., None] * np.uint8([255, 0, 0])),
    )
    files["train/masks/1.jpg"], files["train/masks/2.png"] = picture(255 * half, "JPEG", side=16), png_of(half > 0)
    files["masks/stray.png"], files["train/masks/3.png"] = png_of(half), b"torn"
    data, _ = methods.read(NAME, {"a.zip": zipped(files)})
    found = {data.examples.ids[row]: data.mask(row, 16) for row in data.masks}
    values = {"train/0.jpg": 3, "test/0.jpg": 0xFF0000, "train/1.jpg": 1, "train/2.jpg": 1}
    np.testing.assert_equal(found, {name: value * half.astype(int) for name, value in values.items()})
    assert "2 (masks/stray.png, train/masks/3.png)" in data.examples.notes[-1]
    with pytest.raises(InputError, match="8 training images"):
        methods.read(NAME, {"a.zip": zipped(dict(list(files.items())[4:]))})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_the_teacher_and_the_student_see_only_what_they_should(kind, tmp_path):
    backbone, images = Backbone(build_vit(tmp_path, kind), 32), torch.rand(4, 3, 32, 32)
    states, _, targets = (teacher := Teacher(backbone, images.__getitem__, 2, 0)).batch(range(4), 0)
    hidden = backbone.network(2 * images - 1, output_hidden_states=True).hidden_states[-2]
    torch.testing.assert_close(targets[:, 2], backbone.network.layernorm(hidden), atol=3e-3, rtol=0)
    kept, changed = torch.ones(1, 16), images[:1].clone()
    kept[0, 1], changed[..., :8, 8:16] = 0, 0
    assert backbone.states(images[:1], 2, kept).equal(backbone.states(changed, 2, kept))
    torch.testing.assert_close(*backbone.states(images[:2], 2, torch.zeros(2, 16)))

    means, scale = calibration(targets)
    assert (scale * (targets - targets.mean())).square().mean() == pytest.approx(1, abs=1e-4)
    student = Student(teacher, means, scale)
    tokens = student.projection(student.features(states))
    assert not tokens.any()
    [gradient] = torch.autograd.grad(student.decode(tokens, kept.expand(4, 1, -1)).square().mean(), tokens)
    assert gradient[0].any(1).tolist() == [False] * (tokens.shape[1] - 16) + kept[0].bool().tolist()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["vit", "dinov2"])
def test_the_exported_encoder_loads_in_transformers_and_gives_the_probed_features(kind, tmp_path):
    from transformers import AutoModel

    sizes, notebook = ALIGNING | {"network": build_vit(tmp_path / "base", kind), "rate": 0.01}, methods.Notebook()
    study = Study(*methods.read(NAME, **sizes), notebook)
    before = {name: own.clone() for name, own in study.backbone.state_dict().items()}
    study.align(outcome.OWN)
    torch.testing.assert_close(study.backbone.state_dict(), before, rtol=0, atol=0)

    zipfile.ZipFile(io.BytesIO(notebook.files[ENCODER])).extractall(folder := tmp_path / "aligned")
    preprocessor = json.loads((folder / "preprocessor_config.json").read_text())
    pixels = study.data.pictures.pixels(study.test[0], preprocessor["size"]["width"]) / 255
    inputs = (
        torch.tensor((pixels - preprocessor["image_mean"]) / preprocessor["image_std"]).float().permute(2, 0, 1)[None]
    )
    loaded, original = (own(inputs)[0][0, -16:] for own in (AutoModel.from_pretrained(folder), study.backbone.network))
    probed = safetensors.torch.load(notebook.files[FEATURES])[outcome.OWN][0].float()
    assert (loaded - probed).abs().max() < 0.01 < 0.1 < (original - probed).abs().max()


@pytest.mark.slow
def test_it_probes_only_where_there_are_masks_and_resumes(tmp_path):
    sizes = ALIGNING | {"network": build_vit(tmp_path), "rate": 0.01, "epochs": 10}
    found = methods.run(NAME, notebook=(whole := methods.Notebook()), **sizes)
    assert found.metrics[f"reconstruction/{outcome.OWN}"] < found.metrics[f"reconstruction/{outcome.MEAN}"]
    assert (
        found.metrics[f"average_precision/{outcome.ORIGINAL}"] > found.metrics[f"average_precision/{outcome.POSITION}"]
    )
    cut = methods.Notebook(0, dict(list(whole.steps.items())[:2]), whole.files)
    assert methods.repeatable(methods.run(NAME, notebook=cut, **sizes)) == methods.repeatable(found)
    bare = methods.run(NAME, {"a.zip": zipped(pictures(40))}, **sizes)
    assert "probes" not in bare.sheets and "give masks" in bare.warnings[-1]
