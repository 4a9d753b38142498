import dataclasses
import math

import numpy as np
import pytest
import torch
from sklearn.neighbors import NearestCentroid
from torch.nn import functional

from steerboard import InputError
from steerboard.methods.multiview import network
from steerboard.methods.multiview.fitting import Training, folds
from steerboard.methods.multiview.network import Recipe, boundaries, instance_loss, membership
from tests.support import methods

RECIPE = Recipe(0.1, 1, 0.5, 0.1, 1e-3, 3, "concatenation")
SMALL = {"epochs": 1, "splits": 5, "learning_rate": 0.01}


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def tables(rows=60):
    """Four classes. Each view knows one of their two bits, so neither can pass 50% alone."""
    rng = np.random.default_rng(0)
    files = {"left.csv": "id,left_a,left_b\n", "right.csv": "id,right_a,right_b\n", "labels.csv": "id,label\n"}
    for row in range(rows):
        for name, bit in (("left.csv", row % 2), ("right.csv", row // 2 % 2)):
            files[name] += f"r{row},{bit + 0.05 * rng.normal():.3f},{bit + 0.05 * rng.normal():.3f}\n"
        files["labels.csv"] += f"r{row},{'abcd'[row % 4] if row > 1 else ''}\n"
    return files


@pytest.fixture(scope="module")
def fitted():
    notebook = methods.Notebook()
    return methods.run("multiview", tables(), notebook, **SMALL), notebook


def test_membership_falls_from_one_at_the_radius():
    values = membership(torch.linspace(0, 4, 9), torch.tensor(1.0), torch.tensor(0.5))
    assert values[:3].tolist() == [1, 1, 1] and values[3] == pytest.approx(math.exp(-0.5))
    assert (values.diff() <= 0).all() and (values >= 0).all()


def test_an_expanded_radius_lies_between_the_mean_and_the_farthest_and_scales():
    fused, labels = torch.randn(90, 5, generator=torch.Generator().manual_seed(0)), torch.arange(90) % 3
    found, doubled = boundaries(fused, labels), boundaries(2 * fused, labels)
    farthest = torch.stack([(fused[labels == k] - found.centres[k]).norm(dim=1).max() for k in range(3)])
    assert (found.radii < found.expanded).all() and (found.expanded < farthest).all()
    torch.testing.assert_close(tuple(doubled), tuple(2 * part for part in found))
    # Distances 1, 1, 3 and 3: the two beyond r = 2 weigh alike, and each misses by 1.
    assert boundaries(torch.tensor([[-3.0], [-1], [1], [3]]), torch.zeros(4)).expanded.item() == pytest.approx(3)


def test_the_instance_loss_in_the_cases_that_can_be_worked_by_hand():
    assert instance_loss(torch.ones(3, 8, 4), 0.5) == pytest.approx(math.log(8))
    assert instance_loss(torch.eye(8).expand(2, 8, 8), 0.5) == pytest.approx(math.log(1 + 7 * math.exp(-2)))
    assert instance_loss(torch.rand(1, 8, 4), 0.5) == 0
    codes = functional.normalize(torch.randn(3, 6, 4, generator=torch.Generator().manual_seed(0)), dim=2)
    pairs = [
        functional.cross_entropy(codes[u] @ codes[v].T / 0.5, torch.arange(6))
        for u in range(3)
        for v in range(3)
        if u != v
    ]
    torch.testing.assert_close(instance_loss(codes, 0.5), torch.stack(pairs).mean())


def test_with_equal_radii_the_prototypes_choose_the_nearest_centroid():
    fused, labels = torch.randn(60, 5, generator=torch.Generator().manual_seed(0)), torch.arange(60) % 3
    logits = network.prototype_logits(fused, boundaries(fused, labels).centres, torch.ones(3), 0.1)
    assert logits.argmax(1).tolist() == NearestCentroid().fit(fused, labels).predict(fused).tolist()


def test_with_no_alignment_it_is_the_plain_network_and_a_lone_member_does_no_harm():
    features, classes = list(np.random.default_rng(0).normal(size=(2, 20, 3))), np.r_[np.arange(19) % 2, 2]
    *_, trained = network.train(features, classes, dataclasses.replace(RECIPE, alpha=0, beta=0), seed=5)

    torch.manual_seed(5)
    plain, views = network.Network([3, 3], 3, "concatenation"), torch.tensor(np.array(features)).float()
    optimiser = torch.optim.Adam(plain.parameters(), 1e-3)
    for _ in range(3 * network.FEWEST_UPDATES):
        rows = torch.randperm(20)
        codes = plain.encode(views[:, rows])
        optimiser.zero_grad()
        loss = functional.cross_entropy(plain.head(plain.fuse(codes)), torch.tensor(classes)[rows])
        (loss + plain.reconstruction_loss(views[:, rows], codes)).backward()
        optimiser.step()
    np.testing.assert_allclose(trained["head.weight"], plain.head.weight.detach(), atol=1e-5)

    *_, aligned = network.train(features, classes, RECIPE, seed=5)
    assert all(np.isfinite(array).all() for array in aligned.values())
    assert np.abs(aligned["0.code.weight"] - trained["0.code.weight"]).max() > 1e-4


@pytest.mark.parametrize("fusion", ["concatenation", "mean"])
def test_test_rows_change_nothing_that_is_fitted_and_a_row_reads_alike_in_any_batch(fusion):
    (rows, _), _ = methods.read("multiview", tables())
    spoiled = [dataclasses.replace(view, values=np.r_[view.values[:40], 9 * view.values[40:]]) for view in rows.views]
    other = dataclasses.replace(rows, labels=rows.labels[:40] + ["z"] * 20, views=spoiled)
    recipe = dataclasses.replace(RECIPE, fusion=fusion)
    first, second = ([*Training(each, np.arange(2, 40)).networks(recipe, 0)][-1] for each in (rows, other))
    assert first.to_bytes() == second.to_bytes()

    features = [view.values for view in rows.views]
    assert first.predict([values[50:51] for values in features]).margins == first.predict(features).margins[50:51]
    # The arrays' embedding is the network's: it has the centres that torch found.
    own = first.embed([values[2:40] for values in features])[np.array(rows.labels[2:40]) == "a"]
    np.testing.assert_allclose(own.mean(0), first.arrays["centres"][0], atol=1e-5)


def test_folds_keep_the_classes_proportions_and_copies_together():
    (rows, _), _ = methods.read("multiview", tables(102))
    parts = folds(rows, np.arange(2, 102), np.random.default_rng(0))
    assert [sorted(np.array(rows.labels)[part]) for part in parts] == [sorted("abcd" * 5)] * 5
    for view in rows.views:
        view.values[2:50:4] = view.values[2]
    assert (
        sum(bool({*range(2, 50, 4)} & {*part}) for part in folds(rows, np.arange(2, 102), np.random.default_rng(0)))
        == 1
    )


def test_fusion_finds_what_no_view_knows_and_each_labelled_row_is_predicted_unseen(fitted):
    outcome, notebook = fitted
    assert outcome.metrics["accuracy"] > 0.95 and outcome.metrics["best_view_accuracy"] < 0.65
    assert (
        "It beats the best single view" in outcome.verdict and "no clear difference from a linear" in outcome.notes[0]
    )
    assert outcome.scores[0].interval[0] < 0.95  # 58 rows cannot show more, however well the splits agree.
    predictions = outcome.sheets["predictions"].columns
    assert (predictions["label"][:2], predictions["predicted"][:2]) == (["", ""], ["a", "b"])
    assert predictions["predicted by"] == ["final classifier"] * 2 + ["held-out classifier"] * 58
    differing = [
        row
        for row, a, b in zip(predictions["id"], predictions["left alone"], predictions["right alone"], strict=True)
        if a != b
    ]
    assert sorted(outcome.sheets["disagreements"].columns["id"]) == sorted(differing) != []
    assert {chart for chart, *_ in notebook.points} == {"by_epoch", "by_split"}


def test_a_resumed_run_equals_an_unbroken_one(fitted):
    outcome, notebook = fitted
    resumed = methods.Notebook(steps=dict(list(notebook.steps.items())[:27]))
    assert methods.repeatable(methods.run("multiview", tables(), resumed, **SMALL)) == methods.repeatable(outcome)
    assert resumed.files == notebook.files


def test_tuning_chooses_from_the_grid():
    notebook = methods.Notebook()
    methods.run("multiview", tables(20), notebook, epochs=1, splits=2, tune=True, alpha=50)
    assert {notebook.steps[f"Tuning {n}"] for n in (1, 2, 3)} <= {
        "[0.1, 1.0]",
        "[0.01, 1.0]",
        "[0.1, 0.1]",
        "[1.0, 1.0]",
    }


def test_the_downloaded_classifier_labels_new_rows(fitted):
    def use(files, content=fitted[1].files["classifier.safetensors"]):
        return methods.run("multiview", files, more={"classifier": [{"name": "c.safetensors", "content": content}]})

    outcome = use({"new.csv": "right_b,right_a,left_a,left_b,label\n1,1,0,0,c\n1,1,1,1,\n"})
    assert (outcome.sheets["predictions"].columns["predicted"], outcome.metrics["accuracy"]) == (["c", "d"], 1)
    with pytest.raises(InputError, match="'left_b' of the view 'left', which is missing"):
        use({"new.csv": "right_b,right_a,left_a\n1,1,0\n"})
    with pytest.raises(InputError, match=r"not a classifier\.safetensors"):
        use(tables(), b"\x80\x04 a pickle")


def test_rows_match_by_id_and_one_table_falls_into_views():
    files = tables()
    (expected, _), _ = methods.read("multiview", files)
    header, *lines = files["right.csv"].splitlines()
    joined = "\n".join(
        f"{'n' if n < 0 else n},{left},{right.partition(',')[2]},{label.partition(',')[2]},note"
        for n, (left, right, label) in enumerate(zip(*(text.splitlines() for text in files.values()), strict=True), -1)
    )
    for variant, options in [
        (files | {"right.csv": "\n".join([header, *reversed(lines)])}, {}),
        (files | {"left.csv": files["left.csv"] + "Total,30,30\n"}, {}),
        ({"all.csv": joined}, {}),
        ({"all.csv": joined}, {"groups": "left: LEFT_*; right: right_a, right_b"}),
    ]:
        (rows, _), _ = methods.read("multiview", variant, **options)
        assert (rows.ids, rows.labels, [view.name for view in rows.views]) == (
            expected.ids,
            expected.labels,
            ["left", "right"],
        )
        np.testing.assert_array_equal([view.values for view in rows.views], [view.values for view in expected.views])
    assert "only count rows: n, note" in rows.notes[0]


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        (
            "right.csv",
            lambda text: text.replace("r5,", "x5,"),
            "left.csv, row 7, column 'id': right.csv has no row 'r5'",
        ),
        ("right.csv", lambda text: text.replace("r5,", "r4,"), "row 7, column 'id': this id is used twice"),
        ("left.csv", lambda text: text.rpartition(",")[0] + ",\n", "left.csv, row 61, column 'left_b': it is blank"),
        (
            "left.csv",
            lambda text: text.rpartition(",")[0] + ",lots\n",
            "row 61, column 'left_b': 'lots' is not a number",
        ),
        ("left.csv", lambda text: text.replace("id,", "key,"), "left.csv has no id column"),
        ("labels.csv", lambda text: text.replace("label", "kind"), "No row has a label"),
    ],
)
def test_bad_views_are_refused_with_their_place(name, change, complaint):
    files = tables()
    with pytest.raises(InputError, match=complaint):
        methods.read("multiview", files | {name: change(files[name])})


def test_the_example_has_four_views_and_rows_to_predict():
    (rows, _), _ = methods.read("multiview", rows=100)
    assert ([view.values.shape for view in rows.views], rows.labels.count("")) == (
        [(100, 32)] * 2 + [(100, 16)] * 2,
        20,
    )
