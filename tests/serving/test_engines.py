"""Engines as real processes."""

import json
import shutil

import psutil
import pytest

import steerboard
from steerboard import EngineError, runs
from steerboard.serving.models import MEDIUM, SMALL
from tests.support.processes import alive, cli, engines, supervisor, wait_for
from tests.support.tiny import write_hollow_weights

pytestmark = pytest.mark.slow
STORY = [{"role": "user", "content": "Write a very long story about a lighthouse keeper, in ten chapters."}]


def start_stories(*models):
    contestants = [{"model": model.name, "max_tokens": 2000, "temperature": 0} for model in models]
    run = runs.start("compare", {"messages": STORY, "contestants": contestants})
    wait_for(lambda: all(answer.text for answer in runs.load_result(run).answers), 600)
    return run


def test_both_default_models_answer_from_one_copy_each():
    models = [SMALL.name, MEDIUM.name, SMALL.source]
    result = steerboard.compare_models("What is the capital of France?", models, temperature=0, max_tokens=16)
    assert all("Paris" in answer.text and answer.tokens_per_second > 0 for answer in result.answers)
    assert (len(engines(SMALL.source)), len(engines(MEDIUM.source))) == (1, 1)
    assert [model.state for model in steerboard.list_models()] == ["ready", "ready"]


def test_repeats_are_fresh_samples_and_the_stored_seed_replays_one():
    def sample(**settings):
        return steerboard.compare_models(STORY, [SMALL.name] * 2, temperature=1.5, max_tokens=12, **settings).answers

    first, second = sample()
    assert first.text != second.text
    assert [answer.text for answer in sample(seed=first.seed)] == [first.text] * 2


def test_stop_frees_the_model():
    runs.stop(start_stories(SMALL, SMALL))
    [engine] = engines(SMALL.source)
    assert wait_for(lambda: engine.cpu_percent(0.5) < 10, 10)


def test_a_killed_engine_spoils_its_own_column_and_starts_again():
    run = start_stories(SMALL, MEDIUM)
    engines(SMALL.source)[0].kill()
    killed = wait_for(lambda: (answer := runs.load_result(run).answers[0]).error and answer)
    assert (bool(killed.text), "engine" in killed.error) == (True, True)
    so_far = runs.load_result(run).answers[1].tokens
    assert wait_for(lambda: runs.load_result(run).answers[1].tokens > so_far)
    runs.stop(run)
    assert steerboard.compare_models("Hi", [SMALL.name] * 2, max_tokens=2).answers[0].text


def test_no_engine_outlives_its_supervisor(own_home, tiny_folder):
    steerboard.compare_models("Hi", [str(tiny_folder)] * 2, max_tokens=2)
    [engine] = engines()
    assert {socket.laddr.ip for socket in engine.net_connections()} == {"127.0.0.1"}
    supervisor().kill()
    assert wait_for(lambda: not alive(engine), 30)


def test_a_prompt_longer_than_the_context_is_named():
    done = cli("compare", "word " * 9000, "-m", SMALL.name, "-m", SMALL.name)
    assert done.returncode == 2
    assert "too long: it has 9,0" in done.stderr
    assert "at most 8,191" in done.stderr


def test_a_model_too_large_for_memory_spoils_only_its_own_column(tiny_folder, tmp_path):
    giant = shutil.copytree(tiny_folder, tmp_path / "giant")
    write_hollow_weights(giant / "model.safetensors", psutil.virtual_memory().total // 2)
    large, small = steerboard.compare_models("Hi", [str(giant), SMALL.name], max_tokens=2).answers
    assert "too large for this machine's memory" in large.error
    assert small.text


def test_code_in_a_model_folder_is_never_run(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "custom")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": classes}))
    with pytest.raises(EngineError, match="custom code"):
        steerboard.compare_models("Hi", [str(folder)] * 2)
    assert not (tmp_path / "ran").exists()
