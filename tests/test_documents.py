"""An analyst's files as documents."""

import json
import re
import textwrap

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from steerboard import InputError
from steerboard.detect.intake import Source, gather
from steerboard.files import archives, grids, pdf
from steerboard.files.documents import read_document
from steerboard.methods.pald.sentences import split_sentences
from steerboard.service.examples import ESSAY
from tests.support.documents import gptzero, pangram, pdf_file, saved, word_file, zip_file
from tests.test_files import workbook

CASUAL, FORMAL = ESSAY.split("\n\n")
TITLED = f"Buses\n\n{ESSAY}"


def plain(text):
    return [sentence.plain for sentence in split_sentences(text)]


def documents(files):
    return gather(Source(name, lambda content=content: content) for name, content in files.items())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TITLED.replace("\n", "\r\n").encode("utf-16")),
        ("a.txt", "\n\n".join(textwrap.fill(part, 31) for part in TITLED.split("\n\n")).encode()),
        (
            "a.md",
            f"# Buses\n{ESSAY}".replace("public", "**public**").replace("bus ", "[bus](https://a.test) ").encode(),
        ),
        ("a.docx", word_file(TITLED)),
        ("no suffix", word_file(TITLED)),
        ("a.PDF", pdf_file(TITLED)),
        ("no copying.pdf", pdf_file(TITLED, password="")),
        ("pages.pdf", pdf_file(TITLED[: TITLED.index(" options")], TITLED[TITLED.index("options") :])),
    ],
    ids=range(8),
)
def test_each_format_reads_like_the_pasted_text(name, content):
    text, warnings = read_document(name, content)
    assert (plain(text), warnings) == (plain(TITLED), [])


def test_word_gives_what_a_reader_would_see():
    document = docx.Document()
    paragraph = document.add_paragraph("Kept, ")
    paragraph.add_run("hidden ").font.hidden = True
    for change in (
        "<w:del {}><w:r><w:delText>cut</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>added.</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
    document.add_table(1, 2).cell(0, 1).text = "In a cell."
    document.add_paragraph("Last.")
    assert read_document("a.docx", saved(document))[0] == "Kept, added.\n\nIn a cell.\n\nLast."


def test_a_pdfs_own_spellings_mend_its_broken_words():
    text, _ = read_document("a.pdf", pdf_file("An example of a well-known exam-\nple, as it is well-\nknown to all."))
    assert text == "An example of a well-known example, as it is well-known to all."


def test_scanned_pages_among_others_carry_a_warning():
    assert "1 of its 3 pages are pictures" in read_document("a.pdf", pdf_file(CASUAL, None, FORMAL))[1][0]


def test_bad_files_say_why_and_stop_no_others(monkeypatch):
    monkeypatch.setattr(pdf, "MOST_PAGES", 2)
    locked = bytearray(zip_file({"inner.txt": ESSAY}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    bad = {
        "scan.pdf": (pdf_file(None, None), "may be a scan"),
        "locked.pdf": (pdf_file(ESSAY, password="secret"), "is encrypted"),
        "cut.pdf": (pdf_file(ESSAY)[:300], "cannot be read as a PDF"),
        "long.pdf": (pdf_file("a", "b", "c"), "3 pages, and the limit is 2"),
        "renamed.pdf": (ESSAY.encode(), "is damaged"),
        "cut.docx": (word_file(ESSAY)[:900], "cannot be read as a .docx"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(500), "password-protected"),
        "other.odt": (zip_file({"mimetype": "text"}), "not plain text, Markdown, DOCX or PDF"),
        "photo.png": (b"\x89PNG\0\0", "not plain text, Markdown, DOCX or PDF"),
        "cut.zip": (zip_file({"a.txt": ESSAY})[:50], "cannot be read as a zip"),
        "locked.zip": (bytes(locked), "is encrypted"),
        "nested.zip": (zip_file({"inner.zip": zip_file({"a.txt": ESSAY})}), "zip inside a zip"),
        "marks.csv": (b"name,mark\nAl,3\n", "needs a header row with 'text'"),
        "other.json": (b'{"fraction_ai": 7}', "not as GPTZero or Pangram writes it"),
        "part.json": (b'{"fraction_ai": 1, "windows": [{}]}', "lacks 'label'"),
        "comma.json": (b'{"fraction_ai": 1\n,,}', "line 2, column 2"),
    }
    *failed, good = documents({name: content for name, (content, _) in bad.items()} | {"good.txt": ESSAY.encode()})
    assert [
        reason for (_, reason), found in zip(bad.values(), failed, strict=True) if reason not in found.unreadable
    ] == []
    assert (good.text, good.unreadable) == (ESSAY, None)


def test_a_table_that_is_the_only_file_is_refused_outright():
    with pytest.raises(InputError, match="needs a header row with 'text'"):
        documents({"marks.csv": b"name,mark\nAl,3\n"})


def test_a_zip_gives_its_documents_and_tables_without_the_litter():
    files = {"9b/Zoë.docx": word_file("One."), "__MACOSX/9b/._Zoë.docx": "x", "9b/.DS_Store": "x", "9b/~$oë.docx": "x"}
    files |= {"../up.txt": "Two.", "more.xlsx": workbook(Sheet=[["ID", "Essay"], ["007", "Three."]])}
    found = documents({"class.zip": zip_file(files)})
    assert [(each.id, each.text) for each in found] == [
        ("9b/Zoë.docx", "One."),
        ("../up.txt", "Two."),
        ("007", "Three."),
    ]


def test_a_zip_past_a_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(archives, "MOST_FILES", 2)
    monkeypatch.setattr(grids, "MOST_INFLATED", 10**6)
    with pytest.raises(InputError, match="holds 3 files"):
        documents({"a.zip": zip_file(dict.fromkeys("abc", "x"))})
    with pytest.raises(InputError, match="unpacks to more than 1 MB"):
        documents({"a.zip": zip_file({"a.txt": "x" * 2 * 10**6})})


@pytest.mark.parametrize(
    ("labels", "known", "warned"),
    [
        (["Human", "AI-generated", "", "robot"], ["human", "llm", None, None], 1),
        (["0", "1", "", "1"], ["human", "llm", None, "llm"], 0),
        (["0", "1", "2", "3"], [None] * 4, 0),
    ],
)
def test_labels_name_authors_and_marks_do_not(labels, known, warned):
    found = documents({"a.csv": ("text,label\n" + "".join(f"Words.,{label}\n" for label in labels)).encode()})
    assert ([each.known for each in found], sum(len(each.warnings) for each in found)) == (known, warned)


def test_other_detectors_results_join_the_document_with_their_text():
    text = "😀 " + ESSAY.replace("'", "’")
    files = {"z.json": gptzero(CASUAL, FORMAL), "p.json": json.dumps(pangram(CASUAL, FORMAL)).encode("utf-16")}
    [found] = documents({**files, "essay.txt": text.encode()})
    zero, other = found.others
    assert (zero.tool, zero.chance, zero.share) == ("GPTZero", 0.75, len(FORMAL) / len(CASUAL + FORMAL))
    assert (other.tool, other.chance, other.share, other.assisted) == ("Pangram", None, 0.6, 0.1)
    assert [text[start:end] for each in found.others for start, end in each.spans] == [FORMAL.rstrip(".")] * 2


def test_bulk_results_go_by_name_or_stand_alone():
    items = [
        {"id": "a", "result": {"fraction_ai": 0.2}},
        {"id": "b", "result": pangram("An earlier", "draft.")},
        {"id": "c", "result": pangram(CASUAL, FORMAL)},
        {"id": "d", "result": {"fraction_ai": 0.9}},
    ]
    for content in (json.dumps({"items": items}), "\n".join(map(json.dumps, items))):
        a, b, c, d = documents({"texts.csv": b"id,text\na,One.\nb,Two.\n", "bulk.jsonl": content.encode()})
        assert [each.others[0].share for each in (a, b, c, d)] == [0.2, 0.6, 0.6, 0.9]
        assert (a.warnings, "different text" in b.warnings[0]) == ([], True)
        assert (c.text, "holds no text" in d.unreadable) == (f"{CASUAL} {FORMAL}", True)


def test_results_whose_values_became_text_or_decimals_read_the_same():
    clean = {"z.json": gptzero(CASUAL, FORMAL), "p.json": json.dumps(pangram(CASUAL, FORMAL)).encode()}
    quoted = {name: re.sub(rb": (false|true|[\d.]+)", rb': "\1"', content) for name, content in clean.items()}
    decimal = {name: re.sub(rb'(_index": \d+)', rb"\1.0", content) for name, content in clean.items()}
    assert quoted != clean != decimal
    assert documents(quoted) == documents(decimal) == documents(clean)
