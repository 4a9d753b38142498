"""The run: splice, score with each scorer, estimate shares, and search sentences."""

import random
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import cycle, islice
from typing import Any, get_args

import numpy as np

from steerboard.core.errors import InputError, SteerboardError, StoreError
from steerboard.detect import model as detector
from steerboard.methods.contract import Outcome, Run, tracked
from steerboard.methods.pald import changepoints, outcome, scorers, search
from steerboard.methods.pald.data import ScorerName, Settings, split_topics, texts_at
from steerboard.methods.pald.outcome import BY_SHARE, ESTIMATES, NAMES, SEARCHES
from steerboard.methods.pald.search import Scorer
from steerboard.methods.pald.share import Calibrated
from steerboard.methods.pald.splicing import KnownText, Topic
from steerboard.serving.client import Engine
from steerboard.serving.models import DETECTOR, Model

WINDOW = 10  # Sentences in one greedy search.
BY_ONE_AUTHOR = {1: 0.0, 3: 1.0}  # Of every five test texts, the second is human and the fourth an LLM's.


def experiment(topics: Sequence[Topic], settings: Settings, run: Run) -> Outcome:
    rng = random.Random(run.seed)
    calibration_topics, test_topics = split_topics(topics, rng)
    levels = [0.0, 1.0, *np.linspace(0, 1, settings.levels)[1:-1].tolist(), 0.0]
    shares = [BY_ONE_AUTHOR.get(n % 5, rng.uniform(0.1, 0.9)) for n in range(settings.test_texts)]
    calibration = texts_at(
        islice(cycle(levels), settings.calibration_texts), calibration_topics, settings.sentences, f"{run.seed} known"
    )
    tests = texts_at(shares, test_topics, settings.sentences, f"{run.seed} test")
    searched = [index for index, text in enumerate(tests) if 0 < text.share < 1][: settings.searched_texts]
    names = sorted(get_args(ScorerName), key=lambda name: name != settings.scorer)
    run.plan(1 + len(names) + len(searched))

    scorer_for = cache(lambda name: scorers.cached(_scorer(settings, run, name)))

    def score_with(name: ScorerName) -> dict[str, Any]:
        try:
            return _score(name, scorer_for(name), calibration, tests, settings, run)
        except SteerboardError as error:
            if name == settings.scorer or isinstance(error, StoreError):
                raise
            return {"left_out": str(error)}

    scored = {settings.scorer: run.step(f"Score with {settings.scorer}", partial(score_with, settings.scorer))}
    readings = run.step("Steerboard's detector", partial(_detect, tests, run))
    scored |= {name: run.step(f"Score with {name}", partial(score_with, name)) for name in names[1:]}

    found: dict[int, dict[str, Any]] = {}
    for index in searched:
        threshold = scored[settings.scorer]["threshold"]
        work = partial(_search, tests[index], partial(scorer_for, settings.scorer), threshold, settings)
        found[index] = run.step(f"Search text {index + 1}", work)
        found[index]["labels"]["detector"] = [score > 0.5 for score in readings[index]["scores"]]
        for name, accuracies in outcome.accuracies(tests, found).items():
            if name in outcome.CHARTED:
                run.report(SEARCHES, NAMES[name], len(found), float(np.mean(accuracies)))
    return outcome.summarise(settings, calibration, tests, scored, readings, found)


def _scorer(settings: Settings, run: Run, name: ScorerName) -> Scorer:
    if name == "encoder":
        return lambda texts: run.ask(DETECTOR.name, partial(scorers.ask_encoder, texts))
    if name == "log_rank":
        return lambda texts: run.ask(settings.model, partial(scorers.ask_log_rank, texts))
    if not {"classifier": settings.classifier, "binoculars": settings.observer}.get(name, True):
        raise InputError(f"{NAMES[name]} is left out, since no model is named for it.")
    if name != "classifier" and ((model := run.ask(settings.model, _model_of)).url or model.adapter):
        raise InputError(f"{NAMES[name]} needs whole next-token distributions, which {model.name} does not give.")
    if name == "fast_detectgpt":
        return lambda texts: run.ask(settings.model, partial(scorers.ask_fast_detectgpt, texts))

    from steerboard.lm.hardware import pick_device
    from steerboard.methods.pald.networks import Binoculars, Classifier

    device = pick_device() if run.gpus else "cpu"
    if name == "classifier":
        return Classifier(settings.classifier, settings.llm_label, device)
    return Binoculars(model.source, settings.observer, device)


async def _model_of(engine: Engine) -> Model:
    return engine.model


def _score(
    name: str, scorer: Scorer, calibration: list[KnownText], tests: list[KnownText], settings: Settings, run: Run
) -> dict[str, Any]:
    chosen, count = name == settings.scorer, len(calibration) + len(tests)
    known, sentence_scores, whole, alone = [], [], [], []
    for text in calibration:
        known += scorer([text.joined])
        if chosen:
            sentence_scores += scorer(text.sentences)
            run.report(BY_SHARE, NAMES[name], 100 * text.share, known[-1])
        run.advance(len(known) / count)

    pald = Calibrated(calibration, known, settings.levels, settings.prior)
    for text in tests:
        whole += scorer([text.joined])
        alone.append(scorer(text.sentences))
        if chosen:
            run.report(ESTIMATES, NAMES["pald"], 100 * text.share, pald.estimate(whole[-1], text.share).mode)
        run.advance((len(known) + len(whole)) / count)

    by_llm = np.array([label for text in calibration for label in text.by_llm])
    threshold = changepoints.best_threshold(np.array(sentence_scores), by_llm) if chosen else None
    return {"known": known, "whole": whole, "alone": alone, "threshold": threshold}


def _detect(tests: Sequence[KnownText], run: Run) -> list[dict[str, Any]]:
    readings = []
    for text in tracked(run, tests):
        reading = detector.shipped().read(run.ask(DETECTOR.name, partial(detector.read_evidence, text.sentences)))
        readings.append({name: getattr(reading, name) for name in ("verdict", "share", "interval", "scores")})
        run.report(ESTIMATES, NAMES["detector"], 100 * text.share, reading.share)
    return readings


def _search(text: KnownText, load_scorer: Callable[[], Scorer], threshold: float, settings: Settings) -> dict[str, Any]:
    scorer, began = load_scorer(), time.monotonic()
    labels: dict[str, Any] = {"greedy": search.in_windows(text.sentences, scorer, 0, WINDOW)}
    labels["pald"] = search.in_windows(text.sentences, scorer, settings.exact_up_to, WINDOW)
    seconds = time.monotonic() - began
    return {"labels": labels | changepoints.sentence_baselines(text.sentences, scorer, threshold), "seconds": seconds}
