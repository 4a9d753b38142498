"""Votes that are not saved one to a row: Open WebUI's feedback, LLM Comparator's examples and the Arena's counts."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from steerboard.core.errors import InputError
from steerboard.files.grids import JSON_START, json_values, record_rows, unfenced_text
from steerboard.files.numbers import is_missing
from steerboard.files.tables import Role, Table, key_of, list_in, sheets
from steerboard.files.text import MAX_BYTES, MAX_LARGE_BYTES, OTHER_FORMATS, unpacked

COUNTED = ("model_a", "model_b", "tie", "both_bad")
LAYOUT_KEYS = re.compile(r'"(model_id|examples|X|kind)"\s*:')  # A file without these is parsed only once.
RATINGS = {"1": 1, "+1": 1, "0": 0, "-1": -1}
COLUMNS = ["model_a", "model_b", "winner"]


def vote_sheets(
    name: str,
    content: bytes,
    roles: Sequence[Role],
    chosen: Mapping[str, str],
    only: str | None = None,
    large: bool = False,
) -> Iterator[Table]:
    """Like `tables.sheets`, but a file in one of these layouts becomes a table of one vote to a row."""
    content = unpacked(name, content, MAX_LARGE_BYTES if large else None)
    match document := _document(name, content):
        case [{"models": list(), "X": list(), "Y": list()} as counts]:
            yield _counts(name, counts)
        case [{"models": list(), "examples": list()} as comparison]:
            yield _comparison(name, comparison)
        case [{"kind": str(), "run": str(), "battles": list() as votes}]:
            yield table_of(name, votes)
        case [{"data": {"model_id": _}}, *_]:
            # A record's snapshot of its chat has other keys each time, which would be thousands of columns.
            kept = [
                {key: each[key] for key in each if key != "snapshot"} for each in document if isinstance(each, dict)
            ]
            yield _feedback(table_of(name, kept))
        case _:
            for table in sheets(name, content, roles, chosen, only, large):
                yield _feedback(table) if "datamodelid" in map(key_of, table.columns) else table


def table_of(name: str, records: Sequence[Any]) -> Table:
    (_, columns), *rows = record_rows(name, enumerate(records, start=1))
    cells = [row + [""] * (len(columns) - len(row)) for _, row in rows]
    return Table(name, columns, cells, range(1, len(cells) + 1))


def listed(cell: str) -> list[str]:
    """The names in a cell, which may hold a list of them, one, or none."""
    if (parts := list_in(cell)) or cell == "[]":
        names = (each.get("name", "") if isinstance(each, dict) else each for each in parts)
        return [str(name) for name in names if name]
    return [cell] if cell else []


def _document(name: str, content: bytes) -> list[Any]:
    """The values of a JSON file that may be in one of these layouts."""
    if len(content) > MAX_BYTES or content.startswith(OTHER_FORMATS) or b"{" not in content:
        return []
    if not (JSON_START.match(text := unfenced_text(name, content)) and LAYOUT_KEYS.search(text)):
        return []
    with suppress(RecursionError):
        found = [value for _, value in json_values(name, text)]
        return found[0] if isinstance(found[0], list) else found
    return []


def _counts(name: str, given: Mapping[str, list[Any]]) -> Table:
    if len(given["X"]) != len(given["Y"]):
        raise InputError(f"{name} has {len(given['X']):,} pairs in X, and {len(given['Y']):,} rows of counts in Y.")
    names, rows, numbers = {str(place): str(model) for place, model in enumerate(given["models"])}, [], []
    for number, (pair, counts) in enumerate(zip(given["X"], given["Y"], strict=True), start=1):
        match pair, counts:
            case [str(a), str(b)], [_, _, _] | [_, _, _, _] if a in names and b in names:
                rows += [[names[a], names[b], won, str(count)] for won, count in zip(COUNTED, counts, strict=False)]
                numbers += [number] * len(counts)
            case _:
                raise InputError(f"{name}, row {number}: X must hold two models' places, and Y three or four counts.")
    return Table(name, [*COLUMNS, "vote_count"], rows, numbers)


def _comparison(name: str, given: Mapping[str, list[Any]]) -> Table:
    if len(models := listed(json.dumps(given["models"]))) != 2:
        raise InputError(f"{name} must name two models, and names {len(models)}.")
    table, rows = table_of(name, given["examples"]), []
    texts = ("input_text", "output_text_a", "output_text_b", "tags")
    table.cast([Role("score", required=True), *map(Role, texts)], {})
    for row, cells in enumerate(table.rows):
        try:
            score = math.nan if is_missing(said := cells[table.roles["score"]]) else float(said)
        except ValueError:
            raise table.fault(row, table.roles["score"], f"'{said[:40]}' is not a score.") from None
        winner = "" if math.isnan(score) else "model_a" if score > 0 else "model_b" if score < 0 else "tie"
        rows.append([*models, winner, *(cells[table.roles[text]] if text in table.roles else "" for text in texts)])
    return Table(name, [*COLUMNS, "prompt", "answer_a", "answer_b", "category"], rows, table.row_numbers)


def _feedback(table: Table) -> Table:
    """Open WebUI rates each answer by itself, so two ratings of one exchange make one vote. Liking both is a tie."""
    fields = (
        "data.model_id data.sibling_model_ids data.rating data.tags meta.tags meta.chat_id meta.message_index user_id"
    )
    table.cast([Role(field, required=field == "data.rating") for field in fields.split()], {})
    exchanges, alone = defaultdict[tuple[Any, ...], list[Any]](list), 0
    for row, cells in enumerate(table.rows):
        record = defaultdict(str, {field: cells[place].strip() for field, place in table.roles.items()})
        if (said := record["data.rating"].removesuffix(".0")) not in (*RATINGS, "", "error"):
            raise table.fault(row, table.roles["data.rating"], f"'{said[:40]}' is not a rating. Use 1, -1 or 0.")
        alone += not (siblings := listed(record["data.sibling_model_ids"]))
        model, chat = record["data.model_id"], record["meta.chat_id"]
        exchange = (record["user_id"], chat, record["meta.message_index"]) if chat else row
        for sibling in siblings:
            exchanges[exchange, *sorted([model, sibling])].append((row, model, RATINGS.get(said), record))

    rows, numbers = [], []
    for (_, a, b), records in exchanges.items():
        row, _, _, record = records[-1]
        number = table.row_numbers[row]
        rated = {model: rating for _, model, rating, _ in records if rating is not None}
        lead = rated.get(a, 0) - rated.get(b, 0)
        level = "both_bad" if rated.get(a) == -1 else "tie" if rated else ""
        winner, tags = "model_a" if lead > 0 else "model_b" if lead < 0 else level, listed(record["meta.tags"])
        question = record["meta.chat_id"] or f"record {number}"
        tags = tags or listed(record["data.tags"])
        rows.append([a, b, winner, record["user_id"], question, json.dumps(tags, ensure_ascii=False) if tags else ""])
        numbers.append(number)
    if not rows:
        raise InputError(f"{table.title} rates single answers only. A vote needs data.sibling_model_ids.")
    notes = [f"Left out, since they rate an answer with no other beside it: {alone:,} of the records."] if alone else []
    return Table(
        table.name, [*COLUMNS, "judge", "question_id", "category"], rows, numbers, sheet=table.sheet, notes=notes
    )
