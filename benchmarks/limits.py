"""Each stated limit, at it and just past it, under a cap on memory: `python -m benchmarks.limits [WORD]`. Linux only.

It covers reading, checking and planning, and a leaderboard's whole work. No model runs.
"""

import gzip
import io
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from zipfile import ZIP_DEFLATED

from steerboard import InputError, runs
from steerboard.files.documents import read_document
from steerboard.files.tables import open_table
from steerboard.files.writing import zip_of
from steerboard.kinds.contract import Setup
from steerboard.kinds.detect.intake import Source, gather
from steerboard.kinds.registry import kind_named
from steerboard.serving.models import SMALL

CAP = 4 * 10**9
Work = Callable[[], object]


def planned(kind: str, **fields: Any) -> Work:
    return lambda: kind_named(kind).plan(runs.checked(kind, fields), Setup("", listed_only=True))


def table(name: str, content: bytes) -> Work:
    return partial(open_table, name, content, ())


def grid(rows: int, columns: int) -> bytes:
    return b",".join(b"c%d" % n for n in range(columns)) + b"\n" + (b",".join([b"ab"] * columns) + b"\n") * (rows - 1)


def ranked(votes: int, models: int, **options: Any) -> Work:
    texts = (b",answer_a,answer_b", b",A short one,A **longer** one") if options else (b"", b"")
    winners = (b"model_a", b"model_b", b"model_a", b"tie")
    rows = (
        b"m%d,m%d,%s%s\n" % (n % models, (n + 1 + n // models % (models - 1)) % models, winners[n // 7 % 4], texts[1])
        for n in range(votes)
    )
    files = [{"name": "votes.csv", "content": b"model_a,model_b,winner%s\n" % texts[0] + b"".join(rows)}]
    return partial(runs.start, "rank", {"files": files, **options})


def pdf(pages: int) -> Work:
    from fpdf import FPDF

    (paper := FPDF()).set_font("helvetica")
    for page in range(pages):
        paper.add_page()
        paper.cell(text=f"The bus was late again, for the {'very ' * (page % 9)}last time.")
    return partial(read_document, "essay.pdf", bytes(paper.output()))


def zipped(files: int, size: int) -> Work:
    content = zip_of({f"{n}.txt": b"The bus was late.   " * (size // 20) for n in range(files)}, ZIP_DEFLATED)
    return partial(gather, [Source("essays.zip", lambda: content)])


def workbook(megabytes: int) -> Work:
    import openpyxl

    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in range(100 * megabytes):
        sheet.append([f"{row} " + "a" * 10_000])
    book.save(content := io.BytesIO())
    return table("book.xlsx", content.getvalue())


def questions(count: int) -> list[dict[str, Any]]:
    return [{"id": str(n), "prompt": "Why?", "answers": dict.fromkeys("abcde", "So.")} for n in range(count)]


def prompts(count: int) -> list[str]:
    return [f"Question {n}?" for n in range(count)]


ENTRANTS = [{"model": SMALL.name, "seed": seed} for seed in range(4)]
# Each takes 0 for the limit itself, and 1 for just past it.
LIMITS: dict[str, Callable[[int], Work]] = {
    "prompt": lambda past: planned("steer", prompts=["a" * (200_000 + past)], model=SMALL.name),
    "evaluation": lambda past: planned("evaluate", prompts=prompts(5_000 + past), contestants=ENTRANTS),
    "peer review": lambda past: planned("review", questions=questions(2_000 + past), judges=[SMALL.name]),
    "steering run": lambda past: planned("steer", prompts=prompts(5_000 + past), model=SMALL.name),
    "curve": lambda past: planned(
        "curve",
        prompts=[{"prompt": text, "label": "ordinary"} for text in prompts(4_970 + 31 * past)],
        model=SMALL.name,
    ),
    "detection run": lambda past: planned("detect", documents=[{"id": "a", "text": "a " * 500}] * (10_000 + past)),
    "trials": lambda past: planned("isorropia", seeds=50, sweep={"setting": "people", "values": [*range(4, 8 + past)]}),
    "votes": lambda past: ranked(5_000_000 + past, 50),
    "ranked models": lambda past: ranked(250_000, 500 + past),
    "style control": lambda past: ranked(200_000 + past, 50, style_control=True),
    "PDF": lambda past: pdf(2_000 + past),
    "zip's files": lambda past: zipped(10_000 + past, 200),
    "zip's size": lambda past: zipped(500 + past, 500_000),
    "gzipped file": lambda past: table(
        "rows.csv.gz", gzip.compress(b"text\n" + (b"a" * 99 + b"\n") * (499_999 + past))
    ),
    "JSON lines": lambda past: table("rows.jsonl", b'{"a": "one", "b": [1, 2]}\n' * (1_923_076 + past)),
    "workbook": lambda past: workbook(245 + 6 * past),
    "rows": lambda past: table("rows.csv", grid(2_000_000 + past, 2)),
    "columns": lambda past: table("rows.csv", grid(10, 5_000 + past)),
    "cells": lambda past: table("rows.csv", grid(100_000 + past, 100)),
}


def attempt(name: str, past: int) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    work, began = LIMITS[name](past), time.perf_counter()
    try:
        work()
        end = "taken"
    except InputError as error:
        end = f"refused: {error}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"{name:<14} {'past' if past else 'at':<5} {time.perf_counter() - began:5.1f} s {peak:4.1f} GB  {end}",
        flush=True,
    )
    sys.exit((end == "taken") == bool(past))


def main() -> None:
    from benchmarks.machine import scratch_home  # It loads torch, which the attempts must not carry.

    wrong = []
    with scratch_home():
        for name in (name for name in LIMITS if "".join(sys.argv[1:]) in name):
            for past in (0, 1):
                (process := multiprocessing.get_context("spawn").Process(target=attempt, args=(name, past))).start()
                process.join()
                wrong += [name] * bool(process.exitcode)
    sys.exit(f"Not as stated: {', '.join(wrong)}" if wrong else 0)


if __name__ == "__main__":
    main()
