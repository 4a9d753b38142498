"""A form's uploaded files, each table with a preview and a choice of what its columns hold.

The files are held in the session state, since Streamlit's uploader forgets them when the visitor leaves the page.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.access.limits import check_files, most_upload_mb
from steerboard.core import formatting
from steerboard.core.errors import InputError
from steerboard.files.pictures import Pictures
from steerboard.files.tables import Table
from steerboard.files.text import MAX_BYTES
from steerboard.methods.contract import Input
from steerboard.ui.text import errors_shown, errors_stored, literal, show_stored_error, show_warnings
from steerboard.ui.widgets import flex_row

PREVIEW_ROWS, PREVIEW_COLUMNS = 6, 30
NAMED_FILES = 6
NO_COLUMN = "(none)"


@dataclass
class HeldFile:
    name: str
    content: bytes
    # The sheets in use, each with the roles that the analyst has mapped. A file that has no sheets has the sheet None.
    mappings: dict[str | None, dict[str, str]] = field(default_factory=dict)
    is_new: bool = False
    original_name: str = ""  # Before a number was added to tell it from another file of that name.
    borrowed: bool = False  # Whether it came from the run that the page was opened on.
    is_document: bool = False
    key: str = field(default_factory=lambda: secrets.token_hex(4))
    previews: dict[str | None, tuple[Table, int]] | None = None  # The first rows, and how many there are.
    problem: str | None = None


def held_files(page: str, wanted: Input) -> list[HeldFile]:
    return st.session_state.setdefault(f"{page}.files.{wanted.name}", [])


def hold(page: str, wanted: Input, uploads: list[dict[str, Any]]) -> None:
    """Put a linked run's files into the form."""
    files: dict[tuple[str, str], HeldFile] = {}
    for upload in uploads:
        held = HeldFile(upload["name"], upload["content"], original_name=upload["name"], borrowed=True)
        file = files.setdefault((upload["name"], upload["sha256"]), held)
        file.mappings[upload["sheet"]] = upload["columns"]
    held_files(page, wanted)[:] = files.values()


def drop_borrowed(page: str) -> None:
    for key, files in st.session_state.items():
        if str(key).startswith(f"{page}.files."):
            files[:] = [file for file in files if not file.borrowed]


def ask_for(page: str, wanted: Input, is_table: Callable[[str, bytes], bool] | None = None) -> list[dict[str, Any]]:
    """Draw the uploader, and return its files as a request takes them. `is_table` lets documents be among them."""
    files, turn = held_files(page, wanted), f"{page}.turn.{wanted.name}"
    key = f"{turn}.{st.session_state.setdefault(turn, 0)}"

    def take() -> None:
        with errors_stored(f"{turn}.problem"):
            arriving = [file.getvalue() for file in st.session_state[key]]
            if wanted.most == 1 and len(arriving) > 1:
                raise InputError(f"This takes one file, and {len(arriving):,} were given. Add only the one to use.")
            check_files([*arriving, *(held.content for held in files if wanted.most > 1)])
            keep()
        st.session_state[turn] += 1  # A new key empties the uploader.

    def keep() -> None:
        for file in st.session_state[key]:
            new = HeldFile(file.name, file.getvalue(), is_new=True, original_name=file.name)
            new.is_document = is_table is not None and not is_table(new.name, new.content)
            # Two exports can both be called votes.csv, so a file replaces only its own copy.
            others = [held for held in files if (held.original_name, held.content) != (new.name, new.content)]
            if wanted.most > 1 and not new.is_document:
                new.name = _unused_name(new.name, {held.name for held in others})
            files[:] = [*others, new] if wanted.most > 1 else [new]

    with st.container(key=f"upload-{wanted.name}"):
        label = wanted.label + ("" if wanted.required else " (optional)")
        st.file_uploader(
            f"**{label}.** {wanted.help}",
            accept_multiple_files=True,
            key=key,
            on_change=take,
            max_upload_size=most_upload_mb(MAX_BYTES // 10**6),
        )
        show_stored_error(f"{turn}.problem")
        for file in files:
            if not file.is_document:
                _show_file(file, files, wanted)
        _show_documents(files)
    return [
        {"name": file.name, "content": file.content, "sheet": sheet, "columns": columns}
        for file in files
        for sheet, columns in (file.mappings or {None: {}}).items()
    ]


def show_preview(table: Table) -> None:
    names = pd.Index(table.columns[:PREVIEW_COLUMNS])
    distinct = [
        f"{name} ({place + 1})" if twice else name
        for place, (name, twice) in enumerate(zip(names, names.duplicated(), strict=True))
    ]
    rows = [[cell[:200] for cell in cells[:PREVIEW_COLUMNS]] for cells in table.rows[:PREVIEW_ROWS]]
    st.dataframe(pd.DataFrame(rows, columns=distinct), hide_index=True, alt=f"The first rows of {table.title}")


def _unused_name(name: str, taken: set[str]) -> str:
    ending = "".join(PurePath(name).suffixes[-2 if name.endswith(".gz") else -1 :])
    numbered = (f"{name.removesuffix(ending)} ({number}){ending}" for number in range(2, len(taken) + 2))
    return next(each for each in (name, *numbered) if each not in taken)


def _show_documents(files: list[HeldFile]) -> None:
    """Documents share one box, since there can be hundreds."""

    def remove() -> None:
        files[:] = [file for file in files if not file.is_document]

    if names := [file.name for file in files if file.is_document]:
        more = f" and {len(names) - NAMED_FILES:,} more" if len(names) > NAMED_FILES else ""
        listed = literal(", ".join(names[:NAMED_FILES]) + more)
        with flex_row(border=True):
            st.markdown(f":material/draft: **{formatting.count(len(names), 'file')}:** {listed}", width="stretch")
            st.button("Remove these", icon=":material/close:", type="tertiary", on_click=remove)


def _show_file(file: HeldFile, files: list[HeldFile], wanted: Input) -> None:
    with st.container(border=True):
        with flex_row():
            st.markdown(f":material/draft: **{literal(file.name)}**", width="stretch")
            starts_open = file.is_new and len(files) <= 2
            expanded = wanted.table and st.toggle("Preview and columns", starts_open, key=f"{file.key}.open")
            st.button("Remove", file.key, icon=":material/close:", type="tertiary", on_click=files.remove, args=[file])
        if wanted.table and (expanded or file.is_new):
            with errors_shown():
                _show_sheets(file, wanted, expanded)


def _show_sheets(file: HeldFile, wanted: Input, expanded: bool) -> None:
    previews = _previews(file, wanted)
    if not file.mappings.keys() & previews.keys():
        file.mappings = {next(iter(previews)): next(iter(file.mappings.values()), {})}
    if len(previews) > 1:
        chosen = st.multiselect(
            "Sheets to use", list(previews), list(file.mappings), max_selections=wanted.most, key=f"{file.key}.sheets"
        )
        file.mappings = {sheet: file.mappings.get(sheet, {}) for sheet in chosen} or file.mappings
    for sheet, mapping in file.mappings.items():
        table, count = previews[sheet]
        size = f"{formatting.count(count, 'row')} and {formatting.count(len(table.columns), 'column')}"
        size = formatting.count(count, "image") if isinstance(table, Pictures) else size
        st.caption(literal(f"Sheet {sheet}: {size}" if sheet else size))
        if expanded:
            show_preview(table)
            _map_columns(table, wanted, mapping, f"{file.key}.{sheet}")


def _map_columns(table: Table, wanted: Input, mapping: dict[str, str], key: str) -> None:
    """Record the analyst's choices of column in `mapping`. The other roles are matched by header."""
    try:
        table.cast([replace(role, required=False) for role in wanted.roles], mapping)
    except InputError as error:
        show_warnings(str(error))
    options = [NO_COLUMN, *dict.fromkeys(table.columns)]

    def remap(role: str) -> None:
        chosen = st.session_state[f"{key}.{role}"]
        mapping.update({other: "" for other, column in mapping.items() if column == chosen})
        mapping[role] = "" if chosen == NO_COLUMN else chosen

    with st.container(horizontal=True):
        for role in (role for role in wanted.roles if role.offered):
            menu = f"{key}.{role.name}"
            st.session_state[menu] = table.columns[table.roles[role.name]] if role.name in table.roles else NO_COLUMN
            st.selectbox(role.label or role.name, options, key=menu, on_change=remap, args=[role.name], width=260)


def _previews(file: HeldFile, wanted: Input) -> dict[str | None, tuple[Table, int]]:
    """The file is read only once, so its error is cached too."""
    if file.previews is None:
        try:
            file.previews = {
                table.sheet: (table.part(range(min(PREVIEW_ROWS, len(table.rows)))), len(table.row_numbers))
                for table in wanted.reader(file.name, file.content, wanted.roles, {}, None)
            }
        except InputError as error:
            file.previews, file.problem = {}, str(error)
    if not file.previews:
        raise InputError(file.problem or f"{file.name} is empty.")
    return file.previews
