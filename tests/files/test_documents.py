"""An analyst's files as documents."""

import json
import re
import textwrap
from functools import partial

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from steerboard import InputError
from steerboard.detect.sentences import split_sentences
from steerboard.files import archives, grids
from steerboard.files.documents import limits, pdf, read_document
from steerboard.kinds.detect.intake import Source, gather
from tests.files.test_files import workbook
from tests.support.documents import (
    drawn_pdf,
    gptzero,
    odt_file,
    pangram,
    pdf_file,
    saved,
    with_body,
    word_file,
    zip_file,
)

CASUAL = (
    "My bus was late again today, so I walked. It wasn't too bad until the rain came on, and by then I was nearly at "
    "the shop anyway. Gran says they used to run every ten minutes."
)
FORMAL = (
    "Reliable public transport plays a vital role in the life of a town. By offering affordable options to every "
    "resident, it widens access to work and strengthens the local economy."
)
ESSAY = f"{CASUAL}\n\n{FORMAL}"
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
        ("saved from Word.txt", f"Buses\r\n{CASUAL} {FORMAL}\r\n".encode()),
        ("saved on a Mac.txt", f"Buses\r{CASUAL} {FORMAL}\r".encode()),
        ("no tags.html", TITLED.encode()),
        ("web page.doc", f"<html><h1>Buses</h1><p>{CASUAL}<p>{FORMAL}".encode()),
        ("rich text.doc", rf"{{\rtf1 Buses\par {CASUAL}\par {FORMAL}}}".encode()),
        ("renamed.pdf", odt_file("".join(f"<text:p>{part}</text:p>" for part in TITLED.split("\n\n")))),
        ("no suffix", word_file(TITLED)),
        ("a.PDF", pdf_file(TITLED)),
        ("no copying.pdf", pdf_file(TITLED, password="")),
        ("pages.pdf", pdf_file(TITLED[: TITLED.index(" options")], TITLED[TITLED.index("options") :])),
    ],
    ids=range(14),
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


QUOTED = "I have driven this route for eleven years and I know every face on it. When one is missing, I wait."
REPORT = f"""Night buses

Fares & timetables in Besançon matter less than you think. The depot is 900 m2 in size. One driver said:

> {QUOTED}

- Run a smaller bus

- Print larger type

```
def count(rows):
    return len(rows)
```

Route

North

{CASUAL}"""


def markdown_report():
    return f"""---
author: Al
---
Night buses
===========

Fares &amp; *timetables* in Besançon matter [less](../notes.md "Notes") than you `think`.[^1] The depot is 900 m<sup>2</sup> in size. One driver said:

> {QUOTED}

1. Run a __smaller__ bus ![A bus](bus.png)
   * Print larger type<!-- unseen -->

~~~python
def count(rows):
    return len(rows)
~~~

| Route |
|-------|
| North |

{CASUAL}

[^1]: Unseen.
""".encode()  # noqa: E501


def html_report():
    return f"""<!doctype html><title>Unseen</title>
<style>.a, #b > i {{ display: none }} .c {{ vertical-align: super }} @media print {{ p {{ display: none }} }}</style>
<nav>Unseen</nav><header><a href="/">Unseen</a><h1>Night buses</h1></header><script>"<p>Unseen"</script>
<p id=b>Fares &amp; <em>time</em>tables in Besan&ccedil;on
  matter <a href="notes.html">less</a> <i>unseen</i>than you think.<span class=c>12</span> The depot is
  900 m<sup>2</sup> in size.<span class=a>Unseen.</span><b style="font-size:0">Unseen.</b> One <del>unseen </del>driver
  said:<p hidden>Unseen<p style="visibility: hidden">Unseen</p>
<blockquote><p>{QUOTED}</p></blockquote><ol><li>Run a smaller bus<ul><li><p>Print larger type</ul></ol>
<pre><code><span>def</span> count(rows):
    return len(rows)</code></pre>
<table><tr><th>Route<td>North</table><footer>Unseen</footer></body></html>{CASUAL}""".encode()


def word_report():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Unseen"
    document.styles.add_style("Answer", 2).font.hidden = True
    document.add_heading("Night buses", 0)
    paragraph = document.add_paragraph("Fares & timetables in Besançon matter less than you think.")
    paragraph.add_run("12").font.superscript = True
    paragraph.add_run("Unseen.", style="Answer")
    paragraph.add_run(" The depot is 900 m")
    paragraph.add_run("2").font.superscript = True
    document.add_comment(paragraph.add_run(" in size. One driver said:"), text="Unseen")
    document.add_paragraph(QUOTED, style="Quote")
    document.add_paragraph("Run a smaller bus", style="List Number")
    document.add_paragraph("Print larger type", style="List Bullet 2")
    for line in ("def count(rows):", "    return len(rows)"):
        document.add_paragraph().add_run(line).font.name = "Consolas"
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Route", "North"), strict=True):
        cell.text = text
    document.add_paragraph(CASUAL)
    return saved(document)


def odt_report():
    styles = """<style:style style:name="T1"><style:text-properties text:display="none"/></style:style>
    <style:style style:name="T2"><style:text-properties style:text-position="super 58%"/></style:style>
    <style:style style:name="Quotations"/><style:style style:name="P1" style:parent-style-name="Quotations"/>
    <style:style style:name="Preformatted_20_Text"/>"""
    body = f"""<text:tracked-changes><text:deletion><text:p>Unseen</text:p></text:deletion></text:tracked-changes>
    <text:h>Night buses</text:h>
    <text:p>Fares &amp; timetables<office:annotation><text:p>Unseen</text:p></office:annotation> in Besançon matter
    <text:a>less</text:a> than you think.<text:note><text:note-citation>1</text:note-citation></text:note> The depot is
    900 m<text:span text:style-name="T2">2</text:span> in size.<text:span text:style-name="T1">Unseen.</text:span> One
    driver said:</text:p><text:p text:style-name="P1">{QUOTED}</text:p>
    <text:list><text:list-item><text:p>Run a smaller bus</text:p>
    <text:list><text:list-item><text:p>Print larger type</text:p></text:list-item></text:list>
    </text:list-item></text:list>
    <text:p text:style-name="Preformatted_20_Text">def count(rows):</text:p>
    <text:p text:style-name="Preformatted_20_Text"><text:s text:c="4"/>return len(rows)</text:p>
    <table:table><table:table-row><table:table-cell><text:p>Route</text:p></table:table-cell>
    <table:table-cell><text:p>North</text:p></table:table-cell></table:table-row></table:table>
    <text:p>{CASUAL}</text:p>"""
    return odt_file(body, styles)


def rtf_report():
    return (
        r"""{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Calibri;}{\f1\fmodern Courier New;}}{\stylesheet{\s15\i Quote;}}
{\info{\title Unseen}}{\header Unseen\par}{\*\generator Unseen}\pard\b Night buses\b0\par
Fares & time{\i tables} in Besan\'e7on matter {\field{\*\fldinst HYPERLINK "notes.html"}{\fldrslt less}} than you th
\u105?nk.{\super\chftn}{\footnote Unseen.} The depot is 900 m{\super 2} in size.\v Unseen.\v0  One {\deleted unseen }
driver{\pict\bin2 }}} said:\par\pard\s15 QUOTED\par
\pard{\listtext 1.\tab}\ls1\li720\fi-360 Run a smaller bus\par\pard\li720\fi-360\bullet\tab Print larger type\
\pard{\f1 def count(rows):\line     return len(rows)\par}\trowd\cellx900\cellx1800 Route\cell North\cell\row
\pard CASUAL}""".replace("QUOTED", QUOTED)
        .replace("CASUAL", CASUAL)
        .encode()
    )


def pdf_report():
    first, second = textwrap.wrap(QUOTED, 70)
    return drawn_pdf(
        "/Artifact <</Type /Pagination>> BDC BT /F 12 Tf 72 760 Td (Unseen) Tj ET EMC",
        "BT /F 40 Tf 0.7 0.7 -0.7 0.7 200 300 Tm (UNSEEN) Tj ET",
        "BT /F 18 Tf 72 720 Td (Night buses) Tj ET",
        (72, 690, "Fares & timetables in Besançon matter less than you think."),
        "BT /F 7 Tf 385 695 Td (1) Tj ET",
        (390, 690, " The depot is 900 m"),
        "BT /F 7 Tf 496 695 Td (2) Tj ET",
        (72, 676, "in size. One driver said:"),
        *((108, 656, first), (108, 642, second)),
        *((90, 622, "•"), (108, 622, "Run a smaller bus"), (108, 608, "o"), (126, 608, "Print larger type")),
        *((72, 588, "Route"), (300, 588, "North")),
        *((72, 568 - 14 * number, line) for number, line in enumerate(textwrap.wrap(CASUAL, 80))),
        "BT /F 7 Tf 72 104 Td (1) Tj ET",
        *((78, 100, "Unseen."), (300, 50, "1")),
    )


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.md", markdown_report),
        ("a.html", html_report),
        ("a.docx", word_report),
        ("a.odt", odt_report),
        ("a.rtf", rtf_report),
    ],
)
def test_each_format_marks_the_same_structure_and_leaves_out_what_is_not_prose(name, make):
    assert read_document(name, make()) == (REPORT, [])


def test_a_pdfs_structure_comes_from_its_layout():
    assert read_document("a.pdf", pdf_report()) == (re.sub(r"(?s)```.*```\n\n", "", REPORT), [])


def test_a_list_whose_bullets_are_shapes_is_not_a_quotation():
    items = [(102, 680, "Run a smaller bus."), (102, 666, "Print larger type.")]
    content = drawn_pdf((72, 700, "The officers of the council offered us these two remedies:"), *items)
    assert read_document("a.pdf", content)[0].endswith(":\n\nRun a smaller bus.\n\nPrint larger type.")


def test_an_indented_paragraph_is_a_quotation_unless_it_hangs_or_follows_a_heading():
    document = docx.Document()
    for text, left, first in (("Buses", 0, 0), (QUOTED, 36, 0), (CASUAL, 0, 36), (QUOTED, 36, 0), (FORMAL, 36, -36)):
        layout = document.add_paragraph(text).paragraph_format
        layout.left_indent, layout.first_line_indent = docx.shared.Pt(left), docx.shared.Pt(first)
    assert read_document("a.docx", saved(document))[0] == f"Buses\n\n{QUOTED}\n\n{CASUAL}\n\n> {QUOTED}\n\n{FORMAL}"


@pytest.mark.parametrize(
    ("name", "source", "text"),
    [
        ("a.md", "Use <script> with care, <Name>.\n\nBye.", "Use <script> with care, <Name>.\n\nBye."),
        ("a.md", "---\nSubject: Buses\n\nDear Al\n\n---\nBye.", "Subject: Buses\n\nDear Al\n\nBye."),
        ("a.html", "<body style='opacity: 0'><p>It fades in.", "It fades in."),
    ],
)
def test_prose_that_looks_like_hidden_markup_is_read(name, source, text):
    assert read_document(name, source.encode())[0] == text


def test_an_essay_typed_in_courier_is_not_code():
    assert read_document("a.rtf", rf"{{\rtf1{{\fonttbl{{\f0 Courier;}}}}\f0 {CASUAL}}}".encode())[0] == CASUAL


def test_rtf_follows_each_fonts_code_page_and_joins_surrogates():
    content = rb"{\rtf1{\fonttbl{\f1\fcharset204 Arial;}}{\f1\'e4\'e0} \uc0\u-10179\u-8704}"
    assert read_document("a.rtf", content)[0] == "да 😀"


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        (
            "The time-\ntable is well-\nknown in the neigh-\nbourhood.",
            "The timetable is well-known in the neighbourhood.",
        ),
        ("We co-operate, and they co-\noperate too.", "We co-operate, and they co-operate too."),
        ("Zorblat drove us home, and we thanked Zor-\nblat.", "Zorblat drove us home, and we thanked Zorblat."),
        ("It runs to the old Anglo-\nSaxon fort on the hill.", "It runs to the old Anglo-Saxon fort on the hill."),
        ("The depot has a dieselish-\nsmelling waiting room.", "The depot has a dieselish-smelling waiting room."),
    ],
)
@pytest.mark.parametrize(("name", "make"), [("a.pdf", pdf_file), ("a.txt", str.encode), ("a.md", str.encode)])
def test_a_word_broken_at_a_line_end_is_mended_and_a_compound_is_not(name, make, broken, mended):
    assert plain(read_document(name, make(broken))[0]) == [mended]


@pytest.mark.parametrize("claimed", ["<0000>", "<FFFD>", "<001C>", "<E001>", "<0020>"])
def test_lost_ligatures_are_restored_with_a_warning(claimed):
    content = drawn_pdf((72, 700, "The of®ce made a signi®cant ¯eet."), to_unicode=f"<AE> {claimed}\n<AF> {claimed}")
    text, [warning] = read_document("a.pdf", content)
    assert (text, "restored 3, such as 'office'" in warning) == ("The office made a significant fleet.", True)


@pytest.mark.parametrize(
    ("text", "warned"),
    [("The ofce made a signicant loss.", True), ("Mr Rey, of Oce, came 1st or so.", False), ("A denite slip.", False)],
)
def test_ligatures_that_left_no_trace_are_told_from_names_and_slips(text, warned):
    found, warnings = read_document("a.pdf", pdf_file(text))
    assert (found, bool(warnings)) == ("The office made a significant loss." if warned else text, warned)


MANY = limits.MOST_MARKUP + 1


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.docx", lambda: with_body(word_file("One."), "<w:p/>" * 4 * MANY), "500,000 elements"),
        ("a.docx", lambda: with_body(word_file("One."), "<w:sdt>" * 200 + "</w:sdt>" * 200), "100 levels of nesting"),
        ("a.odt", lambda: odt_file("<text:p/>" * MANY), "500,000 elements"),
        ("a.odt", lambda: odt_file("<text:list>" * 200 + "</text:list>" * 200), "100 levels of nesting"),
        ("a.rtf", lambda: rb"{\rtf1" + rb"\par" * 10**6 + b"}", "1,000,000 formatting commands"),
        ("a.rtf", lambda: rb"{\rtf1" + b"{" * 10**5, "100 levels of nesting"),
        ("a.html", lambda: b"<p a b c d e f g h i>" * (MANY // 9), "500,000 elements"),
        ("a.html", lambda: b"<div>" * 10**5, "200 levels of nesting"),
        ("a.html", lambda: b"<p " + b"a " * 5 * 10**6, "9,000,000 bytes"),
        ("a.rtf", lambda: rb"{\rtf1 " + rb"a\par " * 50_001 + b"}", "50,000 paragraphs"),
        ("a.md", lambda: b"- a\n" * 10**6, "100,000 lines and Markdown marks"),
        ("a.md", lambda: b">" * 10**4, "30 levels of nesting"),
        ("a.pdf", lambda: drawn_pdf("q Q " * 3 * 10**6), "too intricate"),
    ],
)
def test_a_file_that_is_all_markup_is_refused_with_its_limit(name, make, reason):
    content = make()
    with pytest.raises(InputError, match=f"{name} has .*{reason}"):
        read_document(name, content)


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
        "book.epub": (zip_file({"mimetype": "application/epub+zip"}), "not TXT, Markdown, HTML, DOCX, ODT, RTF or PDF"),
        "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(500), "Save it as .docx"),
        "essay.pages": (zip_file({"Index/Document.iwa": "x", "preview.jpg": "x"}), "Export To > Word"),
        "essay.gdoc": (b'{"doc_id": "7"}', "only a link"),
        "cut.odt": (odt_file("")[:300], "cannot be read as an .odt"),
        "locked.odt": (odt_file("", manifest="<manifest:encryption-data/>"), "is encrypted"),
        "cut.rtf": (rb"{\rtf1 It stops {\b here", "stops before its end"),
        "photo.png": (b"\x89PNG\0\0", "Save it as one of those"),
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


def test_documents_with_the_same_name_can_be_told_apart():
    table = "id,text\n7,One.\n,Two.\n"
    uploads = [
        ("a.zip", zip_file({"essay.txt": "x", "al.txt": "x", "9b/t.csv": table, "9c/t.csv": table})),
        *(("b.zip", zip_file({"essay.txt": "x"})), ("b.zip", zip_file({"essay.txt": "x"}))),
        *(("mine.txt", b"x"), ("mine.txt", b"y")),
    ]
    assert [each.id for each in gather(Source(name, partial(bytes, content)) for name, content in uploads)] == [
        *("a.zip/essay.txt", "a.zip/al.txt"),
        *("a.zip/9b/t.csv/7", "a.zip/9b/t.csv, row 2", "a.zip/9c/t.csv/7", "a.zip/9c/t.csv, row 2"),
        *("b.zip (1)/essay.txt", "b.zip (2)/essay.txt", "mine.txt (1)", "mine.txt (2)"),
    ]


def test_results_find_their_document_by_name_in_any_zip():
    names = {"al.pdf": 0.1, "9b/essay.txt": 0.2, "b.zip/9c/essay.txt": 0.3}
    results = json.dumps([{"id": name, "result": {"fraction_ai": share}} for name, share in names.items()])
    zips = {"a.zip": zip_file({"al.txt": "x", "9b/essay.txt": "y"}), "b.zip": zip_file({"9c/essay.txt": "z"})}
    assert [each.others[0].share for each in documents(zips | {"p.json": results.encode()})] == [0.1, 0.2, 0.3]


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
