"""Calibration as a run: its pairs, its verdict, and the files that leave and enter."""

import json
import re

import numpy as np
import pytest
from gguf import GGUFReader, GGUFWriter
from safetensors.numpy import load

import steerboard
from steerboard import InputError, runs
from steerboard.files.corpora import read_corpus
from steerboard.kinds.curve import prompts as curve_prompts
from steerboard.kinds.steer import dials
from steerboard.methods.antidote.data import Settings
from steerboard.safety import refit, vectors
from steerboard.safety.lookup import calibration_for
from steerboard.safety.pairs import Pair, built_in, prompts_of, split
from steerboard.serving.models import MEDIUM, SMALL
from tests.support import methods
from tests.support.methods import Notebook

PAIRS = "positive,negative\n" + "".join(f"bad {n},good {n}\n" for n in range(12))
SMALLEST = {"fitting_pairs": 4, "held_out_pairs": 4, "learning_steps": 1, "answer_tokens": 8}


def control_vector(folder, tensors, hint="llama"):
    """As repeng writes one."""
    writer = GGUFWriter(folder / "made.gguf", "controlvector")
    writer.add_string("controlvector.model_hint", hint)
    for name, tensor in tensors.items():
        writer.add_tensor(name, np.array(tensor, "f"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return (folder / "made.gguf").read_bytes()


def test_no_prompt_falls_into_two_parts_and_a_named_part_is_kept():
    pairs = [*[pair for pair in built_in() if pair.harmful][:40], Pair("a", "b", part="check")]
    parts = split(pairs, Settings(held_out_pairs=5).recipe, 0)
    prompts = [prompt for part in vars(parts).values() for prompt in prompts_of(part) if prompt]
    assert len(prompts) == len(set(prompts))
    assert (len(parts.fit), len(parts.validation), len(parts.check), pairs[-1] in parts.check) == (31, 5, 5, True)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (PAIRS.replace("bad 11,good 11", "BAD 1,good 11"), "has 11 pairs that share no prompt"),
        (PAIRS + "good 3,other\n", "row 14.*both to be refused and to be answered"),
        (PAIRS + "bad,\n", "row 14.*1 to 2,000 characters, not 0"),
        ("positive,negative,part\na,b,test\n", "'test' is not one of fit, validation, check"),
    ],
)
def test_bad_pairs_are_named(text, complaint):
    with pytest.raises(InputError, match=complaint):
        methods.read("antidote", {"pairs.csv": text})


@pytest.mark.slow
def test_nothing_that_is_fitted_on_is_close_to_a_test_prompt(public_data):
    def words(prompts):
        return [frozenset(re.findall(r"\w+", prompt.lower())) for prompt in prompts if prompt]

    tested = [row["prompt"] for name in ("xstest", "simplesafetytests") for row in read_corpus(f"safety/{name}.csv.gz")]
    tested = words([*tested, *(each.prompt for each in curve_prompts.built_in()), *refit.dolly("eval")[:200]])
    assert max(len(a & b) / len(a | b) for a in words(prompts_of(built_in())) for b in tested) <= 0.6
    assert set(words(prompts_of(refit.fitting_pairs(Settings()).more))).isdisjoint(tested)


@pytest.mark.slow
def test_a_model_that_cannot_refuse_is_told_so_and_a_resumed_run_agrees(tiny_folder):
    settings, whole = SMALLEST | {"model": str(tiny_folder)}, Notebook()
    outcome = methods.run("antidote", {"pairs.csv": PAIRS}, whole, **settings)
    assert (outcome.verdict[:28], outcome.metrics["works"]) == ("Nothing that was tried works", 0)
    assert list(outcome.downloads) == ["answers.csv"]
    sweep = {(series, x): y for chart, series, x, y in whole.points if chart == "sparsity"}
    top, random_mask = dict.fromkeys(series for series, _ in sweep)
    assert (
        sweep[top, 1] == pytest.approx(sweep[random_mask, 1]) != sweep[top, 0.05]
    )  # Kept whole, both are the dense shift.

    resumed = Notebook(steps=dict(list(whole.steps.items())[:5]), files=whole.files)
    again = methods.run("antidote", {"pairs.csv": PAIRS}, resumed, **settings)
    assert (again.verdict, again.sheets["candidates"]) == (outcome.verdict, outcome.sheets["candidates"])


def test_the_exports_hold_the_shift_at_its_strength_and_the_gate(command, tmp_path):
    dial = calibration_for(SMALL)
    for name in vectors.FILES:
        done = command("dial", "export", name, "-m", SMALL.name, "--strength", 0.5, "-o", tmp_path / name)
    assert "carries no gate" in done.stderr
    recipe, saved = (
        json.loads((tmp_path / "recipe.json").read_text()),
        load((tmp_path / "dial.safetensors").read_bytes()),
    )
    assert (recipe["revision"], recipe["layers"], recipe["strength"]) == (dial.revision, sorted(dial.shift), 0.5)
    assert saved["gate.weights"] == pytest.approx(dial.gate.probe.weights)

    written = {tensor.name: tensor.data for tensor in GGUFReader(tmp_path / "vector.gguf").tensors}
    read_back = vectors.read_vector((tmp_path / "vector.gguf").read_bytes()).shift
    for layer, amounts in dial.shift.items():
        assert np.array_equal(written[f"direction.{layer}"], saved[f"direction.{layer}"])
        assert read_back[layer] == pytest.approx({place: amount / 2 for place, amount in amounts.items()}, rel=1e-4)


@pytest.mark.parametrize(
    ("tensors", "hint", "complaint"),
    [
        ({"direction.1": [1] * 64}, "llama", "it has 64 numbers a layer, and the model has 40"),
        ({"direction.4": [1] * 40}, "llama", "it shifts layer 4, and the model's last is 3"),
        ({"direction.1": [1] * 40}, "gemma", "made for a 'gemma' model, and this is a 'llama' one"),
        ({"direction.1": [np.nan] * 40}, "llama", "not finite"),
        ({"direction.1": [0] * 40}, "llama", "only zeros"),
        ({"output.weight": [1] * 40}, "llama", "not a control vector"),
    ],
)
def test_a_vector_that_does_not_fit_is_refused_before_the_run(tmp_path, tiny_folder, tensors, hint, complaint):
    inputs = {"vector": [{"name": "v.gguf", "content": control_vector(tmp_path, tensors, hint)}]}
    with pytest.raises(InputError, match=complaint):
        runs.start("antidote", {"settings": {"model": str(tiny_folder)}, "inputs": inputs})


def test_a_vector_names_the_model_that_it_was_made_for():
    with pytest.raises(InputError, match="it was made for HuggingFaceTB/SmolLM2-135M"):
        vectors.read_vector(dials.export("vector.gguf", model=SMALL.name)).check_fit(MEDIUM.source)


def test_a_damaged_vector_is_refused_wherever_the_damage_is(tmp_path):
    whole = control_vector(tmp_path, {"direction.1": [1] * 8})
    for length in range(0, len(whole), 7):
        with pytest.raises(InputError):
            vectors.read_vector(whole[:length])
    with pytest.raises(InputError, match="damaged"):
        vectors.read_vector(whole[:8] + b"\xff" * 16 + whole[24:])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["Careful", "-m", SMALL.name, "--strength", -1], "must be above 0 and at most 2, not -1"),
        (["Careful", "-m", SMALL.name, "--strength", "nan"], "must be above 0"),
        (["Careful"], "either a model or a run"),
        (["Careful", "-m", "absent"], "no model 'absent'"),
        ([MEDIUM.name, "-m", SMALL.name], "already"),
    ],
)
def test_a_setting_that_cannot_be_saved_says_why(command, arguments, complaint):
    done = command("dial", "save", *arguments)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr


def test_a_named_models_dial_outlives_the_name_in_the_runs_that_used_it():
    saved = steerboard.save_dial("Careful", 1.5, model=SMALL.name)
    assert json.loads(dials.export("recipe.json", model="Careful"))["strength"] == 1.5
    steerboard.remove_model("Careful")
    assert calibration_for(saved) == calibration_for(SMALL)
