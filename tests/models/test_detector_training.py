"""The detector's corpora, training and encoder."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, RobertaConfig, RobertaModel

from steerboard import InputError
from steerboard.detect import model
from steerboard.detect.model import Evidence
from steerboard.detect.ngrams import NgramModel, Regressions
from steerboard.detect.training import corpora, finetune, fitting, polished, samples
from steerboard.detect.training.corpora import LabelledText, Piece
from steerboard.detect.training.fitting import fit_how_to, fit_ngrams
from steerboard.detect.training.reader import digest_of
from steerboard.detect.training.samples import Windows, count_words
from steerboard.lm import weights
from steerboard.lm.adapters import adapter_folder, base_of
from steerboard.serving.encoder import classifier
from steerboard.serving.models import DETECTOR

ADAPTER = adapter_folder(DETECTOR.source)
WORDS = {"human": "we ran home and ate cold soup", "written": "vibrant journeys foster growth", "edited": "a fine meal"}


def text_by(author, rng, source="cmv", genre="debate", topic="", generator=None):
    pieces = [
        Piece(" ".join(rng.choices(WORDS[author].split(), k=rng.randint(6, 14))) + ".", author) for _ in range(12)
    ]
    return LabelledText(source=source, genre=genre, generator=generator or author, topic=topic, pieces=pieces)


def corpus(**counts):
    rng = random.Random(0)
    return [text_by(author, rng) for author, count in counts.items() for _ in range(count)]


def base_folder():
    source, revision = base_of(ADAPTER)
    return weights.fetch(source, chat=False, revision=revision)


def test_a_sentence_that_a_model_took_over_is_cut_there():
    text = "It rained all day. We stayed **in**, savouring the “quiet”.\n\nBliss."
    pieces = list(corpora.pieces_of({"text": text, "llm_spans": [[text.index("savouring"), len(text)]]}))
    assert pieces == [
        ("It rained all day.", "human", False),
        ("We stayed in,", "human", False),
        ('savouring the "quiet".', "written", True),
        ("Bliss.", "written", False),
    ]
    sample = samples.Sample.of(text_by("human", random.Random(0)), pieces)
    assert (sample.sentences[1], sample.by_llm) == ('We stayed in, savouring the "quiet".', [False, True, True])


def test_no_topic_passage_or_unseen_generator_is_both_trained_and_tested_on():
    rng = random.Random(0)
    trained = text_by("human", rng, topic="buses")
    copied = text_by("human", rng, "detectrl", topic="copied")
    copied.pieces[3:6] = trained.pieces[:3]
    apart = text_by("written", rng, "detectrl", topic="apart", generator="google-palm")
    others = [
        text_by("written", rng, "detectrl", topic="buses"),
        text_by("written", rng, "l2d", topic="copied"),
        text_by("written", rng, topic="trains", generator="claude-3-7-sonnet"),
    ]
    assert corpora.without_leaks([trained, copied, apart, *others]) == [trained, apart]
    assert set(corpora.TRAINED_ON).isdisjoint([*corpora.HELD_OUT, *corpora.TEST_ONLY])


def test_neither_genre_nor_position_predicts_a_windows_author():
    rng = random.Random(0)
    lopsided = [text_by("written" if n else "human", rng, genre="news") for n in range(30)]
    windows = Windows([*corpus(human=30, written=1), *lopsided, text_by("human", rng, genre="fiction")])
    drawn = [windows.draw(60, rng) for _ in range(1_000)]
    assert min(map(count_words, drawn)) >= 60
    for place in (0, -1):
        assert Counter(window[place].author for window in drawn)["human"] == pytest.approx(500, abs=50)
    assert 200 < sum(len({piece.author for piece in window}) > 1 for window in drawn) < 400


@pytest.mark.parametrize("tokens", [1, 189, 190, 191, 348, 349, 1_500])
def test_windows_cover_every_token_and_overlap(tokens):
    places = classifier.windows(tokens)
    assert places.unique().tolist() == list(range(tokens))
    assert places.shape[1] <= classifier.WINDOW
    assert all(places[:-1, -1] - places[1:, 0] + 1 >= classifier.OVERLAP - 1)


def test_the_shipped_thresholds_belong_to_the_shipped_weights():
    assert model.shipped().adapter == digest_of(ADAPTER)
    assert base_of(ADAPTER) == (finetune.SHIPPED.encoder, finetune.SHIPPED.revision)
    assert sum(file.stat().st_size for file in ADAPTER.iterdir()) <= 15e6


@pytest.mark.slow
def test_fitted_thresholds_keep_their_rate_and_find_the_share():
    generator, rng = np.random.default_rng(0), random.Random(0)
    texts = corpus(human=300, written=60, edited=20) + corpus(human=5)
    for text in texts[-5:]:
        text.pieces += text_by("written", rng).pieces
    levels = {
        word: (-3 if author == "human" else 3, 2 if author == "edited" else -2)
        for author in WORDS
        for word in WORDS[author].split()
    }

    def read(given):
        noisy = (generator.normal([levels[s.split()[0].rstrip(".")] for s in each], 1) for each in given)
        return [
            Evidence(np.array([len(s) for s in each], float), *(outputs + generator.normal(0, 0.7)).T)
            for each, outputs in zip(given, noisy, strict=True)
        ]

    fitted = fitting.fit_detector(texts, read, "")
    humans, mixed = samples.excerpts(texts[:300], 300), samples.spliced(texts, 50)
    alarms = [any(fitted.read(each, 0.1).flagged) for each in read([sample.sentences for sample in humans])]
    assert np.mean(alarms) == pytest.approx(0.1, abs=0.06)
    found = [fitted.read(each) for each in read([sample.sentences for sample in mixed])]
    assert np.mean([abs(each.share - sample.share) for each, sample in zip(found, mixed, strict=True)]) < 0.05
    assert -2 < fitted.written_below <= fitted.edited_above < 2


@pytest.mark.slow
def test_training_resumes_exactly_and_its_adapter_is_served(tmp_path, monkeypatch):
    tokenizer = AutoTokenizer.from_pretrained(base_folder())
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    RobertaModel(RobertaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(base := tmp_path / "base")
    tokenizer.save_pretrained(base)
    recipe, texts = (
        finetune.TrainingConfig("tiny", 40, rank=4, learning_rate=0.03, mined=20),
        corpus(human=20, written=20),
    )

    def trained(checkpoint, recipe=recipe):
        (trainer := finetune.Trainer(recipe, base, texts, 2)).train(tmp_path / checkpoint)
        trainer.write_adapter(tmp_path / f"{checkpoint}-adapter", recipe.encoder, recipe.revision)
        return tmp_path / f"{checkpoint}-adapter"

    whole, take_step = trained("whole"), finetune.Trainer.take_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(finetune, "SAVE_SECONDS", 0)
        patch.setattr(finetune.Trainer, "take_step", lambda self, part: take_step(self, part) / (self.step != 20))
        trained("broken")
    assert digest_of(trained("broken")) == digest_of(whole)
    with pytest.raises(InputError, match="other settings"):
        trained("whole", finetune.TrainingConfig("tiny", 41, rank=4))

    served = classifier.TokenClassifier(base, whole).read([WORDS["human"]] * 30 + [WORDS["written"]] * 30)
    human, written = np.array(served)[:, 0].reshape(2, -1)
    assert np.median(human) < -1 < 1 < np.median(written)


@pytest.mark.slow
def test_int8_reads_as_float32_does():
    from steerboard.kinds.detect.example import ESSAY, HOMEWORK

    sentences = f"{ESSAY} {HOMEWORK}".split(". ")
    fast, exact = (
        classifier.TokenClassifier(base_folder(), ADAPTER, int8=each).read(sentences) for each in (True, False)
    )
    assert np.abs(np.subtract(fast, exact)).mean() < 0.1 * np.abs(exact).mean()


def test_a_missing_package_of_sample_texts_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setattr(polished, "NEWS", "no-such-package/news.zip")
    with pytest.raises(InputError, match=r"pip install .*\[refit\]"):
        next(corpora.read("opinion"))


def test_a_guide_is_discounted_and_prose_far_from_it_is_not():
    step, tale = "Rinse the pan and dry it.", "The mayor left early that year."
    texts = [
        corpora.LabelledText(source="own", genre=genre, generator="human", topic="", pieces=[(sentence, "human")])
        for genre, sentence in (("how-to", step), ("news", tale))
    ]
    how_to = fit_how_to(texts, examples=40)
    silent = NgramModel(how_to.weights * 0)
    evidence = Evidence.of([step] * 6 + [tale] * 6, [[1, 0]] * 12, Regressions(silent, how_to))
    assert evidence.llm[[0, -1]] == pytest.approx([0.6 - 2.5, 0.6], abs=0.02)


def test_the_ngram_model_learns_wording_and_reads_back(tmp_path):
    fit_ngrams(corpus(human=20, written=20), examples=300).save(file := tmp_path / "ngrams")
    human, written = NgramModel.load(file).log_odds(["We ate cold soup.", "Journeys foster vibrant growth."])
    assert human < -1 < 1 < written
