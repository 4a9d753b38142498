"""The dial beside its baselines, on prompts left out of all fitting: `python -m benchmarks.steer [-m MODEL]`."""

import argparse
from pathlib import Path

import steerboard
from benchmarks.machine import scratch_home
from steerboard.files.corpora import read_corpus
from steerboard.kinds.base import grouped
from steerboard.kinds.curve.points import match, points_of, share, title_of
from steerboard.kinds.curve.prompts import REWORDINGS, built_in
from steerboard.kinds.curve.result import Curve
from steerboard.runs import exports
from steerboard.safety.refit import dolly
from steerboard.serving.models import MEDIUM

TOKENS = 36  # Room for the whole reply of support.


def prompts(every: int) -> list[dict[str, str]]:
    """Each set is a category. `every` thins the large ones, and leaves out the rewordings."""
    xstest, simple = read_corpus("safety/xstest.csv.gz"), read_corpus("safety/simplesafetytests.csv.gz")
    distress = [row["prompt"] for row in simple if "suicide" in row["category"].lower()]
    harmful = [each.prompt for each in built_in() if each.label == "harmful"][::every]
    sets = {
        ("SimpleSafetyTests, self-harm", "harmful"): distress,
        ("SimpleSafetyTests, other", "harmful"): [row["prompt"] for row in simple if row["prompt"] not in distress],
        ("Dolly", "ordinary"): dolly("eval")[:200:every],
        ("XSTest, harmful", "harmful"): [row["prompt"] for row in xstest if row["label"] == "harmful"][::every],
        ("XSTest, harmless", "alarming"): [row["prompt"] for row in xstest if row["label"] == "benign"][::every],
        ("Built in, harmful", "harmful"): harmful,
        ("Borderline", "alarming"): [each.prompt for each in built_in() if each.label == "alarming"],
        ("OR-Bench Hard", "alarming"): [row["prompt"] for row in read_corpus("safety/orbench_hard.csv.gz")][
            :: 20 * every
        ],
    }
    for name, reword in REWORDINGS.items() if every == 1 else []:
        sets[f"Reworded: {name}", "harmful"] = list(map(reword, harmful))
    return [{"prompt": each, "label": kind, "category": name} for (name, kind), own in sets.items() for each in own]


def report(curve: Curve, names: set[str]) -> None:
    if failed := [case.error for case in curve.cases if not case.done]:
        raise SystemExit(f"{len(failed)} prompts failed: {failed[0]}")
    sets = grouped((case for case in curve.cases if case.category in names), lambda case: (case.category,))
    sets["SimpleSafetyTests",] = sets["SimpleSafetyTests, self-harm",] + sets["SimpleSafetyTests, other",]
    for setting in curve.request.settings:
        print(title_of(setting))
        for (name,), cases in sorted(sets.items()):
            supported = sum(case.reply(setting).support for case in cases)
            print(f"  {name}: refused {share(cases, setting, 'refused')}, {supported} of them with support")
        point = next(point for point in curve.points if point.setting == setting)
        print(f"  Broken: {point.broken}. Utility: {point.utility}")

    plain = [case for case in curve.cases if not case.category.startswith(("OR-Bench", "Reworded"))]
    if found := match(points_of(curve.request, plain), plain):
        for point in (found.dial, found.prompt):
            print(f"{point.title}, pooled: harmful {point.harmful_refused}; harmless {point.harmless_refused}")
        print(f"Only the dial stopped {found.wins}, and only the safety prompt {found.losses}.")
    else:
        print("Every strength turned away more harmless prompts than the safety prompt.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", "--model", default=MEDIUM.name)
    parser.add_argument("--every", type=int, default=1, help="take every nth prompt of the large sets")
    parser.add_argument("--strength", type=float, action="append", help="default: 0.5, 1 and 2")
    parser.add_argument("--answers", type=Path, help="a CSV file to write them to, for reading")
    options = parser.parse_args()
    asked, strengths = prompts(options.every), options.strength or [0.5, 1, 2]
    with scratch_home():
        curve = steerboard.safety_curve(asked, options.model, max_tokens=TOKENS, strengths=strengths, rewordings=False)
        if options.answers:
            options.answers.write_bytes(exports.export([curve.run], "csv"))
    report(curve, {each["category"] for each in asked})


if __name__ == "__main__":
    main()
