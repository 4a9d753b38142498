"""The engine's fast paths and adapters, against transformers and peft, on tiny real models of many architectures."""

import json
import shutil

import pytest
import torch

from steerboard import InputError
from steerboard.lm import adapters, hardware
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded import attention, kernels
from steerboard.serving.embedded.fused import FusedBlock
from steerboard.serving.embedded.projections import Projection, load_adapter
from steerboard.serving.embedded.sequence import Span, TokenSequence
from steerboard.serving.embedded.tuning import quantise, read_logits, tune
from tests.support.tiny import answer, build_adapter, build_tiny_model, greedy

LONG = "A prompt that is read in several passes. " * 7
ROPE = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 10000.0}
packed_kernels = pytest.mark.skipif(not hardware.has_packed_kernels("cpu", torch.float32), reason="no FBGEMM here")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def path_of(reader):
    return "fused" if isinstance(reader.model.blocks[-1], FusedBlock) else "packed" if reader.batches else "turns"


@pytest.mark.parametrize(
    ("architecture", "settings", "path"),
    [
        ("llama", {"attention_bias": True}, "fused"),
        ("gpt2", {}, "packed"),
        slow("qwen3", {"head_dim": 10}, "fused"),
        slow("qwen2", {}, "fused"),
        slow("mistral", {"sliding_window": 16}, "fused"),
        slow("gemma3_text", {"head_dim": 10, "sliding_window": 16}, "packed"),
        slow("phi3", {"sliding_window": 16}, "packed"),
        slow("olmo2", {}, "packed"),
        slow("mixtral", {"num_local_experts": 4}, "packed"),
        slow("gemma2", {"head_dim": 10}, "turns"),
        slow("lfm2", {"full_attn_idxs": [1, 3]}, "turns"),
        slow("llama", {"rope_parameters": ROPE}, "turns"),
    ],
)
def test_greedy_answers_are_transformers_own(tiny, tmp_path, architecture, settings, path):
    model = LocalModel(build_tiny_model(tmp_path, architecture, **settings))
    expected = [greedy(model, model.network, text) for text in ("Hello", LONG)]
    reader = tune(model)
    assert ([answer(reader, text) for text in ("Hello", LONG)], path_of(reader)) == (expected, path)


def test_a_rewrite_that_changes_the_predictions_is_dropped(tiny, tiny_folder, monkeypatch):
    monkeypatch.setattr(kernels, "rotate", lambda *_: None)
    reader = tune(LocalModel(tiny_folder))
    assert (path_of(reader), answer(reader)) == ("packed", greedy(tiny, tiny.network, "Hello"))


def test_long_contexts_take_torchs_attention_and_get_the_same(tuned, monkeypatch):
    expected = answer(tuned, LONG)
    monkeypatch.setattr(attention, "SMALL_WORK", 0)
    assert answer(tuned, LONG) == expected


def test_bfloat16_is_packed_too(tiny, tiny_folder):
    reader, tokens = tune(LocalModel(tiny_folder, dtype=torch.bfloat16)), list(range(30, 50))
    expected = tiny.network(torch.tensor([tokens])).logits[0]
    assert (path_of(reader), (read_logits(reader, tokens) - expected).norm() < 0.1 * expected.norm()) == (
        "packed",
        True,
    )


@packed_kernels
@pytest.mark.parametrize("sixteen_bits", [True, False])
def test_packing_never_rounds_the_weights(sixteen_bits):
    weight = torch.randn(64, 48, generator=torch.Generator().manual_seed(0))
    weight = weight.bfloat16().float() if sixteen_bits else weight
    projection = Projection(weight, None, {})
    projection.halve()
    torch.testing.assert_close(projection(torch.eye(48)).T, weight, atol=1e-7, rtol=0)
    assert (projection._weight is None) == sixteen_bits
    torch.testing.assert_close(projection.weight, weight, atol=1e-7, rtol=0)


@packed_kernels
def test_int8_reports_its_cost_and_keeps_requests_apart(tiny, tiny_folder):
    reader = tune(LocalModel(tiny_folder))
    agreement = quantise(reader)
    assert 0.5 < agreement.count / agreement.total < 1

    alone, together = TokenSequence([40, 41, 42], 0), TokenSequence([40, 41, 42], 0)
    loud = TokenSequence([50, 51], 0, vectors={0: torch.full([40], 1000.0)})
    reader.read([Span(alone, 3)])
    reader.read([Span(loud, 2), Span(together, 3)])
    torch.testing.assert_close(together.logits, alone.logits, atol=1e-4, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("architecture", "model_settings", "settings"),
    [
        ("llama", {}, {}),
        ("llama", {}, {"target_modules": ["v_proj", "up_proj"], "use_rslora": True}),
        ("llama", {}, {"rank_pattern": {"q_proj": 2}, "alpha_pattern": {"1.mlp.down_proj": 32}}),
        ("gpt2", {}, {"fan_in_fan_out": True}),
        ("lfm2", {"full_attn_idxs": [1, 3]}, {}),
    ],
)
def test_an_adapter_answers_as_in_peft(tiny, tmp_path, architecture, model_settings, settings):
    model = LocalModel(base := build_tiny_model(tmp_path / "base", architecture, **model_settings))
    plain = greedy(model, model.network, LONG)
    expected = greedy(model, build_adapter(tmp_path / "adapter", base, **settings), LONG)
    adapters.check_fit(tmp_path / "adapter", str(base))
    reader = tune(model)
    assert answer(reader, LONG, load_adapter(model, tmp_path / "adapter")) == expected != plain == answer(reader, LONG)


def set_in_config(**settings):
    def spoil(folder):
        path = folder / adapters.CONFIG
        path.write_text(json.dumps(json.loads(path.read_text()) | settings))

    return spoil


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "spoil", "complaint"),
    [
        ({"use_dora": True}, None, "not plain LoRA"),
        ({"modules_to_save": ["norm"]}, None, "not plain LoRA: it holds"),
        ({"target_modules": ["lm_head"]}, None, "not plain LoRA: it holds"),
        ({"r": 65}, None, "rank 65, and the limit is 64"),
        ({}, set_in_config(init_lora_weights="pissa"), "not plain LoRA"),
        ({}, set_in_config(peft_type="IA3"), "holds no LoRA adapter"),
        ({}, lambda folder: (folder / adapters.WEIGHTS).rename(folder / "adapter_model.bin"), "never loaded"),
        ({}, lambda folder: (folder / adapters.WEIGHTS).write_text("half a download"), "cannot be read"),
        ({}, shutil.rmtree, "holds no LoRA adapter"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*embedding")
def test_an_adapter_that_cannot_be_served_is_refused(tiny_folder, tmp_path, settings, spoil, complaint):
    build_adapter(tmp_path / "adapter", tiny_folder, **settings)
    if spoil:
        spoil(tmp_path / "adapter")
    with pytest.raises(InputError, match=complaint):
        adapters.check_fit(tmp_path / "adapter", str(tiny_folder))


@pytest.mark.slow
def test_an_adapter_for_another_model_is_refused(tiny_folder, tuned, tmp_path):
    build_adapter(tmp_path / "adapter", build_tiny_model(tmp_path / "wider", hidden_size=48))
    with pytest.raises(InputError, match="trained for another model"):
        adapters.check_fit(tmp_path / "adapter", str(tiny_folder))
    with pytest.raises(InputError, match="trained for another model"):
        load_adapter(tuned.model, tmp_path / "adapter")
