import shutil

import pytest

import steerboard
from steerboard import EngineError, InputError, runs
from steerboard.lm import weights
from steerboard.models import catalogue, endpoints, keys
from steerboard.serving.models import SMALL
from tests.support import fakes
from tests.support.processes import cli, cli_json, free_port

KEY = fakes.Endpoint.KEY


def status(name):
    return next(status for status in steerboard.list_models() if status.name == name)


def holds(folder, text):
    return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_folder_is_added_listed_and_removed(tiny_folder, monkeypatch):
    monkeypatch.chdir(tiny_folder.parent)
    assert steerboard.add_model(tiny_folder.name, name="mine").source == str(tiny_folder)
    assert (status("mine").engine, status("mine").abilities) == ("Embedded", ["stream", "score"])
    with pytest.raises(InputError, match="already a model named MINE"):
        steerboard.add_model(tiny_folder.name, name="MINE")
    steerboard.remove_model("mine")
    with pytest.raises(InputError, match="Unknown model 'mine'"):
        catalogue.resolve("mine")


def test_the_built_in_models_can_be_steered_and_not_removed():
    assert [model.abilities for model in steerboard.list_models()] == [["stream", "score", "steer"]] * 2
    with pytest.raises(InputError, match="built in"):
        steerboard.remove_model(SMALL.name)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "chat_template.jinja").unlink(), "not a chat model"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "never loaded"),
        (lambda folder: (folder / "model.safetensors").write_text("half a download"), "cannot be read"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_folder_that_cannot_be_served_is_refused(tiny_folder, tmp_path, spoil, complaint):
    spoil(folder := shutil.copytree(tiny_folder, tmp_path / "model"))
    with pytest.raises(InputError, match=complaint):
        steerboard.add_model(str(folder))


def test_download_progress_never_goes_back_when_the_hub_keeps_two_bars():
    seen = []
    bar = weights.reporting_bar(lambda *progress: seen.append(progress), before=10, total=100)
    received, written = bar(total=90), bar(total=90)
    received.update(50)
    written.update(20)
    written.update(70)
    assert seen == [(60, 100), (60, 100), (100, 100)]


@pytest.mark.slow
def test_an_id_that_the_hub_lacks_is_unknown(tiny_folder):
    with fakes.serving(fakes.Hub, folder=tiny_folder) as hub:
        done = cli("compare", "Hi", "-m", "test/absent", "-m", SMALL.name, HF_ENDPOINT=hub.url)
    assert (done.returncode, "Unknown model 'test/absent'" in done.stderr) == (2, True)


@pytest.mark.parametrize("tail", ["", "/", "/v1/", "/v1/chat/completions", "/v1/models"])
def test_a_url_is_understood_as_people_paste_it(tail):
    assert endpoints.clean_url(f" http://127.0.0.1:8000{tail}") == "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    "url", ["localhost:8000", "file:///x", "http://me:secret@localhost", "http://localhost?key=secret"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="The URL must") as refusal:
        endpoints.clean_url(url)
    assert "secret" not in str(refusal.value)


def test_a_preset_fills_in_its_url_and_keeps_its_key_to_itself():
    usual = endpoints.endpoint(None, "anthropic", None, None)
    assert (usual.url, usual.key_variable) == ("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY")
    assert endpoints.endpoint("http://127.0.0.1:9/v1", "anthropic", None, None).key_variable is None


def test_openai_gets_the_token_limit_under_its_own_name(endpoint):
    steerboard.add_model("plain", url=endpoint.url, preset="openai")
    steerboard.compare_models("Hi", ["plain"] * 2, max_tokens=7)
    assert (endpoint.seen[0]["max_completion_tokens"], "max_tokens" in endpoint.seen[0]) == (7, False)


def test_an_endpoint_is_checked_when_it_is_added(endpoint):
    with pytest.raises(InputError, match=r"no model 'plane'\. It offers 12: plain"):
        steerboard.add_model("plane", url=endpoint.url)
    with pytest.raises(EngineError, match="does not speak OpenAI's protocol"):
        steerboard.add_model("plain", url=f"{endpoint.url}/site")
    with pytest.raises(EngineError, match="cannot be reached"):
        steerboard.add_model("plain", url=f"http://127.0.0.1:{free_port()}")


def test_a_pasted_key_works_and_is_never_stored_or_shown(endpoint, shared_home):
    for name in ("plain", "broken"):
        steerboard.add_model(name, url=f"{endpoint.url}/locked/v1", key=f" {KEY}\n")
    fine, echoed = steerboard.compare_models("Hi", ["plain", "broken"]).answers
    assert (fine.text, echoed.error.endswith("Bearer [key]")) == ("Hello there", True)
    assert holds(shared_home, "Hello there")
    assert not holds(shared_home, KEY)

    keys.forget(catalogue.resolve("plain"))  # As when the dashboard restarts.
    assert status("plain").state == "needs key"
    catalogue.replace_key(catalogue.resolve("plain"), KEY)
    assert status("plain").state == "ready"


@pytest.mark.slow
def test_a_run_resumes_with_the_key_of_its_model_that_was_added_again(endpoint):
    def add():
        steerboard.add_model("plain", url=f"{endpoint.url}/locked/v1", key=KEY)

    add()
    endpoint.speak = lambda model, said: (400, {"error": {"message": "No."}})
    failed = runs.follow(runs.start("evaluate", {"prompts": ["Hi"], "contestants": ["plain"]}))
    assert failed.answers[0].error
    steerboard.remove_model("plain")
    add()
    endpoint.speak = lambda model, said: "Hello"
    runs.resume(failed.run)
    assert runs.follow(failed.run).answers[0].text == "Hello"


@pytest.mark.slow
def test_a_key_is_read_from_the_variable_of_whoever_asks(endpoint, shared_home, monkeypatch):
    steerboard.compare_models("Start the supervisor, without the variable", endpoint.add("long") * 2)
    with monkeypatch.context() as patch:
        patch.setenv("MY_KEY", KEY)
        steerboard.add_model("plain", url=f"{endpoint.url}/locked/v1", key_variable="MY_KEY")
    assert cli_json("compare", "Hi", "-m", "plain", "-m", "long", MY_KEY=KEY)["answers"][0]["text"] == "Hello there"
    assert not holds(shared_home, KEY)
    with pytest.raises(InputError, match=r"MY_KEY.* is not set"):
        steerboard.compare_models("Hi", ["plain", "long"])


@pytest.mark.parametrize("options", [{"key": "sk-wrong"}, {"key_variable": "sk-wrong"}, {"key": "sk-wrong é"}])
def test_a_wrong_or_misplaced_key_is_not_quoted_back(endpoint, options):
    with pytest.raises(steerboard.SteerboardError, match="key") as refusal:
        steerboard.add_model("plain", url=f"{endpoint.url}/locked/v1", **options)
    assert "sk-wrong" not in str(refusal.value)


def test_each_model_at_one_url_keeps_its_own_pasted_key(endpoint):
    models = [
        steerboard.add_model("plain", name=name, url=endpoint.url, key=key) for name, key in (("A", "a"), ("B", "b"))
    ]
    keyless, derived = steerboard.add_model("long", url=endpoint.url), models[0].model_copy(update={"name": "From A"})
    assert [keys.key_for(each) for each in (*models, keyless, derived)] == ["a", "b", None, "a"]
    catalogue.replace_key(models[1], "c")
    assert [keys.key_for(each) for each in models] == ["a", "c"]
