"""A Markdown file's text as it is shown, without its front matter, link addresses, footnotes and table rules."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from steerboard.files.documents import limits
from steerboard.files.documents.html import read_html
from steerboard.files.grids import damage_named

MOST_MARKS = 100_000
MOST_LEVELS = 30  # Deeper nesting makes unclosed brackets slow to parse.
# Front matter must look like YAML fields, since chatbots also put a drafted letter between two --- rules.
FRONT_MATTER = re.compile(r"\A---\r?\n(?:(?:[\w-]+:|[ \t#]|- ).*\n)++---\r?\n")
FORMATTING_TAG = re.compile(r"<!--|</?(?:a|b|br|code|del|em|i|img|kbd|mark|s|span|strong|sub|sup|u)[\s/>]", re.I)


def read_markdown(name: str, source: str) -> str:
    limits.check_count(name, len(source), limits.MOST_READ, "characters")
    limits.check_count(name, sum(map(source.count, "\n*_![<>|`&~\\")), MOST_MARKS, "lines and Markdown marks")

    def check_size(state: StateBlock, *_: object) -> bool:
        """A table's missing cells are filled in, so a few marks can make many elements."""
        limits.check_count(name, len(state.tokens), 2 * MOST_MARKS, "Markdown elements")
        limits.check_count(name, state.level, MOST_LEVELS, "levels of nesting")
        return False

    # Line ends are kept, so that a word broken at one can be mended.
    parser = MarkdownIt("js-default", {"html": True, "breaks": True, "maxNesting": MOST_LEVELS + 5})
    parser.use(footnote_plugin)
    parser.block.ruler.before("table", "check_size", check_size)
    for addressed in ("link_open", "link_close", "image"):
        parser.add_render_rule(addressed, lambda *_: "")
    parser.add_render_rule("html_inline", _inline_html)
    with damage_named(name, "Markdown"):
        return read_html(name, parser.render(FRONT_MATTER.sub("", source)))


def _inline_html(_renderer: object, tokens: Sequence[Token], place: int, *_: object) -> str:
    """Keep formatting tags. Any other tag in a sentence, such as <script> or <Your name>, is part of the text."""
    tag = tokens[place].content
    return tag if FORMATTING_TAG.match(tag) else escape(tag)
