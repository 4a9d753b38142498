"""The vLLM plugin's own arithmetic. test_contract.py and test_vllm.py run it inside real servers."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import steerboard_vllm
from steerboard.serving import connection, protocol
from steerboard.serving.vllm.launch import stage_plugin
from steerboard_vllm import server, shift
from steerboard_vllm.steering import Steering, find_blocks


class Native(torch.nn.Module):
    def forward(self, hidden):
        return hidden, "residual"


@pytest.mark.parametrize("eager", [True, False])
def test_each_row_gets_its_own_requests_vector_from_the_prompts_last_token(eager):
    blocks = torch.nn.ModuleList([torch.nn.Identity(), Native()])
    steering = Steering(blocks, torch.empty(0), width=2, slots=3, rows=8, eager=eager)
    steering.assign(2, {0: {0: 1.0}, 1: {1: 5.0}}, prompt_length=4)
    steering.assign(0, {}, prompt_length=1)
    steering.assign(1, {0: {0: 2.0}}, prompt_length=3)
    # Slot 1 decodes, slot 0 is unsteered, and slot 2 is read again from position 1, as after preemption.
    steering.lay_out(np.array([1, 0, 2]), np.array([0, 1, 2, 6]), np.array([7, 7, 1]))
    assert blocks[0](torch.zeros(1, 8, 2))[0, :, 0].tolist() == [2, 0, 0, 0, 1, 1, 0, 0]
    hidden, residual = blocks[1](torch.zeros(6, 2))
    assert (hidden[:, 1].tolist(), residual) == ([0, 0, 0, 0, 5, 5], "residual")

    steering.assign(2, {}, prompt_length=1)
    steering.lay_out(np.array([2]), np.array([0, 6]), np.array([0]))
    assert not blocks[0](torch.zeros(1, 6, 2)).any()
    steering.assign(2, {0: {1: 3.0}}, prompt_length=1)
    steering.lay_out(np.array([2]), np.array([0, 1]), np.array([0]))
    assert blocks[0](torch.zeros(1, 1, 2)).tolist() == [[[0, 3]]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"4": {}}', "no block 4"),
        ('{"-1": {}}', "no block -1"),
        ('{"0": {"8": 1}}', "wider model"),
        ('{"0": {"0": NaN}}', "must lie within"),
        ('{"0": {"0": 1e9}}', "must lie within"),
        ("[1]", "must be JSON text"),
        (3, "must be JSON text"),
    ],
)
def test_a_bad_shift_is_refused_with_its_reason(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        shift.parse(text, blocks=4, width=8)


def test_an_architecture_on_which_a_shift_does_nothing_is_named(monkeypatch):
    async def unmoved(engine, shift):
        return 7, -1.5

    monkeypatch.setattr(server, "_prediction", unmoved)
    config = SimpleNamespace(hf_text_config=SimpleNamespace(num_hidden_layers=2, hidden_size=4), architecture="OddLM")
    assert "OddLM is not supported" in asyncio.run(server._probe(SimpleNamespace(model_config=config)))
    assert find_blocks(torch.nn.Sequential(torch.nn.Identity(), torch.nn.Identity()), 2) is None


def test_on_another_version_it_touches_nothing_and_says_why(monkeypatch):
    monkeypatch.setattr(steerboard_vllm, "version", lambda name: "0.350.1")
    steerboard_vllm.register()
    assert "vllm" not in sys.modules
    assert steerboard_vllm.version_problem() == connection.version_problem("0.350.1") is not None


def test_the_client_and_the_plugin_use_the_same_argument_and_header():
    assert (shift.ARGUMENT, server.HEADER[0].decode()) == (protocol.SHIFT_ARGUMENT, protocol.STEERING_HEADER)


def test_a_staged_plugin_is_found_by_a_python_with_nothing_installed(tmp_path):
    code = """if True:
        import json
        from importlib.metadata import entry_points
        groups = "vllm.general_plugins", "vllm.endpoint_plugins"
        print(json.dumps([point.load().__name__ for group in groups for point in entry_points(group=group)]))"""
    environment = {"PYTHONPATH": str(stage_plugin(tmp_path / "plugin"))}
    done = subprocess.run([sys.executable, "-S", "-c", code], env=environment, capture_output=True, check=True)
    assert json.loads(done.stdout) == ["register", "Endpoint"]
