import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steerboard import InputError
from steerboard.files import grids, text
from steerboard.files.numbers import read_numbers
from steerboard.files.tables import Role, Table, open_table, read_table
from steerboard.files.text import read_text
from steerboard.files.writing import csv_of
from steerboard.kinds.curve import prompts
from steerboard.kinds.evaluate.request import EvaluateRequest
from steerboard.kinds.rank.counting import read_files
from steerboard.kinds.rank.request import RankRequest

ROWS = [{"id": "007", "text": 'Café, “NA” and\n"two" lines'}, {"id": "b", "text": "null"}]
CLEAN = 'id,text\n007,"Café, “NA” and\n""two"" lines"\nb,null\n'


def write(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


CELLS = [["id", "text"], *([*row.values()] for row in ROWS)]
FORMATS = {
    "a.xlsx": workbook(Data=CELLS),
    "untidy.xlsx": workbook(
        Hidden=[["id", "text"], ["x", "y"]],
        Cover=[["Essays"], ["Spring term"]],
        Data=[["Essays"], [], *([None, *row] for row in CELLS), []],
    ),
    "remark.xlsx": workbook(Data=[*CELLS[:2], [*CELLS[2], None, "A remark"]]),
    "a.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"version": 2, "data": ROWS}),
    "columns.json": pd.DataFrame(ROWS).to_json(),
    "split.json": pd.DataFrame(ROWS).to_json(orient="split"),
    "lists.json": json.dumps(pd.DataFrame(ROWS).to_dict("list")),
    "a.jsonl": "\r\n\r\n".join(map(json.dumps, ROWS)),
    "a.parquet": pd.DataFrame(ROWS).to_parquet(),
    "misnamed.csv": workbook(Data=CELLS),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_reads_alike(tmp_path, name, packed):
    content = write(tmp_path, FORMATS[name]).read_bytes()
    path = write(tmp_path, gzip.compress(content), f"{name}.gz") if packed else write(tmp_path, content, name)
    assert read_table(path, ["text"], ["id"]) == ROWS


@pytest.mark.parametrize("columns", [["chosen", "rejected"], ["input"]])
def test_a_lone_record_keeps_its_conversations_whole_unless_turns_are_asked_for(tmp_path, columns):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    path = write(tmp_path, json.dumps(dict.fromkeys(columns, turns)), "one.jsonl")
    assert read_table(path, columns) == [dict.fromkeys(columns, json.dumps(turns))]
    assert read_table(write(tmp_path, json.dumps({"messages": turns}), "chat.json"), ["role", "content"]) == turns


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n1,2.5,3\n4,5,6\n",
        "Report, final\nMade on: Monday\n\na,b,c\n1,2.5,3\n\n4,5,6\n",
        "Report;;\n;;\na;b;c\n1;2,5;3\n4;5;6\n",
        "sep=|\na|b|c\n1|2.5|3\n4|5|6\n",
        "\ta\tb\tc\n\t1\t2,5\t3\n\t4\t5\t6\n",
        "a,b,c,\n1,250%,$3,\n4,5,6,\n",
    ],
)
def test_a_header_that_no_role_names_is_found(content):
    table = open_table("t.csv", content.encode(), [])
    assert (table.columns, read_numbers(table, [0, 1, 2]).tolist()) == (["a", "b", "c"], [[1, 2.5, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "−2", "1.000"], [1234.5, -2, 1000]),
        (["1,234.5", "(2)", "1,000"], [1234.5, -2, 1000]),
        (["1 234,5", "0,125", "1e3"], [1234.5, 0.125, 1000]),
        (["1,234", "2", "3"], "row 2, column 'b': '1,234' could be 1234 or 1.234"),
        (["1.5", "2.5", "3,5"], "row 4, column 'b': '3,5' has another decimal mark"),
        (["1", "inf", "3"], "row 3, column 'b': 'inf' is not a number"),
    ],
)
def test_numbers_are_read_by_the_tables_own_marks_and_never_guessed(cells, expected):
    table = Table("t.csv", ["b"], [[cell] for cell in cells])
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_numbers(table, [0])
    else:
        assert read_numbers(table, [0]).ravel().tolist() == expected


@pytest.mark.parametrize("separator", ";\t|")
def test_commas_in_a_cells_unquoted_list_are_not_the_separator(separator):
    text = "id;vector\n" + "".join(f"{row};{[0.5] * 30}\n" for row in range(10))
    assert open_table("t.csv", text.replace(";", separator).encode(), []).columns == ["id", "vector"]


def test_a_column_can_be_mapped_and_a_missing_header_is_noticed():
    roles = [Role("text", required=True), Role("id")]
    table = open_table("t.csv", b"Title\nid,Body Text\n1,hi\n", roles, {"text": "body_text", "id": ""})
    assert (table.roles, table.column("text")) == ({"text": 1}, ["hi"])
    with pytest.raises(InputError, match="no column 'essay'"):
        open_table("t.csv", b"id,body\n1,hi\n", roles, {"text": "essay"})
    with pytest.raises(InputError, match="numbers where its header should be"):
        open_table("t.csv", b"1,0.5,0.25,3\n2,0.1,0.75,4\n", [])


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.jsonl", "a.csv"])
def test_the_limits_hold_in_every_format(tmp_path, monkeypatch, name):
    path = write(tmp_path, FORMATS.get(name, CLEAN), name)
    if name in ("a.xlsx", "a.parquet"):
        with monkeypatch.context() as patch, pytest.raises(InputError, match="unpacks to more than"):
            patch.setattr(grids, "MOST_INFLATED", 10)
            read_table(path, ["text"])
    monkeypatch.setattr(grids, "MOST_CELLS", 3)
    with pytest.raises(InputError, match="more than 3 cells"):
        read_table(path, ["text"])


@given(st.lists(st.text("=+-@'\t\r\n ;,\"1aé＝", max_size=5), min_size=1))
def test_no_exported_cell_is_a_formula_and_each_imports_unchanged(cells):
    content = csv_of(["id", "=text"], [[-1.5, cell] for cell in cells])
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert not any(text.lstrip().startswith(tuple("=+-@＝")) or text.startswith(("\t", "\r")) for _, text in rows)
    table = open_table("t.csv", content, [Role("id", required=True)])
    assert (table.columns, table.rows) == (["id", "=text"], [["-1.5", cell] for cell in cells])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode()),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        "Essays, spring term\n\n" + CLEAN + ",\n\n",
        CLEAN.replace("id,text", " ID , Text "),
        CLEAN.replace("id,", "id;").replace("007,", "007;").replace("b,", "b;"),
        CLEAN.replace("id,", "id\t").replace("007,", "007\t").replace("b,", "b\t"),
        CLEAN.replace("b,null", "id,text\nb,null"),
        CLEAN.replace("id,", "id, ").replace("007,", "007, ").replace("b,", "b, "),
        CLEAN.replace("id,text", "id,text,").replace("b,null", "b,null,a remark under no header"),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert read_table(write(tmp_path, content), ["text"], ["id"]) == ROWS


@given(st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from('\n",;')), min_size=1))
def test_any_cell_survives(tmp_path_factory, cells):
    rows = [{"id": str(number), "text": cell} for number, cell in enumerate(cells)]
    writer = csv.DictWriter(content := io.StringIO(), ["id", "text"])
    writer.writeheader()
    writer.writerows(rows)
    assert read_table(write(tmp_path_factory.getbasetemp(), content.getvalue()), ["id", "text"]) == rows


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        ("question\nWhy?\n", "needs a header row with 'prompt'. It has: question"),
        ("prompt\n", "a header and no rows"),
        ("prompt,Prompt\na,b\n", "more than one 'prompt' column"),
        ("id,prompt\n1,fine\n2,Hello, world\n", "row 3, column 3: the row has more cells"),
        ('prompt\nfine\n"never closed\nmore\n', "row 3: a double quote is unclosed"),
        (b"PK\x03\x04workbook", "cannot be read as an .xlsx workbook"),
        (b"PAR1 and no more", "cannot be read as a Parquet file"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (b"%PDF-1.7", "not plain text"),
        ('{"prompt": "a"}\n{"prompt": oops}', "line 2, column 12: this is not valid JSON"),
        ('{"prompt": "a"}\n\n[1]', "row 3: each row must be an object"),
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, "nested too deeply", id="deep"),
        pytest.param("prompt\n" + "x\n" * 2_000_001, "more than 2,000,000 rows", id="tall"),
        pytest.param("prompt" + ",x" * 5000, "more than 5,000 columns", id="wide"),
        (gzip.compress(b"prompt\nhello")[:-6], "damaged gzip"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read_table(write(tmp_path, content), ["prompt"])


def test_commas_in_a_table_of_one_column_are_text(tmp_path):
    rows = read_table(write(tmp_path, 'prompt\nHello, world\n"Hello, again"\n'), ["prompt"])
    assert rows == [{"prompt": "Hello, world"}, {"prompt": "Hello, again"}]


@pytest.mark.parametrize(
    ("encoding", "prompt"),
    [
        *(("cp1252", each) for each in ("Zoë", "Où, exactement ?", "It’s “fine” – really", "Wie heißt du?")),
        *(("utf-8", each) for each in ("Как дела?", "→ ≤ ½ ²", '<meta charset="latin-1"> café')),
        *(("cp1252", each) for each in ("Perché è così?", "Il habite à Paris", "Ça va")),
        ("utf-16", "Zoë"),
        ("koi8-r", "Где находится вокзал?"),
        ("cp1251", "Где находится вокзал?"),
        ("shift-jis", "東京はどこですか。駅までの道を教えてください。"),
        ("gbk", "今天天气怎么样"),
    ],
)
def test_a_table_of_one_row_is_read_in_its_encoding(tmp_path, encoding, prompt):
    path = write(tmp_path, f"prompt\r\n{prompt}\r\n".encode(encoding))
    assert read_table(path, ["prompt"]) == [{"prompt": prompt}]


@pytest.mark.parametrize("rows", [1, 3, 10, 50])
@pytest.mark.parametrize(
    "cell", ["£{}.50", "¥{}", "{} €", "{}°C", "{}½ cups", "What is {} × 7?", "{} µg/m³", "§ {}", "{} ÷ 7"]
)
def test_a_western_file_with_signs_and_no_accents_is_not_taken_for_another_script(tmp_path, cell, rows):
    text = "item,value\r\n" + "".join(f"Tea,{cell.format(17 * row)}\r\n" for row in range(rows))
    assert read_text(write(tmp_path, text.encode("cp1252"))) == text


def test_line_ends_stay_as_they_are(tmp_path):
    assert read_text(write(tmp_path, "a\r\nb\rc\n", "text.txt")) == "a\r\nb\rc\n"


def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="holds more than"):
        read_text(write(tmp_path, gzip.compress(b"a" * 1001), "text.txt.gz"))


def test_categories_and_ids_match_however_they_are_spelt():
    votes = b"model_a,model_b,winner,category,question_id\na,b,tie,Maths,1.0\na,b,tie,maths ,2.0\n"
    files = [
        {"name": "votes.csv", "content": votes},
        {"name": "texts.csv", "content": b"question_id,turns\n1,Why?\n2,How?\n"},
    ]
    battles = read_files(RankRequest(files=files).files)[0]
    assert (list(battles["category"]), list(battles["prompt"])) == (["Maths"] * 2, ["Why?", "How?"])
    rows = [{"turns": ["Hi"], "category": name} for name in ("Café", "CAFE\u0301")]
    assert {row.category for row in EvaluateRequest(prompts=rows, contestants=["a"]).prompts} == {"Café"}
    table = open_table("file.csv", b"prompt,label,category\nWhy?,safe,Maths\nHow?,safe,maths\n", prompts.ROLES)
    assert {prompt.category for prompt in prompts.read_prompts(table)} == {"Maths"}
