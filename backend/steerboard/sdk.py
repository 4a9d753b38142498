"""The kinds of run and the methods as Python functions. Each waits for its result, which is also stored."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from steerboard import runs
from steerboard.core.errors import EngineError, InputError
from steerboard.detect.thresholds import FALSE_ALARM_RATE
from steerboard.files.uploads import upload_of
from steerboard.kinds.compare import Comparison
from steerboard.kinds.curve.request import DEFAULT_TOKENS as CURVE_TOKENS
from steerboard.kinds.curve.result import Curve
from steerboard.kinds.detect.result import Detection
from steerboard.kinds.evaluate.intake import prompts_in, read_records
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.kinds.method.result import MethodResult
from steerboard.kinds.rank.counting import votes_in
from steerboard.kinds.rank.result import Ranking
from steerboard.kinds.result import Result
from steerboard.kinds.review.pairs import pairs_in
from steerboard.kinds.review.result import PeerReview
from steerboard.kinds.steer.request import DEFAULT_TOKENS
from steerboard.kinds.steer.result import Steering
from steerboard.methods import registry
from steerboard.serving.models import MEDIUM


def compare_models(
    prompt: str | Sequence[Mapping[str, str]], models: Sequence[str | Mapping[str, Any]], **settings: Any
) -> Comparison:
    """Send a prompt, or a list of `role`/`content` messages, to 2 to 4 models.

    `settings` apply to every model: system, max_tokens, temperature, top_p and seed. A model given as a mapping,
    such as {"model": name, "temperature": 0}, overrides them. A model that fails has the cause in its answer's `error`.
    """
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return cast(Comparison, _run("compare", {"messages": messages, "contestants": _contestants(models, settings)}))


def evaluate_models(
    prompts: str | Path | Sequence[str | Mapping[str, Any]],
    models: Sequence[str | Mapping[str, Any]] = (),
    *,
    template: str = "",
    checks: Sequence[str | Mapping[str, Any]] | None = None,
    judge: str = "",
    sample: int | None = None,
    reuse: str = "",
    **settings: Any,
) -> Evaluation:
    """Send prompts to up to 8 models, and check the answers.

    `prompts` is a file, a list of texts, or a list of rows that have a file's columns.
    `settings` are as in `compare_models`, and also label, input_price and output_price.
    """
    given = prompts_in(Path(prompts), template) if isinstance(prompts, str | Path) else read_records(prompts, template)
    fields = {"contestants": _contestants(models, settings), "judge": judge, "sample": sample, "reuse": reuse}
    return cast(Evaluation, _run("evaluate", given | fields | ({} if checks is None else {"checks": checks})))


def peer_review(
    evaluation: str = "", judges: Sequence[str] = (), *, test: str | Path | None = None, **settings: Any
) -> PeerReview:
    """Have models judge the answers of the evaluation with that run id, or `test` them on a file of labelled pairs.

    `settings` are sample, self_review and seed.
    """
    fields = {"evaluation": evaluation, "judges": [judges] if isinstance(judges, str) else judges, **settings}
    return cast(PeerReview, _run("review", fields | (pairs_in(Path(test)) if test else {})))


def rank_votes(votes: str | Path | Sequence[str | Path] = (), **settings: Any) -> Ranking:
    """Rank the models in files of votes.

    `settings` are run, style_control, self_votes, merge_case, resamples and seed.
    """
    if not (paths := [votes] if isinstance(votes, str | Path) else votes) and not settings.get("run"):
        raise InputError("Give a file of votes, or a run.")
    return cast(Ranking, _run("rank", votes_in([Path(path) for path in paths]) | settings))


def steer_model(
    prompts: str | Sequence[str], model: str = MEDIUM.name, strengths: Sequence[float] | None = None, **settings: Any
) -> Steering:
    """Answer each prompt at each strength of the safety dial: 0 is off, and 1 is the recommended setting.

    The default strengths are 0 and 1, or 0 and a saved dial's own.
    `settings` are max_tokens, temperature, top_p and seed. Answers are greedy unless a temperature is given.
    """
    each = [prompts] if isinstance(prompts, str) else prompts
    sampling = {"max_tokens": DEFAULT_TOKENS, **settings}
    fields = {"prompts": each, "model": model, "sampling": sampling}
    return cast(Steering, _run("steer", fields | ({} if strengths is None else {"strengths": strengths})))


def safety_curve(
    prompts: Sequence[Mapping[str, str]] = (),
    model: str = MEDIUM.name,
    *,
    max_tokens: int = CURVE_TOKENS,
    **settings: Any,
) -> Curve:
    """Measure each position of the dial beside its baselines, on the built-in prompts or on your own.

    A prompt has `prompt` and `label`: harmful, alarming or ordinary. `settings` are strengths, sample, rewordings,
    safety_prompt and judge.
    """
    fields = {"prompts": prompts, "model": model, "sampling": {"max_tokens": max_tokens}, **settings}
    return cast(Curve, _run("curve", fields))


def detect_text(
    texts: str | Sequence[str] | Mapping[str, str],
    *,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    calibration: str | None = None,
) -> Detection:
    """Estimate the LLM-written share of one text, of several, or of a mapping from ids to texts.

    `false_alarm_rate` is the share of human texts that may get a flag, and `calibration` a saved one's name.
    """
    if not isinstance(texts, Mapping):
        texts = {str(number): text for number, text in enumerate([texts] if isinstance(texts, str) else texts, start=1)}
    documents = [{"id": str(name), "text": text} for name, text in texts.items()]
    fields = {"documents": documents, "false_alarm_rate": false_alarm_rate, "calibration": calibration}
    return cast(Detection, _run("detect", fields))


def run_method(
    method: str,
    inputs: Mapping[str, str | Path | Sequence[str | Path]] | None = None,
    *,
    preset: str = "quick",
    seed: int = 0,
    **settings: Any,
) -> MethodResult:
    """Run a method on files, given by the names of its inputs, or else on its built-in example."""
    uploads = {
        name: [upload_of(Path(path)) for path in ([paths] if isinstance(paths, str | Path) else paths)]
        for name, paths in (inputs or {}).items()
    }
    fields = {"preset": preset, "seed": seed, "settings": settings, "inputs": uploads}
    return cast(MethodResult, _run(registry.find(method).name, fields))


def _contestants(models: Sequence[str | Mapping[str, Any]], settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    each = [models] if isinstance(models, str) else models
    return [{**settings, **({"model": model} if isinstance(model, str) else model)} for model in each]


def _run(kind: str, fields: Mapping[str, Any]) -> Result:
    result = runs.follow(runs.start(kind, fields))
    if result.error:
        raise EngineError(result.error)
    return result
