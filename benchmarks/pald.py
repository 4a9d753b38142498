"""The `pald` method's `standard` preset on `glimpse`: `python -m benchmarks.pald [--classifier ID]`."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import pandas as pd

import steerboard
from benchmarks.machine import scratch_home
from steerboard.detect.training.corpora import records
from steerboard.measures.reporting import stated


def write_texts(path: Path) -> Path:
    table = pd.DataFrame(
        {"topic": row["topic"], "text": row["text"], "llm_spans": json.dumps(row["llm_spans"])}
        for row in records("glimpse")
    )
    table.to_csv(path, index=False)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classifier", default="", help="such as openai-community/roberta-base-openai-detector")
    classifier = parser.parse_args().classifier
    with scratch_home(), tempfile.TemporaryDirectory() as folder:
        began, texts = time.perf_counter(), write_texts(Path(folder) / "glimpse.csv")
        result = steerboard.run_method("pald", {"texts": [texts]}, preset="standard", seed=0, classifier=classifier)
        print(f"{time.perf_counter() - began:.0f} s")
        for score in result.trials[0].scores:
            print(f"  {score.name:<40} {stated(score, '.1%')}")
        print(result.verdict, *result.trials[0].notes, *result.trials[0].warnings, sep="\n")
        print(*(f"  {name}: {value:.3f}" for name, value in result.metrics.items()), sep="\n")


if __name__ == "__main__":
    main()
