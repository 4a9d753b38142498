"""The prose that a browser would show of an HTML file. Nothing that it links to is fetched."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cssselect2
import tinycss2
from lxml import etree

from steerboard.files.documents import limits
from steerboard.files.documents.writer import Kind, Writer, kind_of_style, points
from steerboard.files.grids import damage_named

MOST_BYTES = 9_000_000  # Without embedded pictures. libxml2 stops at a piece of 10 MB.
MOST_STYLE = 500_000  # Characters of CSS.
MOST_STEPS = 3  # Parts in a CSS selector. Matching a longer one can take exponential time.
# What is not prose, and the browser's own defaults.
BASE_SHEET = """
title, script, style, template, noscript, iframe, object, svg, canvas, audio, video, annotation, rt, del,
nav, aside, footer, button, select, textarea, dialog, [hidden], [role=navigation], [role=banner], [role=contentinfo],
[role=complementary], [role=dialog], [role=search], div[title=header], div[title=footer],
[role=doc-noteref], [role=doc-endnotes], [role=doc-footnote], .footnote-ref, .footnotes, .MsoFootnoteReference,
.MsoFootnoteText, div[id^=sdfootnote], a[href^="#ftnt"], sup.reference { display: none }
address, article, blockquote, body, caption, center, dd, details, div, dl, dt, fieldset, figcaption, figure, form,
h1, h2, h3, h4, h5, h6, header, hr, li, main, ol, p, pre, section, summary, table, td, th, tr, ul { display: block }
pre { white-space: pre }
code, kbd, samp, tt { font-family: monospace }
sup { vertical-align: super }
"""
KINDS: dict[str, Kind] = {"blockquote": "quotation", "pre": "code", "li": "item"}
WANTED = {
    *("display", "visibility", "opacity", "font-size", "font-family", "vertical-align", "white-space"),
    *("margin-left", "text-indent", "mso-list"),
}
ZERO = re.compile(r"0*\.?0+[a-z%]*")


@dataclass(frozen=True)
class Context:
    """The formatting that an element inherits from its ancestors."""

    kind: Kind = "prose"
    indent: float = 0
    font: str = ""
    raised: bool = False
    keeps_space: bool = False
    invisible: bool = False
    has_no_size: bool = False
    in_header: bool = False


class MarkupCounter:
    """An lxml parser target that checks the limits without building a tree."""

    def __init__(self, name: str) -> None:
        self.name, self.count, self.depth = name, 0, 0

    def start(self, _tag: str, attributes: Mapping[str, str]) -> None:
        self.count, self.depth = self.count + 1 + len(attributes), self.depth + 1
        limits.check_markup(self.name, self.count)
        # Tags that sloppy pages never close count as nesting.
        limits.check_count(self.name, self.depth, 2 * limits.MOST_DEPTH, "levels of nesting")

    def end(self, _tag: str) -> None:
        self.depth -= 1

    def close(self) -> None:
        pass


def read_html(name: str, source: str) -> str:
    content = re.sub(rb";base64,[\w+/=\r\n]*", b"", source.encode(errors="replace"))
    limits.check_count(name, len(content), MOST_BYTES, "bytes of HTML besides its pictures")
    # libxml2 drops whatever follows these, where a browser shows it.
    content = re.sub(rb"(?i)</(?:body|html)\s*>", b"", content)
    options = {"encoding": "utf-8", "remove_comments": True, "remove_pis": True}
    with damage_named(name, "an HTML document"):
        counter = etree.HTMLParser(target=MarkupCounter(name), **options)
        for start in range(0, len(content), 2**20):
            counter.feed(content[start : start + 2**20])
        if (root := etree.fromstring(content, etree.HTMLParser(**options))) is None:
            return ""
        sheets = [each.text or "" for each in root.iter("style") if each.get("media", "all") != "print"]
        limits.check_count(name, sum(map(len, sheets)), MOST_STYLE, "characters of CSS")
        reader = Reader(name, [BASE_SHEET, *sheets])
        page = cssselect2.ElementWrapper.from_html_root(root)
        main = page.query("main:not([hidden])") if root.find(".//main") is not None else None
        reader.read(main or page, Context())
        reader.writer.end_paragraph()
    return reader.writer.text()


class Reader:
    def __init__(self, name: str, sheets: Iterable[str]) -> None:
        self.writer = Writer(name)
        self._matcher = cssselect2.Matcher()
        for number, sheet in enumerate(sheets):
            for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
                if rule.type == "qualified-rule" and (declared := _declared(rule.content)):
                    self._add_rule(tinycss2.serialize(rule.prelude), declared, is_base=number == 0)

    def _add_rule(self, selectors: str, declared: dict[str, str], is_base: bool) -> None:
        for selector in selectors.split(","):
            with suppress(cssselect2.SelectorError):  # A browser too skips what it does not know.
                if len(re.findall(r"[^\s>+~]+", selector)) <= MOST_STEPS:
                    for compiled in cssselect2.compile_selector_list(selector):
                        self._matcher.add_selector(compiled, (is_base, declared))

    def read(self, wrapper: cssselect2.ElementWrapper, outer: Context) -> None:
        self.writer.check_time()
        element, style = wrapper.etree_element, self._style(wrapper)
        if element.tag in ("html", "body"):  # Pages hide these until their scripts have run.
            style = {"display": "block"}
        if style.get("display") == "none" or ZERO.fullmatch(style.get("opacity", "")):
            return
        if style.get("mso-list") == "ignore" or _is_note(element):  # The first is a list mark that Word typed out.
            return
        is_block = style.get("display", "inline").startswith(("block", "flex", "grid", "table", "list-item"))
        context = _context(element, style, outer)
        if is_block and not (outer.keeps_space and outer.kind == "code"):
            self.writer.end_paragraph(outer.kind, outer.indent)
        if element.tag == "br":
            self.writer.add("\n")
        self._add(element.text, context)
        for child in wrapper.iter_children():
            self.read(child, context)
            self._add(child.etree_element.tail, context)
        if is_block:
            self.writer.end_paragraph(context.kind, context.indent)

    def _style(self, wrapper: cssselect2.ElementWrapper) -> dict[str, str]:
        base: dict[str, str] = {}
        own: dict[str, str] = {}
        for _specificity, _order, pseudo_element, (is_base, declared) in self._matcher.match(wrapper):
            (base if is_base else own).update({} if pseudo_element else declared)
        if inline := wrapper.etree_element.get("style"):
            own |= _declared(inline[:2000])
        return base if base.get("display") == "none" else base | own

    def _add(self, text: str | None, context: Context) -> None:
        if text and not (context.invisible or context.has_no_size or context.in_header):
            text = text if context.keeps_space else re.sub(r"[ \t\r\n]{2,}|[\t\r\n]", " ", text)
            self.writer.add(text, raised=context.raised, font=context.font)


def _declared(css: Any) -> dict[str, str]:
    return {
        each.lower_name: tinycss2.serialize(each.value).strip().lower()
        for each in tinycss2.parse_blocks_contents(css, skip_comments=True, skip_whitespace=True)
        if each.type == "declaration" and each.lower_name in WANTED
    }


def _is_note(element: Any) -> bool:
    """Google Docs marks a footnote only by the link that opens it."""
    return element.tag == "p" and len(element) > 0 and element[0].get("href", "").startswith("#ftnt_ref")


def _context(element: Any, style: Mapping[str, str], outer: Context) -> Context:
    kind = KINDS.get(element.tag, "prose")
    if element.tag == "p":  # Word processors export a paragraph's style as its class.
        kind = "item" if "mso-list" in style else kind_of_style(element.get("class", ""))
    is_indented = element.tag == "p" and points(style.get("text-indent", "")) >= 0
    # A page's header is not read, except for a title that is not the link to a site's front page.
    is_title = element.tag == "h1" and element.find(".//a") is None
    return replace(
        outer,
        kind=outer.kind if kind == "prose" or outer.kind in ("quotation", "code") else kind,
        indent=points(style.get("margin-left", "")) if is_indented else outer.indent,
        font=style.get("font-family") or element.get("face") or outer.font,
        raised=outer.raised or style.get("vertical-align") == "super",
        keeps_space=style["white-space"].startswith("pre") if "white-space" in style else outer.keeps_space,
        invisible=style["visibility"] in ("hidden", "collapse") if "visibility" in style else outer.invisible,
        has_no_size=bool(ZERO.fullmatch(style["font-size"])) if "font-size" in style else outer.has_no_size,
        in_header=(outer.in_header or element.tag == "header") and not is_title,
    )
