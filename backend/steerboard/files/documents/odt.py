"""An ODT's text. odfdo's own text includes hidden text, comments and footnotes."""

import io

from odfdo import Document, Element

from steerboard.core.errors import InputError
from steerboard.files.documents import limits
from steerboard.files.documents.writer import Properties, Writer, inherited, kind_of_style, points
from steerboard.files.grids import damage_named

UNREAD = {
    *("text:tracked-changes", "text:note", "text:hidden-text", "text:number", "text:ruby-text", "office:annotation"),
    *("office:forms", "office:binary-data", "svg:title", "svg:desc", "draw:object"),
}
MARKS = {"text:tab": "\t", "text:line-break": "\n"}
WANTED = ("text:display", "style:text-position", "style:font-name", "fo:margin-left", "fo:text-indent")
MOST_SPACES = 100


def read_odt(name: str, content: bytes) -> str:
    with damage_named(name, "an .odt document"):
        limits.check_package(name, content)
        document = Document(io.BytesIO(content))
        if "encryption-data" in document.manifest.root.serialize():
            raise InputError(f"{name} is encrypted. Save a copy with no password.")
        reader = Reader(name, document)
        reader.read(document.body, {}, depth=0)
    return reader.writer.text()


class Reader:
    def __init__(self, name: str, document: Document) -> None:
        self.writer = Writer(name)
        parts = [document.styles, document.content] if "styles.xml" in document.parts else [document.content]
        styles = [style for part in parts for style in part.get_elements("//style:style")]
        self._styles = {style.get_attribute_string("style:name"): _properties(style) for style in styles}
        self._text_boxes: list[Element] = []

    def read(self, element: Element, properties: Properties, depth: int) -> None:
        limits.check_depth(self.writer.name, depth)
        if (tag := element.tag) in UNREAD or element.get_attribute_string("text:display") == "none":
            return
        if tag in ("text:p", "text:h", "text:span"):
            properties = properties | inherited(self._styles, element.get_attribute_string("text:style-name"))
        if tag in ("text:p", "text:h", "text:list-item"):
            properties = properties | {tag if tag == "text:list-item" else "in paragraph": "yes"}
        if tag == "text:s":
            self._add(" " * min(element.get_attribute_integer("text:c") or 1, MOST_SPACES), properties)
        else:
            self._add(MARKS.get(tag) or _collapsed(element.text), properties)
        for child in element.children:
            if child.tag.startswith("draw:") and "in paragraph" in properties:
                self._text_boxes.append(child)  # It is read after its paragraph, so as not to cut a sentence.
            else:
                self.read(child, properties, depth + 1)
            self._add(_collapsed(child.tail), properties)
        if tag in ("text:p", "text:h"):
            self._end_paragraph(properties)
            boxes, self._text_boxes = self._text_boxes, []
            for box in boxes:
                self.read(box, {}, depth + 1)

    def _add(self, text: str, properties: Properties) -> None:
        if text and "in paragraph" in properties and properties.get("text:display") != "none":
            raised = properties.get("style:text-position", "0").startswith(("super", *"123456789"))
            self.writer.add(text, raised=raised, font=properties.get("style:font-name", ""))

    def _end_paragraph(self, properties: Properties) -> None:
        kind = kind_of_style(properties.get("names", ""), is_item="text:list-item" in properties)
        hangs = points(properties.get("fo:text-indent", "")) < 0
        indent = 0 if hangs else points(properties.get("fo:margin-left", ""))
        self.writer.end_paragraph(kind, indent)


def _properties(style: Element) -> Properties:
    found = {key: value for part in style.children for key in WANTED if (value := part.get_attribute_string(key))}
    name = (style.get_attribute_string("style:name") or "").replace("_20_", " ")
    return found | {"name": name, "basedOn": style.get_attribute_string("style:parent-style-name") or ""}


def _collapsed(text: str | None) -> str:
    """Line ends in the XML are only spaces."""
    return (text or "").replace("\n", " ")
