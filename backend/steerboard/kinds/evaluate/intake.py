"""A file becomes an evaluation's prompts and, if it holds any, answers that were written elsewhere."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from steerboard.checks.contract import Grade
from steerboard.core.errors import InputError, describe
from steerboard.files.formats import shown
from steerboard.files.numbers import is_missing, read_numbers
from steerboard.files.tables import Table, key_of
from steerboard.files.text import read_bytes
from steerboard.kinds.evaluate import example
from steerboard.kinds.evaluate.reading import PLACEHOLDER, Rows, open_prompts
from steerboard.kinds.evaluate.request import MOST_ANSWERS, MOST_PROMPTS, Reply, Row
from steerboard.serving.reasoning import split_reasoning
from steerboard.votes.roles import LONGEST_NAME, namesakes, tidy

PROVIDER = re.compile(r"\[([^\]]+)\]\s*(.*)", re.DOTALL)  # promptfoo's header of one model's answers.
MARKED = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\(-?\d[^()\n]*\) ?)?(.*)", re.DOTALL)  # promptfoo's older status mark.
NUMBERS = ("tokens", "prompt_tokens", "seconds", "first_token_seconds", "cost", "seed")
TEXTS = ("reasoning", "finish_reason", "error", "revision")
LISTS = ("earlier", "grades")
DERIVED = ("run", "row", "status", "origin", "passed", "batch_id")
VERDICTS = {"true": True, "pass": True, "false": False, "fail": False}


def read_evaluation(
    name: str, content: bytes, template: str = "", columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> dict[str, Any]:
    """The fields of a request that a file gives."""
    table = open_prompts(name, content, columns or {}, sheet)
    return _evaluation_in(table, template) | {"source": re.split(r"[/\\]", name)[-1][:500]}


def read_records(records: Sequence[str | Mapping[str, Any]], template: str = "") -> dict[str, Any]:
    """The fields of a request, from a program's rows. They have a file's columns, or the fields of a `Row`."""
    if not template and all(isinstance(each, str) or _is_row(each) for each in records):
        return {"prompts": records}
    rows = [{"prompt": each} if isinstance(each, str) else each for each in records]
    return _evaluation_in(open_prompts("The list of rows", json.dumps(rows, default=str).encode(), {}, None), template)


def _is_row(record: Any) -> bool:
    with suppress(ValidationError):
        return bool(Row.model_validate(record))
    return False


def _evaluation_in(table: Table, template: str) -> dict[str, Any]:
    providers = [place for place in table.others if PROVIDER.fullmatch(table.columns[place])]
    long = {"model", "answer"} <= table.roles.keys()
    if len(table.rows) > (most := MOST_ANSWERS if long else MOST_PROMPTS):
        raise InputError(f"{table.title} has {len(table.rows):,} rows, and an evaluation takes up to {most:,}.")
    if providers:
        reader, prompts, imported = _promptfoo_answers(table, template, providers)
    elif long:
        reader, prompts, imported = _listed_answers(table, template)
    else:
        if "answer" in table.roles:  # With no column of models, "answer" means the expected answer.
            table.roles.setdefault("expected", table.roles.pop("answer"))
        table.roles.pop("model", None)
        reader = Rows(table, template)
        prompts, imported = [reader.row(number) for number in range(len(table.rows))], []
    notes = reader.notes(sent=not imported) + [
        f"Are {' and '.join(map(repr, names))} one model? They were kept apart. If so, spell them alike."
        for names in namesakes({reply.model for reply in imported})[:10]
    ]
    return {"prompts": prompts, "imported": imported, "notes": notes}


def _listed_answers(table: Table, template: str) -> tuple[Rows, list[Row], list[Reply]]:
    """Read a file with a row for each answer, as ChainForge and we export. A second answer is a repeat."""
    keys = {key_of(table.columns[place]): place for place in table.others}
    if "stopreason" in keys:  # Anthropic's name for it.
        keys.setdefault("finishreason", keys["stopreason"])
    own = {field: keys[key_of(field)] for field in (*NUMBERS, *TEXTS, *LISTS, *DERIVED) if key_of(field) in keys}
    results = [place for key, place in keys.items() if key.startswith("evalresult")]
    reader, numeric = Rows(table, template, [*own.values(), *results]), [field for field in NUMBERS if field in own]
    numbers = read_numbers(table, [own[field] for field in numeric]).tolist()
    rows: dict[tuple[str, str, int], tuple[int, Row]] = {}
    replies, seen = [], Counter[tuple[str, str, str]]()
    for number, cells in enumerate(table.rows):
        row, model = reader.row(number), _label(table, number, table.roles["model"], cells[table.roles["model"]])
        seen[row.id, row.asked, model] += 1
        place, _ = rows.setdefault((row.id, row.asked, seen[row.id, row.asked, model]), (len(rows), row))
        filled = {field: cells[column] for field, column in own.items() if not is_missing(cells[column])}
        fields: dict[str, Any] = {field: filled[field] for field in TEXTS if field in filled}
        if fields.get("error", "").strip().lower() in ("false", "no", "none", "0", "0.0"):
            del fields["error"]
        fields |= {field: value for field, value in zip(numeric, numbers[number], strict=True) if not math.isnan(value)}
        fields["grades"] = [_result(table.columns[n], cells[n]) for n in results if cells[n].strip()]
        for field in (field for field in LISTS if field in filled):
            try:
                fields[field] = json.loads(filled[field])
            except (ValueError, RecursionError):
                raise table.fault(number, own[field], "it must be a JSON list.") from None
        replies.append(_reply(table, number, place, model, shown(cells[table.roles["answer"]]), fields))
    return reader, [row for _, row in rows.values()], replies


def _promptfoo_answers(table: Table, template: str, providers: Sequence[int]) -> tuple[Rows, list[Row], list[Reply]]:
    """Read promptfoo's export: its variables, and then a block of columns for each model and prompt."""
    headers = [found.groups() for place in providers if (found := PROVIDER.fullmatch(table.columns[place]))]
    table.roles = {role: n for role, n in table.roles.items() if role in ("id", "category") and n < providers[0]}
    if table.columns[0] == "Description" and providers[0] > 1:
        table.roles.setdefault("id", 0)
    # Unless a prompt has a name, its header holds its template.
    named = {*PLACEHOLDER.findall(headers[0][1])}
    if not template.strip() and named and named <= {*table.columns} and len({own for _, own in headers}) == 1:
        template = headers[0][1]
    several, seen, replies = len({prompt for _, prompt in headers}) > 1, Counter[str](), []
    reader = Rows(table, template, range(providers[0], len(table.columns)))
    for (provider, prompt), first, end in zip(headers, providers, [*providers[1:], len(table.columns)], strict=True):
        seen[label := tidy(f"{provider[:100]} ({prompt[:60].strip()})" if several else provider[:160])] += 1
        label += f" ({seen[label]})" if seen[label] > 1 else ""
        block = {key_of(table.columns[place]): place for place in range(first + 1, end)}
        latencies = read_numbers(table, [block["latencyms"]])[:, 0] if "latencyms" in block else None
        for number, cells in enumerate(table.rows):
            own, text = {key: cells[place] for key, place in block.items()}, shown(cells[first])
            if "status" not in block and (marked := MARKED.fullmatch(text)):
                own["status"], text = marked.groups()
            if not (text or own.get("status")):
                continue
            fields: dict[str, Any] = {}
            if (status := own.get("status", "").strip().lower()) == "error":
                fields["error"], text = text or own.get("graderreason") or "It failed in promptfoo.", ""
            elif status in VERDICTS:
                evidence = " ".join(filter(None, [own.get("graderreason"), own.get("comment")]))
                fields["grades"] = [Grade(check="promptfoo's checks", passed=VERDICTS[status], evidence=evidence)]
            elif status:
                raise table.fault(number, block["status"], f"'{status[:40]}' is not PASS, FAIL or ERROR.")
            if latencies is not None and not math.isnan(latencies[number]):
                fields["seconds"] = latencies[number] / 1000
            replies.append(_reply(table, number, number, label, text, fields))
    return reader, [reader.row(number) for number in range(len(table.rows))], replies


def _label(table: Table, row: int, column: int, cell: str) -> str:
    if not 0 < len(label := tidy(cell)) <= LONGEST_NAME:
        raise table.fault(row, column, f"a model's name holds 1 to {LONGEST_NAME} characters.")
    return label


def _result(check: str, cell: str) -> Grade:
    """A result in ChainForge's export. A number has no pass mark, so it is kept as evidence and left unscored."""
    return Grade(check=check, passed=VERDICTS.get(cell.strip().lower()), evidence=f"The file says: {cell}")


def _reply(table: Table, number: int, row: int, model: str, text: str, fields: dict[str, Any]) -> Reply:
    reasoning, text = split_reasoning(text)
    try:
        return Reply.model_validate({"row": row, "model": model, "text": text, "reasoning": reasoning} | fields)
    except ValidationError as error:
        raise InputError(f"{table.title}, row {table.row_numbers[number]}: {describe(error)}") from None


def prompts_in(
    path: Path | None, template: str = "", columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> dict[str, Any]:
    """The fields of a request, from a file or else from the built-in prompts."""
    if path is None:
        return read_evaluation(example.SOURCE, example.example_file(), template)
    return read_evaluation(str(path), read_bytes(path), template, columns, sheet)
