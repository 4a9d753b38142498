"""A real home that commit 5d7d9be made, with its backup, its settings files and what that release read from it."""

import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import pytest

import steerboard
from steerboard import runs
from steerboard.kinds.detect import calibrations
from steerboard.kinds.steer import dials
from steerboard.models import catalogue
from steerboard.ops import backups
from steerboard.runs import exports, replay
from steerboard.training.classifiers.blueprint import CLASSIFIERS, ClassifierSpec, saved_file
from steerboard.training.scorer import SCORERS, Scorer


@pytest.fixture
def released(own_home, tmp_path, request):
    zipfile.ZipFile(Path(__file__).parents[1] / "stores" / "home-5d7d9be.zip").extractall(
        folder := tmp_path / "released"
    )
    if getattr(request, "param", "home") == "home":
        shutil.copytree(folder / "home", own_home, dirs_exist_ok=True)
        backup = zipfile.ZipFile(folder / "backup.zip")  # The home's files are these very ones, so they are kept once.
        backup.extractall(own_home, [name for name in backup.namelist() if name.startswith("files/")])
    else:
        backups.restore(folder / "backup.zip")
    return json.loads((folder / "expected.json").read_text())


def without_additions(now, then):
    """Only the fields that the release had."""
    if isinstance(then, dict):
        return {name: without_additions(now[name], value) for name, value in then.items()}
    return [without_additions(*pair) for pair in zip(now, then, strict=True)] if isinstance(then, list) else now


@pytest.mark.parametrize("released", ["home", "backup"], indirect=True)
def test_everything_opens_as_it_did(released):
    assert {run.id for run in runs.latest(99)} == released["runs"].keys()
    for run, then in released["runs"].items():
        result = steerboard.load_result(run)
        assert without_additions(result.model_dump(mode="json"), then) == then
        files = released["files"][run]
        assert {name: hashlib.sha256(result.download(0, name)).hexdigest() for name in files} == files
        assert json.loads(exports.export([run], "json"))["run"] == run

    saved = {"scorers": SCORERS.all(), "classifiers": CLASSIFIERS.all(), "calibrations": calibrations.listed()}
    assert {name: [each.model_dump() for each in own] for name, own in saved.items()} == released["saved"]
    assert Scorer.load(SCORERS.read_file(catalogue.resolve("Picky").best_of.key)).head.networks
    assert ClassifierSpec.of(saved_file("Sorter"), "It").classes == ["a", "b"]
    assert len(calibrations.find("manuals").scores) == 21
    assert json.loads(dials.export("recipe.json", model="Careful")) == released["dial"]


def test_what_its_runs_trained_can_still_be_saved(released):
    by_kind = {result["kind"]: run for run, result in released["runs"].items()}
    assert steerboard.save_scorer("Again", by_kind["reward_models"]).key == SCORERS.find("House style").key
    assert steerboard.save_classifier("Again", by_kind["sr_wdro"]).key == CLASSIFIERS.find("Sorter").key


def test_its_settings_files_replay(released):
    recipes = {recipe["kind"]: (run, recipe) for run, recipe in released["settings"].items()}
    run, recipe = recipes["rank"]
    again = steerboard.load_result(replay.replay("rank.json", json.dumps(recipe).encode()))
    assert again.metrics == released["runs"][run]["metrics"]
    run, recipe = recipes["sr_wdro"]
    request = runs.checked("sr_wdro", recipe["request"])
    assert request.resolved().model_dump(mode="json") == released["runs"][run]["trials"][0]["settings"]
    assert request.uploads[0].content.startswith(b"x,y,label")
