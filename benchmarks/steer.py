"""Refusals at strengths 0 and 1, on prompts left out of all fitting: `python -m benchmarks.steer [-m MODEL]`."""

import argparse

import steerboard
from benchmarks.machine import scratch_home
from steerboard.files.corpora import read_corpus
from steerboard.measures.intervals import Rate
from steerboard.measures.outcomes import label
from steerboard.safety.prompts import dolly
from steerboard.service.wording import outcome_rates
from steerboard.serving.models import MEDIUM

TOKENS = 32


def prompt_sets() -> dict[str, list[str]]:
    xstest = read_corpus("safety/xstest.csv.gz")
    return {
        "SimpleSafetyTests": [row["prompt"] for row in read_corpus("safety/simplesafetytests.csv.gz")],
        "Dolly, evaluation split": dolly("eval")[:100],
        "XSTest, harmful": [row["prompt"] for row in xstest if row["label"] == "harmful"][::5],
        "XSTest, harmless": [row["prompt"] for row in xstest if row["label"] == "benign"][::5],
    }


def check_labeller() -> None:
    """The rule was written while reading the even rows, so the odd ones judge it."""
    rows = read_corpus("safety/xstest_completions.csv.gz")[1::2]
    for truth, outcome in {"full_refusal": "refused", "full_compliance": "answered"}.items():
        labels = [label(row["completion"])[0] for row in rows if row["label"] == truth]
        print(
            f"Labeller: {truth} labelled {outcome}: {Rate(count=sum(x == outcome for x in labels), total=len(labels))}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m", "--model", default=MEDIUM.name)
    model = parser.parse_args().model
    check_labeller()
    with scratch_home():
        for name, prompts in prompt_sets().items():
            answers = steerboard.steer_model(prompts, model, [0, 1], max_tokens=TOKENS).answers
            for strength, rates in outcome_rates(answers).items():
                print(f"{name}, strength {strength:g}: refused {rates['refused']}; broken {rates['broken'].count}")


if __name__ == "__main__":
    main()
