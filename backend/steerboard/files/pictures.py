"""A zip of images as a table, with a row for each. Its folders or a table inside it give the labels."""

import hashlib
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from steerboard.core.errors import InputError
from steerboard.files.archives import is_archive, members
from steerboard.files.tables import Role, Table, folded, is_table, open_table, sheets

if TYPE_CHECKING:
    from PIL.Image import Image

FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")  # Pillow reads some others by starting a program.
MOST_PIXELS, MOST_NAMED = 50_000_000, 12
FILE = Role("file", "Image", ("filename", "file_name", "image", "path"), required=True)
FOLDERS = {"train": "train", "training": "train", "forget": ""} | dict.fromkeys(
    ("test", "val", "valid", "validation"), "test"
)


@dataclass
class Pictures(Table):
    contents: dict[str, bytes] = field(default_factory=dict)  # Each image's bytes, by the path in the first column.

    def pixels(self, row: int, side: int) -> NDArray[np.uint8] | None:
        """The row's image: upright, in RGB on white, and cropped to a square. None if it is unreadable."""
        from PIL import Image, ImageOps

        if (image := self.opened(self.rows[row][0], side)) is None:
            return None
        if image.mode in ("I", "F") or image.mode.startswith("I;16"):  # Converting would clip these.
            levels = np.nan_to_num(np.asarray(image, float))
            top = 65_535 if image.mode.startswith("I;16") else levels.max()
            white = 1 if top <= 1 else 255 if top <= 255 else max(top, 65_535)
            image = Image.fromarray((levels * 255 / white).clip(0, 255).round().astype(np.uint8))
        image = ImageOps.fit(image.convert("RGBA"), (side, side))
        return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))

    def opened(self, name: str, side: int) -> "Image | None":
        """The decoded, upright image, or None. A JPEG may be scaled down, but not below `side`."""
        from PIL import Image, ImageOps

        try:
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(io.BytesIO(self.contents[name]), formats=FORMATS)
                if image.width * image.height > MOST_PIXELS:
                    return None
                image.draft("RGB", (side, side))
                return ImageOps.exif_transpose(image).convert("RGB" if image.mode == "LAB" else image.mode)
        except Exception:  # Each format has errors of its own.
            return None

    def readable(self, notes: list[str]) -> Self:
        """A copy without the files that are not readable images. A note lists those."""
        bad = dict.fromkeys(cells[0] for cells in self.rows if self.opened(cells[0], 8) is None)
        if bad:
            notes.append(f"Files left out as no readable images: {len(bad):,} ({', '.join([*bad][:MOST_NAMED])}).")
        if not (kept := [row for row, cells in enumerate(self.rows) if cells[0] not in bad]):
            raise InputError(f"{self.title} holds no readable image. The formats are {', '.join(FORMATS)}.")
        return self.part(kept)


def table_or_pictures(
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], only: str | None = None
) -> Iterator[Table]:
    if not is_archive(name, content):
        yield from sheets(name, content, roles, chosen, only)
        return
    readers = dict(members(name, content))
    if escaping := next((path for path in readers if PureWindowsPath(path).anchor or ".." in path.split("/")), None):
        raise InputError(f"{name} holds the path {escaping[:80]}, which leads out of it. Make the zip again.")
    listings = [path for path in readers if is_table(Path(path))]
    if len(listings) > 1:
        raise InputError(f"{name} holds {len(listings)} tables. It may hold one, which lists the images' labels.")
    contents = {path: read() for path, read in readers.items() if path not in listings}
    if listings:
        columns, rows, notes = _listed(open_table(listings[0], readers[listings[0]](), [FILE]), list(contents))
    else:
        columns, rows, notes = ["file", "label", "split", "forget"], list(map(_by_folders, contents)), []
        if any(split for _, _, split, _ in rows):
            rows = [[path, label, split or ("train" if forget else ""), forget] for path, label, split, forget in rows]
    rows = [[*cells, hashlib.sha256(contents[cells[0]]).hexdigest()[:16]] for cells in rows]
    yield Pictures(name, [*columns, "digest"], rows, notes=notes, contents=contents)


def pictures_in(table: Table) -> Pictures:
    if not isinstance(table, Pictures):
        raise InputError(f"{table.title} is a table, and this takes a zip of images.")
    return table


def _by_folders(path: str) -> list[str]:
    folders = path.split("/")[:-1]
    marks = [folded(folder) for folder in folders if folded(folder) in FOLDERS]
    labels = [folder for folder in folders if folded(folder) not in FOLDERS]
    split = next(filter(None, map(FOLDERS.get, marks)), "")
    return [path, labels[-1] if labels else "", split, "yes" if "forget" in marks else ""]


def _listed(listing: Table, paths: Sequence[str]) -> tuple[list[str], list[list[str]], list[str]]:
    """Columns, rows and notes from the zip's table, which may name an image by any unique ending of its path."""
    endings: dict[str, list[str]] = {}
    for path in paths:
        parts = folded(path).split("/")
        for first in range(len(parts)):
            endings.setdefault("/".join(parts[first:]), []).append(path)
    rows = []
    for row, cell in enumerate(listing.column("file")):
        if len(found := endings.get(folded(cell).replace("\\", "/").removeprefix("./"), [])) != 1:
            raise listing.fault(row, listing.roles["file"], f"the zip has {len(found)} images of that name.")
        rows.append([*found, *(listing.rows[row][place] for place in listing.others)])
    unlisted = len(paths) - len({cells[0] for cells in rows})
    notes = [f"Files left out since {listing.name} does not list them: {unlisted:,}."] if unlisted else []
    return ["file", *(listing.columns[place] for place in listing.others)], rows, notes
