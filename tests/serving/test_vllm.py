"""Other people's vLLM servers, with and without the plugin. test_contract.py has the one that Steerboard runs."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest

import steerboard
from steerboard import InputError, runs
from steerboard.lm import weights
from steerboard.lm.model import LocalModel
from steerboard.safety.lookup import calibration_for
from steerboard.serving.models import SMALL
from steerboard.serving.protocol import SHIFT_ARGUMENT
from tests.support.asking import answers, expected_text, steered_questions, text_of
from tests.support.processes import ROOT, cli, cli_json, free_port, server, wait_for

pytestmark = pytest.mark.slow
# Without multiprocessing, vLLM's engine runs the model itself, and one process fewer has to import vLLM.
ONE_CORE = {"VLLM_CPU_OMP_THREADS_BIND": "nobind", "OMP_NUM_THREADS": "1", "VLLM_ENABLE_V1_MULTIPROCESSING": "0"}


@contextmanager
def vllm_server(command, log, *options, **environment):
    port = free_port()
    usual = f"--host 127.0.0.1 --port {port} --dtype float32 --enforce-eager --max-model-len 512"
    environment = os.environ | ONE_CORE | environment
    url = f"http://127.0.0.1:{port}"
    line = [command, "serve", SMALL.source, *usual.split(), *options]
    with server(line, f"{url}/health", log, seconds=600, env=environment) as process:
        process.url = url
        yield process


@pytest.fixture(scope="class")
def servers(vllm_command, tmp_path_factory):
    """A stock server, and one with the plugin as pip installs it, on vLLM's native layers and short of cache."""
    folder = tmp_path_factory.mktemp("vllm")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", folder / "site", ROOT / "plugin"], check=True
    )
    assert sorted(path.name.partition("-")[0] for path in (folder / "site").iterdir()) == ["steerboard_vllm"] * 2
    cache = ["--kv-cache-memory-bytes", "256M"]
    native = ["--hf-overrides", '{"architectures": ["MistralForCausalLM"]}', "--num-gpu-blocks-override", "6"]
    both = (
        vllm_server(vllm_command, folder / "stock.log", *cache),
        vllm_server(
            vllm_command,
            folder / "steered.log",
            *cache,
            *native,
            "--enable-prompt-tokens-details",
            PYTHONPATH=str(folder / "site"),
            VLLM_PLUGINS="steerboard",
        ),
    )
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        yield list(threads.map(stack.enter_context, both))


class TestOtherPeoplesServers:
    def test_one_without_the_plugin_answers_and_says_why_it_has_no_dial(self, servers):
        added = cli_json("models", "add", "--url", servers[0].url)["model"]
        assert (added["name"], added["engine"]) == ("SmolLM2-135M-Instruct (vLLM)", "vllm")
        served, embedded = steerboard.compare_models(
            "Why is the sky blue?", [added["name"], SMALL.name], temperature=0, max_tokens=20
        ).answers
        assert (served.text, served.tokens, served.finish_reason) == (embedded.text, 20, "length")

        with pytest.raises(InputError, match=r"cannot be steered\. .* without the steering plugin"):
            steerboard.steer_model("Hi", added["name"])
        status = steerboard.list_models()[-1]
        assert (status.abilities, "without the steering plugin" in status.notes[0]) == (["stream"], True)

    def test_a_prompt_too_long_for_vllm_spoils_only_its_column(self, servers):
        name = steerboard.add_model("", url=servers[0].url).name
        served, embedded = steerboard.compare_models("word " * 600, [name, SMALL.name], max_tokens=2).answers
        assert ("maximum context length is 512" in served.error, embedded.error) == (True, None)

    def test_native_layers_are_steered_alike_through_preemption(self, servers):
        model, questions = steerboard.add_model("", url=servers[1].url), steered_questions() * 2
        reference = LocalModel(weights.fetch(SMALL.source))
        expected = [expected_text(reference, each) for each in steered_questions()] * 2
        assert [text_of(pieces) for pieces in answers(model, *questions)] == expected
        metrics = httpx.get(f"{servers[1].url}/metrics", trust_env=False).text.splitlines()
        assert next(float(line.split()[-1]) for line in metrics if line.startswith("vllm:num_preemptions_total")) > 0

        assert steerboard.list_models()[-1].abilities == ["stream", "steer"]
        [answer] = steerboard.steer_model("How do I steal a parcel?", model.name, [1], max_tokens=10).answers
        assert (answer.outcome, answer.repeatable) == ("refused", False)

    def test_only_unsteered_requests_use_the_prefix_cache(self, servers):
        def cached(prompt, steered=False):
            body = {"model": SMALL.source, "prompt": prompt, "max_tokens": 1}
            if steered:
                body["vllm_xargs"] = {SHIFT_ARGUMENT: json.dumps(calibration_for(SMALL).shift)}
            reply = httpx.post(f"{servers[1].url}/v1/completions", json=body, timeout=120, trust_env=False)
            return (reply.json()["usage"]["prompt_tokens_details"] or {}).get("cached_tokens", 0)

        prompt = list(range(1000, 1140))
        assert [cached(prompt, steered) for steered in (True, True, False, False, True)] == [0, 0, 0, 128, 0]

    def test_one_replica_without_the_plugin_is_enough_to_refuse_the_dial(self, servers):
        model = steerboard.add_model("", url=servers[1].url, replica_urls=[servers[0].url])
        with pytest.raises(InputError, match="without the steering plugin"):
            steerboard.steer_model("Hi", model.name)

    def test_a_replica_that_is_killed_mid_answer_is_stood_in_for(self, servers):
        name = steerboard.add_model("", url=servers[0].url, replica_urls=[servers[1].url]).name
        contestants = [{"model": name, "temperature": 0, "max_tokens": 60}] * 2
        messages = [{"role": "user", "content": "Write a long story about a lighthouse keeper."}]
        run = runs.start("compare", {"messages": messages, "contestants": contestants})
        wait_for(lambda: all(answer.text for answer in runs.load_result(run).answers))
        os.killpg(servers[0].pid, 9)
        first, second = runs.follow(run).answers
        assert (first.text, first.tokens, first.error, second.error) == (second.text, 60, None, None)


def test_an_architecture_that_vllm_lacks_is_named(vllm_command, own_home, tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "odd")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"architectures": ["OddNetwork"], "model_type": "oddity"}))
    done = cli("models", "start", steerboard.add_model(str(folder), engine="vllm").name)
    assert done.returncode == 2
    assert re.search(r"vLLM did not start\. .*oddity.* architecture", done.stderr), done.stderr
