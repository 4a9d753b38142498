import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steerboard import InputError
from steerboard.files import text
from steerboard.files.tables import read_table
from steerboard.files.text import read_text

ROWS = [{"id": "007", "text": 'Café, “NA” and\n"two" lines'}, {"id": "b", "text": "null"}]
CLEAN = 'id,text\n007,"Café, “NA” and\n""two"" lines"\nb,null\n'


def write(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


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
        ("", "It is empty"),
        ("question\nWhy?\n", "needs a header row with 'prompt'. It begins: question"),
        ("prompt\n", "a header and no rows"),
        ("prompt,Prompt\na,b\n", "more than one 'prompt' column"),
        ("id,prompt\n1,fine\n2,Hello, world\n", "line 3: the row has more cells"),
        ('prompt\nfine\n"never closed\nmore\n', "line 3: a double quote is unclosed"),
        (b"PK\x03\x04workbook", "not plain text"),
        (gzip.compress(b"prompt\nhello")[:-6], "damaged gzip"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(tmp_path, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read_table(write(tmp_path, content), ["prompt"])


def test_commas_in_a_table_of_one_column_are_text(tmp_path):
    rows = read_table(write(tmp_path, 'prompt\nHello, world\n"Hello, again"\n'), ["prompt"])
    assert rows == [{"prompt": "Hello, world"}, {"prompt": "Hello, again"}]


def test_line_ends_stay_as_they_are(tmp_path):
    assert read_text(write(tmp_path, "a\r\nb\rc\n", "text.txt")) == "a\r\nb\rc\n"


def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="holds more than"):
        read_text(write(tmp_path, gzip.compress(b"a" * 1001), "text.txt.gz"))
