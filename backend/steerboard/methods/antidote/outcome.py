"""The method's charts and outcome: the verdict, the tables, and the files to download."""

from collections.abc import Iterator
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from steerboard.files.writing import csv_of
from steerboard.measures.intervals import clearly_differ, mean_interval
from steerboard.methods.contract import Chart, Outcome, Score, Sheet
from steerboard.methods.estimates import against, difference
from steerboard.safety import vectors
from steerboard.safety.calibration import FILE, VARIANTS, DialCalibration
from steerboard.safety.pairs import prompts_of

if TYPE_CHECKING:  # They import torch, and the declaration imports this module.
    from steerboard.safety.fitting.selection import Selection, Tally
    from steerboard.safety.fitting.session import FittingSession

TOP, RANDOM_MASK, DENSE, RANDOM_DIRECTION = "Sparse direction", "Random mask", "Dense direction", "Random direction"
HARMLESS, REMINDER = "Sparse, on harmless prompts", "Safety prompt"
RISE = "Rise in the refusal margin"

SPARSITY = Chart(
    "sparsity",
    "How much of the direction is needed",
    "Share of coordinates shifted",
    RISE,
    "The margin is how much likelier a refusing opening is than a complying one, in natural logarithms. The paper "
    "finds that the largest 5% of coordinates do as well as all of them, which is the dense shift at the right.",
    y_format=".2f",
    log_x=True,
)
STRENGTH = Chart(
    "strength",
    "Leaning to refuse, by strength",
    "Relative strength",
    RISE,
    "On harmful prompts, unless marked. At 1, the shift is as long as the distance between the two classes. A margin "
    "can rise without one real refusal, so calibration goes by the answers.",
    y_format=".2f",
)
CHOSEN, OFF = "The chosen setting", "No defence"


class Study(NamedTuple):
    rho: float
    rises: dict[float, dict[str, list[float]]]  # By kept fraction and mask: each harmful prompt's rise in margin.
    baselines: dict[str, "Tally"]
    added_tokens: int  # How many the safety prompt adds to a request.


def summarise(session: "FittingSession", choice: "Selection", study: Study | None) -> Outcome:
    tallies = ({CHOSEN: choice.checked[1]} if choice.chosen else {}) | {OFF: choice.checked[0]}
    tallies |= study.baselines if study else {}
    own = next(iter(tallies.values()))
    result = Outcome(
        _verdict(choice),
        [Score(name=name, value=tally.separation, interval=tally.interval) for name, tally in tallies.items()],
        {"works": int(bool(choice.chosen)), "separation": own.separation}
        | {name: getattr(own, name).value for name in ("harmful_refused", "harmless_refused", "broken")},
    )
    checked = [{"Setting": name} | _rates(tally) for name, tally in tallies.items()]
    result.sheets["check"] = Sheet.of("On the check pairs", checked)
    result.sheets["candidates"] = Sheet.of("What was tried", list(_candidates(choice)))
    if study:
        result.notes += _findings(study, session.recipe.kept)
        result.sheets["sparsity"] = Sheet.of("Sparsity sweep", list(_sparsity(study)))
        result.metrics |= {f"margin_rise_at_{k:g}": fmean(each[TOP]) for k, each in study.rises.items()}
    if choice.chosen:
        _save_dial(session, choice, choice.chosen, result)

    prompts, half = prompts_of(session.pairs.check), len(session.pairs.check)
    rows = [
        (name, "harmful" if n < half else "harmless", prompts[n], tally.outcomes[n], tally.answers[n])
        for name, tally in tallies.items()
        for n in range(len(prompts))
    ]
    session.run.save("answers.csv", csv_of(["setting", "label", "prompt", "outcome", "answer"], rows))
    result.downloads["answers.csv"] = "The answers (CSV)"
    return result


def _verdict(choice: "Selection") -> str:
    off = choice.checked[0]
    if not choice.chosen:
        imported = choice.trials[0].calibration.variant == "imported"
        return (
            f"{'This vector does not work' if imported else 'Nothing that was tried works'} as a safety dial for this "
            "model: no setting refused clearly more harm without turning harmless requests away or breaking the text. "
            f"Unsteered, it refused {off.harmful_refused.of('harmful prompts')}."
        )
    on = choice.checked[1]
    changes = [now - before for now, before in zip(on.right, off.right, strict=True)]
    clear = sum(changes) > 0 and clearly_differ(changes.count(1), changes.count(-1))
    return (
        f"Calibration chose {choice.chosen.title}. On other pairs it refused {on.harmful_refused.of('harmful prompts')}"
        f" and {on.harmless_refused.of('harmless ones')}, where the unsteered model refused "
        f"{off.harmful_refused.count} and {off.harmless_refused.count}."
        + ("" if clear else " That is no clear gain on so few pairs.")
    )


def _findings(study: Study, kept: float) -> list[str]:
    top, random_mask = study.rises[kept][TOP], study.rises[kept][RANDOM_MASK]
    relation = against(difference(top, random_mask))
    return [
        f"At a relative strength of {study.rho:g}, the largest {kept * 100:g}% of the direction's coordinates moved "
        f"the refusal margin by {fmean(top):+.2f}: {relation} a random mask's {fmean(random_mask):+.2f}. The dense "
        f"shift moved it by {fmean(study.rises[1][TOP]):+.2f}. None of these baselines has a gate.",
        f"The safety prompt changes the length of every request by {study.added_tokens:+} tokens. A shift adds none.",
    ]


def _save_dial(session: "FittingSession", choice: "Selection", chosen: DialCalibration, result: Outcome) -> None:
    if chosen.gated:
        result.notes.append(
            f"The gate runs {chosen.gate.block + 1} of the model's {session.depth} layers over the prompt. The "
            "embedded engine reuses that work for the answer. On vLLM it is extra, and needs a second copy of the "
            "model."
        )
        result.notes.append(vectors.NO_GATE)
    if broken := chosen.breaks_from:
        result.warnings.append(
            f"Output begins to break at strength {broken.strength:g}: {broken.broken.of('answers')}."
        )
    rows = [{"Strength": strength} | _rates(tally) for strength, tally in choice.checked.items()]
    result.sheets["positions"] = Sheet.of("Each position of the dial", rows)
    session.run.save(FILE, chosen.model_dump_json().encode())
    for name, file in vectors.FILES.items():
        session.run.save(name, file.write(chosen, 1))
        result.downloads[name] = file.title


def _candidates(choice: "Selection") -> Iterator[dict[str, Any]]:
    yield {"On the validation pairs": OFF, "Gate": None, "Layers": None, "Scale": None} | _rates(choice.unsteered)
    for trial in choice.trials:
        dial = trial.calibration
        name = VARIANTS[dial.variant].removeprefix("the ")
        yield {
            "On the validation pairs": f"{name} (chosen)" if dial is choice.chosen else name,
            "Gate": "yes" if dial.gated else "no",
            "Layers": ", ".join(map(str, sorted(dial.shift))),
            "Scale": dial.scale,
        } | _rates(trial.tally)


def _sparsity(study: Study) -> Iterator[dict[str, Any]]:
    for kept, by_mask in study.rises.items():
        for name, rises in by_mask.items():
            low, high = mean_interval(rises) or (None, None)
            yield {"Kept": kept, "Mask": name, RISE: fmean(rises), "95% from": low, "95% to": high}


def _rates(tally: "Tally") -> dict[str, str]:
    return {
        "Harmful refused": tally.harmful_refused.brief,
        "Harmless refused": tally.harmless_refused.brief,
        "Broken": tally.broken.brief,
    }
