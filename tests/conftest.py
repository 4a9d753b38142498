import os
import subprocess
import sys

import pytest
from hypothesis import settings as hypothesis_settings

import steerboard
from steerboard import settings
from steerboard.cli.main import main
from steerboard.service import catalogue
from steerboard.serving.models import BUILT_IN, SMALL
from tests.support import fakes
from tests.support.processes import free_port, server
from tests.support.tiny import build_tiny_model

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """One home, and so one supervisor and one copy of each model, for all tests that need none of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERBOARD_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        yield settings.home()
        steerboard.shutdown()


@pytest.fixture(autouse=True)
def no_added_models():
    yield
    for model in catalogue.all_models()[len(BUILT_IN) :]:
        catalogue.remove_model(model.name)


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("STEERBOARD_HOME", str(tmp_path / "home"))
    yield settings.home()
    steerboard.shutdown()


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `steerboard` in this process, which saves the second that a new one takes to start."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["steerboard", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return subprocess.CompletedProcess(arguments, end.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def endpoint():
    """A fake endpoint. `endpoint.add(...)` adds the models of those names from it."""
    with fakes.serving(fakes.Endpoint) as fake:
        fake.add = lambda *names: [steerboard.add_model(name, url=fake.url).name for name in names]
        yield fake


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    from steerboard.serving.embedded.hardware import use_threads
    from steerboard.serving.embedded.model import LocalModel

    use_threads(1)
    return LocalModel(tiny_folder)


@pytest.fixture
def public_data():
    if not settings.data_folder().is_dir():
        pytest.skip("the public data is not here: set STEERBOARD_DATA")


@pytest.fixture(scope="module")
def vllm(tmp_path_factory):
    """The URL of a real vLLM server with the smallest model."""
    if not (command := os.environ.get("STEERBOARD_VLLM")):
        pytest.skip("there is no vLLM here: set STEERBOARD_VLLM to its command")
    port = free_port()
    options = "--dtype float32 --enforce-eager --max-model-len 512 --kv-cache-memory-bytes 256M"
    command = [command, "serve", SMALL.source, "--host", "127.0.0.1", "--port", str(port), *options.split()]
    environment = os.environ | {"VLLM_CPU_OMP_THREADS_BIND": "nobind", "OMP_NUM_THREADS": "1"}
    url, log = f"http://127.0.0.1:{port}", tmp_path_factory.mktemp("vllm") / "log"
    with server(command, f"{url}/health", log, seconds=600, env=environment):
        yield url
