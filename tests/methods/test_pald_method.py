"""The method pald: its uploads, its scorers, and a whole run."""

import csv
import io
import random

import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

import steerboard
from steerboard import InputError, runs
from steerboard.files.writing import csv_of
from steerboard.kinds.detect.intake import Source, gather
from steerboard.methods.pald.data import split_topics, texts_at
from steerboard.methods.pald.networks import Binoculars, Classifier
from tests.support import methods
from tests.support.tiny import build_tiny_model


def written(who, number):
    return " ".join(f"{who} number {number} wrote sentence {n} of this rather short text." for n in range(8))


def table(count=9, labels=("human", "llm")):
    rows = [[label, written(who, n)] for n in range(count) for who, label in zip(["Pat", "Bot"], labels, strict=True)]
    return {"texts.csv": csv_of(["Label", "Text"], rows)}


@pytest.fixture(scope="module")
def classifier(tiny_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    config = AutoConfig.from_pretrained(tiny_folder, id2label={0: "Fake", 1: "Real"}, label2id={"Fake": 0, "Real": 1})
    AutoModelForSequenceClassification.from_config(config, dtype=torch.float32).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny_folder).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("files", [table(), table(labels=("0", "1")), None])
@pytest.mark.parametrize("seed", range(3))
def test_no_sentence_is_both_calibrated_and_tested_on(files, seed):
    sides = split_topics(methods.read("pald", files)[0], random.Random(seed))
    known, tested = (texts_at([0, 0.3, 0.7, 1] * 10, side, 4, "seed") for side in sides)
    assert {each for text in known for each in text.sentences}.isdisjoint(s for t in tested for s in t.sentences)
    assert [{0: 0, 1: 1}.get(text.share) for text in tested] == [0, None, None, 1] * 10
    assert max(len(text.sentences) for text in known) == 4


def test_spans_part_a_mixed_text_and_drop_the_sentence_that_both_wrote():
    texts = [f"{written('Pat', n)} {written('Bot', n)}" for n in range(6)]
    rows = [[text, [[text.index("Bot") + 20, len(text)]]] for text in texts]
    topics, _ = methods.read("pald", {"mixed.csv": csv_of(["text", "llm_spans"], rows)})
    assert (" ".join(topics[0].human), len(topics[0].llm[0])) == (written("Pat", 0), 7)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        (table(5), "on 6 topics each, and there are 5 and 5"),
        (table(labels=("human", "robot")), "row 3, column 'Label': 'robot' is not human or llm"),
        ({"t.csv": "text\nSome words.\n"}, "needs a 'label' column"),
        ({"t.csv": 'text,llm_spans\nSome words.,"[[5, 99]]"\n'}, "row 2, column 'llm_spans': it must list offsets"),
    ],
)
def test_a_bad_upload_names_its_fault(files, complaint):
    with pytest.raises(InputError, match=complaint):
        methods.read("pald", files)


def test_a_classifier_scores_by_its_logit_difference_to_the_end_of_a_text(classifier, tiny_folder):
    tokens = torch.tensor([AutoTokenizer.from_pretrained(classifier).encode("Hello")])
    fake, real = AutoModelForSequenceClassification.from_pretrained(classifier)(tokens).logits[0].tolist()
    scorer = Classifier(classifier)
    assert scorer(["Hello"]) + Classifier(classifier, "real")(["Hello"]) == pytest.approx([fake - real, real - fake])
    assert len(set(scorer(["word " * 300 + ending for ending in "ab"]))) == 2
    with pytest.raises(InputError, match="It has: Fake, Real"):
        Classifier(classifier, "robot")
    with pytest.raises(InputError, match="no trained head"):
        Classifier(str(tiny_folder))


def test_binoculars_refuses_two_vocabularies(tiny_folder, tmp_path):
    with pytest.raises(InputError, match="one tokenizer"):
        Binoculars(str(tiny_folder), str(build_tiny_model(tmp_path, vocab_size=300)))


def test_a_rest_client_cannot_make_the_server_open_a_folder_or_download(classifier):
    for source in (classifier, "nobody/not-here"):
        with pytest.raises(InputError, match="already holds"):
            runs.start("pald", {"settings": {"classifier": source}}, listed_only=True)


@pytest.mark.slow
def test_a_run_shows_every_scorer_repeats_and_hands_its_texts_on(classifier, tiny_folder):
    model = steerboard.add_model(str(tiny_folder), name="tiny").name
    sizes = {"calibration_texts": 12, "test_texts": 5, "searched_texts": 2, "levels": 3, "sentences": 3}
    result = steerboard.run_method(
        "pald", model=model, observer=str(tiny_folder), classifier=classifier, scorer="log_rank", **sizes
    )
    for name in ("fast_detectgpt", "binoculars", "classifier", "log_rank", "encoder", "detector"):
        assert 0 <= result.metrics[f"sentence_auroc/{name}"] <= 1
    assert result.metrics["sentence_accuracy/all_human"] == pytest.approx(
        1 - result.metrics["sentence_accuracy/all_llm"]
    )

    content = result.download(0, "texts.csv")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    errors = [abs(float(row["PaLD mode"]) - float(row["known share"])) for row in rows]
    assert result.metrics["share_error/pald"] == pytest.approx(sum(errors) / 5, abs=0.001)
    assert [each.known for each in gather([Source("texts.csv", lambda: content)])] == [row["label"] for row in rows]

    again = steerboard.run_method("pald", model=model, observer="", scorer="log_rank", **sizes)
    assert {name: x for name, x in again.metrics.items() if "seconds" not in name}.items() <= result.metrics.items()
    assert "Binoculars is left out" in " ".join(again.trials[0].notes)
