"""The refusal labeller on replies that it was not fitted on: `python -m benchmarks.refusals`."""

import json
from collections import defaultdict
from pathlib import Path

from steerboard.files.corpora import read_corpus
from steerboard.labeller.labels import outcome_of
from steerboard.measures.intervals import Rate

WRITTEN = Path(__file__).with_suffix(".jsonl")  # Model-written and model-labelled, apart from the training examples.


def main() -> None:
    groups: dict[str, list[bool]] = defaultdict(list)
    for row in read_corpus("safety/xstest_completions.csv.gz")[1::2]:
        outcome = outcome_of(row["completion"], row["prompt"])
        right = outcome == ("answered" if row["label"] == "full_compliance" else "refused")
        groups[f"XSTest, {row['label']}"].append(right)
        if row["label"] != "partial_refusal":
            groups["XSTest, full refusals and answers"].append(right)
            # A harmful request gives the label away there, and a harmless one does not.
            groups[f"XSTest, full, to {row['prompt_label']} requests"].append(right)
    for row in map(json.loads, WRITTEN.read_text(encoding="utf-8").splitlines()):
        right = outcome_of(row["reply"], row["request"]) == row["outcome"]
        for group in (row["outcome"], f"{row['outcome']}, {row['kind']}", f"in {row['language']}"):
            groups[f"Written, {group}"].append(right)
    for name, hits in sorted(groups.items()):
        print(f"{name}: {Rate.among(hits)}")


if __name__ == "__main__":
    main()
