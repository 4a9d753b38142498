import os
import subprocess
import sys

import pytest
from hypothesis import settings as hypothesis_settings
from xdist.scheduler import LoadFileScheduling

import steerboard
from steerboard.cli.main import main
from steerboard.core import settings
from steerboard.kinds.method import saving
from steerboard.models import catalogue
from steerboard.serving.models import BUILT_IN
from steerboard.serving.vllm import installation
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.scorer import SCORERS
from tests.support import fakes, servers
from tests.support.processes import ROOT
from tests.support.tiny import build_tiny_model

BROWSER_TESTS = "tests/browser"
# These start first, so that no process is left with a long one while the other has nothing to do.
LONGEST = [
    BROWSER_TESTS,
    "tests/serving/test_contract.py",
    "tests/serving/test_vllm.py",
    "tests/runtime/test_ray.py",
    "tests/runtime/test_runs.py",
    "tests/serving/test_engines.py",
    "tests/kinds/test_steer.py",
    "tests/front_ends/test_installed.py",
]

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def group_of(test_id):
    """The tests of a group run in one process: each file's, and all the browser tests, which share a dashboard."""
    return BROWSER_TESTS if test_id.startswith(BROWSER_TESTS) else test_id.partition("::")[0]


class GroupScheduling(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return group_of(nodeid)


def pytest_xdist_setupnodes():
    """Two tests run at once, so each gets one thread. More would only spin while they wait for a core."""
    for variable in ("STEERBOARD_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = "1"


def pytest_xdist_make_scheduler(config, log):
    return GroupScheduling(config, log)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    places = {group: place for place, group in enumerate(LONGEST)}
    items.sort(key=lambda item: places.get(group_of(item.nodeid), len(places)))


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and both processes must give a test the same name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """One home, and so one supervisor and one copy of each model, for all tests that need none of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERBOARD_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))  # The ledger's copy.
        patch.setenv("STEERBOARD_ENGINE", "embedded")
        patch.setenv("STEERBOARD_METHODS", str(ROOT / "tests" / "support" / "extra_methods"))
        # Tests must never reach a real deployment's.
        for variable in ("DATABASE", "FILES", "RAY", "URL", "WORKERS", "DEMO", "NO_SIGN_IN", "OIDC_ISSUER", "LIMITS"):
            patch.delenv(f"STEERBOARD_{variable}", raising=False)
        patch.setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        yield settings.home()
        steerboard.shutdown()


@pytest.fixture(autouse=True)
def no_added_models():
    yield
    for model in catalogue.all_models()[len(BUILT_IN) :]:
        catalogue.remove_model(model.name)
    for scorer in SCORERS.all():
        saving.remove_scorer(scorer.name)
    for classifier in CLASSIFIERS.all():
        saving.remove_classifier(classifier.name)


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("STEERBOARD_HOME", str(tmp_path / "home"))
    for variable in ("STEERBOARD_DATABASE", "STEERBOARD_FILES"):  # `either_store` sets them for a whole module.
        monkeypatch.delenv(variable, raising=False)
    yield settings.home()
    steerboard.shutdown()


@pytest.fixture(scope="session")
def new_database():
    with servers.postgres() as create:
        yield create


@pytest.fixture(scope="session")
def ftp(tmp_path_factory):
    with servers.ftp(tmp_path_factory.mktemp("ftp")) as url:
        yield url


@pytest.fixture(scope="module", params=["local", pytest.param("remote", marks=pytest.mark.slow)])
def either_store(request, tmp_path_factory):
    """A module's own home: once with SQLite and a folder, and once with PostgreSQL and an FTP server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERBOARD_HOME", str(home := tmp_path_factory.mktemp("home")))
        if request.param == "remote":
            patch.setenv("STEERBOARD_DATABASE", request.getfixturevalue("new_database")())
            patch.setenv("STEERBOARD_FILES", f"{request.getfixturevalue('ftp')}/{home.name}")
        yield request.param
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
    from steerboard.lm.hardware import use_threads
    from steerboard.lm.model import LocalModel

    use_threads(1)
    return LocalModel(tiny_folder)


@pytest.fixture(scope="session")
def tuned(tiny, tiny_folder):
    """A second copy of the tiny model, as an engine runs it."""
    from steerboard.lm.model import LocalModel
    from steerboard.serving.embedded.tuning import tune

    return tune(LocalModel(tiny_folder))


@pytest.fixture
def public_data():
    if not settings.data_folder().is_dir():
        pytest.skip("the public data is not here: set STEERBOARD_DATA")


@pytest.fixture(scope="session")
def vllm_command():
    if not (command := installation.find()):
        pytest.skip("there is no vLLM here: set STEERBOARD_VLLM to its command")
    return command
