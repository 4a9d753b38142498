"""An analyst's files as documents. One that cannot be read becomes a document that says why."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from steerboard.detect import imports
from steerboard.detect.request import Document, check_count
from steerboard.errors import InputError
from steerboard.files import archives
from steerboard.files.documents import read_document
from steerboard.files.tables import Role, Table, is_table, open_table
from steerboard.methods.pald.labels import LABEL, TEXT, authors_of

ROLES = (TEXT, Role("id", "Name", ("name", "filename", "file", "essay_id")), LABEL)


@dataclass(frozen=True)
class Source:
    name: str
    read: Callable[[], bytes]
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


def is_table_of_texts(name: str, content: bytes) -> bool:
    try:
        return is_table(Path(name)) and not imports.holds_results(name, content)
    except InputError:  # The table's reader will name the fault.
        return True


def gather(sources: Iterable[Source]) -> list[Document]:
    """In the order given. A table or a zip that is the only file, and cannot be read, is an error instead."""
    intake, sources = Intake(), list(sources)
    for source in sources:
        intake.take(source, alone=len(sources) == 1)
    imports.attach(intake.results, intake.documents)
    return intake.documents


class Intake:
    def __init__(self) -> None:
        self.documents: list[Document] = []
        self.results: list[imports.Imported] = []

    def take(self, source: Source, *, alone: bool = False, zipped: bool = False) -> None:
        name, holds_many = source.name, is_table(Path(source.name))
        try:
            content = source.read()
            if archives.is_archive(name, content):
                holds_many = True
                if zipped:
                    raise InputError(f"{name} is a zip inside a zip. Unpack it first.")
                for inner, read in archives.members(name, content):
                    self.take(Source(inner, read), zipped=True)
            elif imports.holds_results(name, content):
                self.results += imports.read_results(name, content)
            elif holds_many:
                self.documents += _rows(open_table(name, content, ROLES, source.columns, source.sheet))
            else:
                text, warnings = read_document(name, content)
                self.documents.append(Document(id=name, text=text, warnings=warnings))
        except InputError as error:
            if alone and holds_many:
                raise
            self.documents.append(Document(id=name, unreadable=str(error)))
        if self.documents:
            check_count(len(self.documents))


def _rows(table: Table) -> list[Document]:
    blank = [""] * len(table.rows)
    ids, labels = (table.column(role) if role in table.roles else blank for role in ("id", "label"))
    known, place = authors_of(labels), ", sheet ".join(filter(None, [Path(table.name).name, table.sheet]))
    return [
        Document(
            id=name.strip() or f"{place}, row {number}",
            text=text,
            known=author,
            warnings=[f"Its label '{label[:40]}' is not human, llm or mixed, so it is not counted."]
            if label.strip() and not author and any(known)
            else [],
        )
        for number, (name, text, label, author) in enumerate(
            zip(ids, table.column("text"), labels, known, strict=True), 1
        )
    ]
