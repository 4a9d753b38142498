"""An RTF's text. striprtf decodes it, but knows nothing of formatting, so the runs are cut and chosen here."""

import codecs
import re
from collections import defaultdict
from contextlib import suppress
from copy import copy
from dataclasses import dataclass

from striprtf.striprtf import charset_map, destinations, rtf_to_text, specialchars

from steerboard.core.errors import InputError
from steerboard.files.documents import limits
from steerboard.files.documents.writer import TWIPS_PER_POINT, Writer, kind_of_style
from steerboard.files.grids import damage_named

MOST_COMMANDS = 1_000_000
TOKEN = re.compile(r"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'[0-9a-fA-F]{2}|\\.|[{}]|[^\\{}]{1,10000}", re.DOTALL)
PARAGRAPH_ENDS = {"par", "cell", "nestcell", "row", "sect"}
TEXT_BOX = {"shp", "shpinst", "shptxt"}


@dataclass(slots=True)
class State:
    """The formatting in force, which a group's closing brace restores."""

    table: str = ""  # "fonttbl" or "stylesheet" while inside that table.
    skipped: bool = False
    hidden: bool = False
    deleted: bool = False
    raised: bool = False
    font: int = 0
    fallbacks: int = 1  # How many substitute characters follow each Unicode escape, for older programs.
    style: int | None = None
    indent: int = 0
    hangs: bool = False
    is_item: bool = False


def read_rtf(name: str, content: bytes) -> str:
    limits.check_count(name, content.count(b"\\") + content.count(b"{"), MOST_COMMANDS, "formatting commands")
    with damage_named(name, "an .rtf document"):
        reader = Reader(name)
        reader.read(content.decode("latin-1"))
    return reader.writer.text()


class Reader:
    def __init__(self, name: str) -> None:
        self.writer = Writer(name)
        self._state = State()
        self._run: list[str] = []
        self._names: dict[tuple[str, int | None], str] = defaultdict(str)
        self._encoding, self._font_encodings = "cp1252", dict[int, str]()

    def read(self, source: str) -> None:
        groups: list[State] = []
        place, is_optional = 0, False
        while token := TOKEN.match(source, place):
            place, word = token.end(), "par" if token[0] in ("\\\n", "\\\r") else token[1]
            if word == "bin":
                place += max(0, int(token[2] or 0))
            elif token[0] == "{":
                self._end_run()
                groups.append(copy(self._state))
                limits.check_depth(self.writer.name, len(groups))
            elif token[0] == "}":
                self._end_run()
                if len(groups) == 1:
                    self._end_paragraph()
                    return
                self._state = groups.pop()
            elif is_optional and word not in TEXT_BOX:
                self._state.skipped = True
            elif self._state.skipped or token[0] == "\\*":
                pass
            elif word and word != "u" and (word in PARAGRAPH_ENDS or word not in specialchars):
                self._end_run()
                self._apply(word, int(token[2] or 1))
            else:
                self._run.append(token[0])
            is_optional = token[0] == "\\*"
        raise InputError(f"{self.writer.name} is damaged: it stops before its end.")

    def _apply(self, word: str, number: int) -> None:
        state = self._state
        match word:
            case "fonttbl" | "stylesheet":
                state.table = word
            case "ansicpg":
                self._encoding = _codec(f"cp{number}") or self._encoding
            case "fcharset" if number > 2 and (encoding := _codec(charset_map.get(number, ""))):
                self._font_encodings[state.font] = encoding
            case "plain":
                state.hidden = state.deleted = state.raised = False
                state.font = 0
            case "v":
                state.hidden = bool(number)
            case "deleted":
                state.deleted = bool(number)
            case "super" | "sub" | "nosupersub":
                state.raised = word == "super" and bool(number)
            case "f":
                state.font = number
            case "uc":
                state.fallbacks = number
            case "pard":
                state.style, state.indent, state.hangs, state.is_item = None, 0, False, False
            case "s":
                state.style = number
            case "li":
                state.indent = number
            case "fi":
                state.hangs = number < 0
            case "ls":
                state.is_item = True
            case _ if word in PARAGRAPH_ENDS and not state.deleted:
                self._end_paragraph()
            case _ if word == "listtext" or (word in destinations and word not in TEXT_BOX):
                state.skipped = True

    def _end_run(self) -> None:
        if not self._run:
            return
        state, source, self._run = self._state, "".join(self._run), []
        if state.table:
            self._names[state.table, state.font if state.table == "fonttbl" else state.style] += source[:100]
        elif not (state.hidden or state.deleted):
            # Decoding is slow, so a run is first measured without its escapes.
            limits.check_count(self.writer.name, len(source) - 8 * source.count("\\"), limits.MOST_READ, "characters")
            # Some programs write bytes of the code page as they are.
            source = re.sub(r"[\x80-\xff]", lambda byte: f"\\'{ord(byte[0]):x}", source)
            encoding = self._font_encodings.get(state.font, self._encoding)
            text = rtf_to_text(f"{{\\uc{state.fallbacks} {source}}}", encoding, errors="replace")
            self.writer.add(text, raised=state.raised, font=self._names["fonttbl", state.font])

    def _end_paragraph(self) -> None:
        state = self._state
        style_name = self._names["stylesheet", state.style][:200] if state.style else ""
        indent = 0 if state.hangs else state.indent / TWIPS_PER_POINT
        self.writer.end_paragraph(kind_of_style(style_name, state.is_item), indent)


def _codec(encoding: str) -> str | None:
    with suppress(LookupError):
        return codecs.lookup(encoding).name
    return None
