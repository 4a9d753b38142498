"""The method contract, as a newcomer meets it."""

import json
import re

import pytest

import steerboard
from steerboard.kinds.method import cards
from steerboard.methods import registry
from steerboard.methods.asking import waves
from tests.support.processes import ROOT

ASKER = """
from dataclasses import replace

from steerboard.methods import contract
from steerboard.methods.midpoint import METHOD as MIDPOINT
from steerboard.serving.protocol import GenerationRequest, Message, Sampling


class Settings(contract.Settings):
    model: contract.ModelName = "plain"


async def greet(engine):
    question = GenerationRequest(prompt=[Message(role="user", content="Hi")], sampling=Sampling())
    return "".join([piece.text async for piece in engine.stream(question)])


def ask(_values, settings, run):
    return contract.Outcome(run.step("Ask", lambda: run.ask(settings.model, greet)), [], {})


METHOD = replace(MIDPOINT, name="asker", settings=Settings, run=ask, presets={"quick": contract.Preset({}, "")})
"""


@pytest.mark.slow
def test_the_docs_example_runs_and_a_method_can_ask_a_model(own_home, tmp_path, monkeypatch, command, endpoint):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "adding-a-method.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "midpoint.py").write_text(code, "utf-8")
    (tmp_path / "asker.py").write_text(ASKER)
    (prices := tmp_path / "prices.csv").write_text("item;price\na;1,5\nb;2\nc;10\n")
    monkeypatch.setenv("STEERBOARD_METHODS", str(tmp_path))

    done = command("run", "midpoint", "--input", prices, "--column", "value=price", "--json")
    assert json.loads(done.stdout)["metrics"] == {"median": 2, "mean": 4.5}
    endpoint.add("plain")
    assert steerboard.run_method("asker").verdict == "Hello there"


@pytest.mark.parametrize("name", sorted(page.stem for page in (ROOT / "docs" / "methods").iterdir()))
def test_each_preset_is_valid_and_each_method_has_its_docs_page(name, command):
    method, page = registry.find(name), (ROOT / "docs" / "methods" / f"{name}.md").read_text("utf-8")
    assert list(method.presets) == ["quick", "standard", "paper"]
    assert all(method.settings(**preset.values) for preset in method.presets.values())
    assert [setting for setting in method.settings.model_fields if f"`{setting}`" not in page] == []
    [listed] = json.loads(command("methods", name, "--json").stdout)["methods"]
    assert (listed["paper"], list(listed["presets"])) == (method.paper.title, list(method.presets))


def test_all_19_papers_are_listed_each_with_a_docs_page(monkeypatch):
    monkeypatch.delenv("STEERBOARD_METHODS")
    assert {each.name for each in cards.search("")} == {page.stem for page in (ROOT / "docs" / "methods").iterdir()}
    assert len({each.paper.url for each in cards.search("")}) == 19


def test_the_catalogue_is_searched_by_every_word():
    assert [method.name for method in cards.search("STABLE groups")] == ["isorropia"]
    assert cards.search("stable digits") == []


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run"], "Give either a method"),
        (["run", "pairing"], "There is no method 'pairing'"),
        (["run", "isorropia", "--set", "people"], "--set needs a name, = and a value"),
        (["run", "isorropia", "--set", "people=many"], "People: input should be a valid integer"),
        (["run", "isorropia", "--set", "time_limit=nan"], "Time limit: input should be"),
        (["run", "isorropia", "--set", "tastes=opposed"], "Opposed tastes need"),
        (["run", "isorropia", "--sweep", "tastes=1,2"], "Tastes: input should be"),
        (["run", "isorropia", "--input", "absent.csv"], "absent.csv cannot be read"),
        (["run", "--replay", ROOT / "README.md"], "not a run's settings file"),
        (["runs", "stop", "absent"], "No stored result"),
        (["runs", "resume", "absent"], "No stored result"),
        (["runs", "export", "absent"], "No stored result"),
    ],
)
def test_bad_input_exits_2_with_its_cause(command, arguments, complaint):
    done = command(*arguments, "--json")
    assert (done.returncode, complaint in json.loads(done.stdout)["error"]) == (2, True), done.stderr


def test_one_question_of_each_kin_is_asked_ahead_of_the_others():
    assert list(waves("aaabbc")) == [[5], [0, 3], [1, 4, 2]]
