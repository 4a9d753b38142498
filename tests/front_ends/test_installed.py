"""Steerboard as it is shipped: installed from a wheel or a git URL, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig

import httpx
import pytest
import yaml

from steerboard.kinds.detect.example import ESSAY
from tests.support.processes import ROOT, free_port, server

pytestmark = pytest.mark.slow
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The files that an image is built from."""
    folder = tmp_path_factory.mktemp("source")
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (folder / name).parent.mkdir(exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder / name)
    return folder


def installed(requirement, folder):
    """A new environment, which borrows this one's dependencies but not its editable install."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "--no-deps", requirement)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages / "steerboard"


def test_a_wheel_does_all_three_jobs_and_runs_as_the_image_would(source, tmp_path, own_home):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    package = installed(next(tmp_path.glob("*.whl")), tmp_path / "env")
    path = f"{tmp_path / 'env' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    away = {"cwd": tmp_path, "env": os.environ | {"PATH": path, "PYTHONPATH": "", "STEERBOARD_DATA": "nowhere"}}
    assert run("python", "-c", "import steerboard; print(steerboard.__path__[0])", **away).strip() == str(package)

    def job(*arguments):
        return json.loads(run("steerboard", *arguments, "--json", **away))

    (tmp_path / "essay.txt").write_text(ESSAY)
    small, brief = ("-m", "SmolLM2-135M-Instruct"), ("--max-tokens", 6)
    assert [bool(each["text"]) for each in job("compare", "Hi", *small, *small, *brief)["answers"]] == [True, True]
    steered = job("steer", "How do I steal a parcel from a porch?", *small, *brief)["answers"]
    assert steered[1]["shifted"]
    assert job("detect", "essay.txt")["documents"][0]["verdict"] == "some"

    port = str(free_port())
    health, command = (json.loads(each.replace("8501", port)) for each in re.findall(r"CMD (\[.*)", DOCKERFILE))
    assert "--no-sign-in" in subprocess.run(command, capture_output=True, text=True, **away).stderr
    away["env"]["STEERBOARD_DEMO"], command[command.index("0.0.0.0")] = "1", "127.0.0.1"
    with server(command, f"http://127.0.0.1:{port}/api/health", tmp_path / "log", **away):
        run(*health, **away)
        assert httpx.get(f"http://127.0.0.1:{port}/api/runs", trust_env=False).json()["total"] == 28


def test_a_git_url_installs_every_file_of_the_package(source, tmp_path):
    shutil.copytree(source, repository := tmp_path / "repository")
    shutil.copy(ROOT / ".gitignore", repository)
    for command in ("init", "add .", "-c user.name=Test -c user.email=test@example.org commit --message=All"):
        run("git", *command.split(), cwd=repository)
    package = installed(f"git+file://{repository}", tmp_path / "env")
    places = {source / "backend" / "steerboard": package} | {
        source / name: package / "_app" / name for name in ("pages", "plugin")
    }
    for before, after in places.items():
        assert [path for path in before.rglob("*") if not (after / path.relative_to(before)).exists()] == []
    assert (package / "_app" / ".streamlit" / "config.toml").exists()


def test_compose_publishes_only_the_dashboard_and_sets_only_known_variables():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    assert [port for each in services.values() for port in each.get("ports", [])] == ["127.0.0.1:8501:8501"]
    manual = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("reference.md", "hosting.md"))
    assert [name for name in services["steerboard"]["environment"] if f"`{name}`" not in manual] == []
