"""Which engine a model gets, and how vLLM is found and launched. No model runs here."""

from pathlib import Path

import pytest

import steerboard
from steerboard import InputError
from steerboard.lm import memory
from steerboard.serving.child import EngineConfig
from steerboard.serving.models import SMALL
from steerboard.serving.vllm import installation
from steerboard.serving.vllm.__main__ import cause_in
from steerboard.serving.vllm.launch import Launch

TWO_GPUS = "echo '0, GPU-a, 81920'; echo '1, GPU-b, 40960'"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Puts stand-ins for the given commands on an otherwise empty path."""

    def having(**scripts):
        for name, script in scripts.items():
            (path := tmp_path / "bin" / name.replace("_", "-")).write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)
        memory.gpus.cache_clear()

    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for variable in (
        "STEERBOARD_ENGINE",
        "STEERBOARD_VLLM",
        "STEERBOARD_DEVICE",
        "STEERBOARD_DTYPE",
        "CUDA_VISIBLE_DEVICES",
    ):
        monkeypatch.delenv(variable, raising=False)
    yield having
    memory.gpus.cache_clear()


@pytest.mark.parametrize(
    ("commands", "engine"),
    [
        ({"vllm": "", "nvidia_smi": TWO_GPUS}, "vLLM"),
        ({"vllm": "", "nvidia_smi": "exit 9"}, "Embedded"),
        ({"vllm": ""}, "Embedded"),
        ({"nvidia_smi": TWO_GPUS}, "Embedded"),
    ],
)
def test_vllm_is_the_default_where_it_is_installed_and_there_is_a_gpu(machine, tiny_folder, commands, engine):
    machine(**commands)
    assert (steerboard.list_models()[0].engine, steerboard.add_model(str(tiny_folder)).engine_label) == (engine, engine)


def test_vllm_may_be_named_by_its_environment(machine, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="vLLM is not installed"):
        steerboard.add_model(SMALL.name, engine="vllm")
    machine(vllm="")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("STEERBOARD_VLLM", str(tmp_path))
    assert installation.command() == str(tmp_path / "bin" / "vllm")
    assert steerboard.add_model(SMALL.name, engine="vllm").name == "SmolLM2-135M-Instruct (vLLM)"


def test_replicas_take_the_gpus_in_turn_and_only_their_share_of_each(machine):
    machine(nvidia_smi=TWO_GPUS)
    launches = [Launch(EngineConfig(model=SMALL, number=n, token="secret", threads=1), 7_500_000_000) for n in range(3)]
    assert [launch.environment(Path())["CUDA_VISIBLE_DEVICES"] for launch in launches] == ["0", "1", "0"]
    arguments = launches[1].arguments(Path("model"), Path("socket"), lora=True)
    # 15 GB of weights, 5 of cache and 2.5 of runtime, on 40 GiB.
    assert ("--gpu-memory-utilization=0.524" in arguments, "secret" in " ".join(arguments)) == (True, False)
    assert memory.budget() == int(0.85 * 120 * 2**30)


def test_a_failed_start_names_its_cause_and_an_unsupported_version():
    log = "vLLM API server version 0.11.0\nValueError: No room\nRuntimeError: It failed. See root cause above.\n"
    assert cause_in(log) == "No room. vLLM 0.11.0 is not supported: the steering plugin needs vLLM 0.35."


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"engine": "llama.cpp"}, "Use embedded or vllm"),
        ({"replicas": 0}, "1 to 8 replicas"),
        ({"quantisation": "int4"}, "only quantisation is int8"),
        ({"quantisation": "int8", "engine": "vllm"}, "on the embedded engine"),
        ({"adapter": "nowhere"}, "no such folder"),
        ({"replica_urls": ["http://127.0.0.1:9"]}, "belongs to an endpoint"),
        ({"url": "http://127.0.0.1:9", "replicas": 2}, "chooses its own"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, complaint):
    with pytest.raises(InputError, match=complaint):
        steerboard.add_model(SMALL.source, name="mine", **options)


def test_someone_elses_server_is_not_started_or_stopped(endpoint, command):
    done = command("models", "stop", *endpoint.add("plain"))
    assert (done.returncode, "does not manage that server" in done.stderr) == (2, True)
