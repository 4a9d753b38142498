"""A DOCX's text. python-docx's own text leaves out tracked insertions, content controls and text boxes."""

import io
from collections.abc import Iterator
from typing import Any

import docx

from steerboard.files.documents import limits
from steerboard.files.documents.writer import TWIPS_PER_POINT, Properties, Writer, inherited, kind_of_style
from steerboard.files.grids import damage_named

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# What the author deleted or moved away, and the second copy that Word keeps of each text box.
UNREAD = {f"{W}del", f"{W}moveFrom", f"{W}pPr", "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"}
MARKS = {f"{W}tab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}


def read_docx(name: str, content: bytes) -> str:
    with damage_named(name, "a .docx document"):
        limits.check_package(name, content)
        document = docx.Document(io.BytesIO(content))
        reader = Reader(name, document.styles.element)
        reader.read(document.element.body, {}, depth=0)
    return reader.writer.text()


class Reader:
    def __init__(self, name: str, styles: Any) -> None:
        self.writer = Writer(name)
        self._styles = {style.get(f"{W}styleId"): dict(_properties(style)) for style in styles.iter(f"{W}style")}
        self._text_boxes: list[Any] = []

    def read(self, element: Any, properties: Properties, depth: int) -> None:
        limits.check_depth(self.writer.name, depth)
        if element.tag in UNREAD or (element.tag == f"{W}p" and not len(element)):
            return
        if element.tag in (f"{W}p", f"{W}r"):
            own = dict(_properties(element.find(f"{element.tag}Pr")))
            properties = properties | inherited(self._styles, own.get("pStyle") or own.get("rStyle")) | own
        if element.tag == f"{W}r" and properties.get("vanish") in ("1", "true", "on"):
            return
        if text := element.text if element.tag == f"{W}t" else MARKS.get(element.tag):
            raised = properties.get("vertAlign") == "superscript"
            self.writer.add(text, raised=raised, font=properties.get("rFonts.ascii", ""))
        for child in element:
            if child.tag == f"{W}txbxContent":  # A text box is read after its paragraph, so as not to cut a sentence.
                self._text_boxes.append(child)
            elif child.tag != f"{W}rPr":
                self.read(child, properties, depth + 1)
        # Deleting the end of a paragraph joins it to the next.
        if element.tag == f"{W}p" and element.find(f"{W}pPr/{W}rPr/{W}del") is None:
            kind = kind_of_style(properties.get("names", ""), is_item=properties.get("numId", "0") != "0")
            self.writer.end_paragraph(kind, _indent(properties))
            boxes, self._text_boxes = self._text_boxes, []
            for box in boxes:
                self.read(box, {}, depth + 1)


def _properties(holder: Any) -> Iterator[tuple[str, str]]:
    """The properties of a style, a paragraph or a run, such as ("vanish", "1") or ("ind.left", "720")."""
    for element in () if holder is None else holder:
        tag = str(element.tag).removeprefix(W)
        # The run properties of a paragraph are those of its end mark only.
        if tag in ("pPr", "numPr") or (tag == "rPr" and holder.tag == f"{W}style"):
            yield from _properties(element)
        elif tag in ("ind", "rFonts"):
            yield from ((f"{tag}.{key.removeprefix(W)}", value) for key, value in element.items()[:10])
        elif tag in ("name", "basedOn", "pStyle", "rStyle", "vanish", "vertAlign", "numId"):
            yield tag, element.get(f"{W}val", "1")


def _indent(properties: Properties) -> float:
    left, hanging = properties.get("ind.left") or properties.get("ind.start", ""), properties.get("ind.hanging", "0")
    return int(left) / TWIPS_PER_POINT if left.isdecimal() and hanging == "0" else 0
