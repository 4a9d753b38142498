"""What the formats' styles have in common: lengths, inheritance, and names that mark quotations or code."""

import re
from collections.abc import Mapping
from typing import Literal

Kind = Literal["prose", "item", "quotation", "code"]
Properties = dict[str, str]

QUOTE_STYLE = re.compile(r"quot|block.?text", re.IGNORECASE)
CODE_STYLE = re.compile(r"\bcode\b|source.?code|code.?block|preformatted|verbatim", re.IGNORECASE)
POINTS = {"pt": 1, "px": 0.75, "in": 72, "cm": 28.35, "mm": 2.835, "em": 12, "rem": 12}
TWIPS_PER_POINT = 20
MOST_INHERITED = 10  # Styles can be based on each other in a circle.


def kind_of_style(names: str, is_item: bool = False) -> Kind:
    if QUOTE_STYLE.search(names):
        return "quotation"
    return "code" if CODE_STYLE.search(names) else "item" if is_item else "prose"


def points(length: str) -> float:
    """A CSS or OpenDocument length in points, or 0 for one that depends on the page, such as 10% or auto."""
    found = re.fullmatch(r"(-?\d{0,6}\.?\d{1,20})([a-z]+)", length.strip())
    return float(found[1]) * POINTS.get(found[2], 0) if found else 0


def inherited(styles: Mapping[str | None, Properties], key: str | None) -> Properties:
    """A style's properties over those of the styles that it is "basedOn". "names" joins the "name" of each."""
    found: Properties = {}
    names = ""
    for _ in range(MOST_INHERITED):
        if not (key and (style := styles.get(key))):
            break
        found, names, key = style | found, f"{names} {style.get('name')}", style.get("basedOn")
    return found | {"names": names} if found else {}
