"""An analyst's files as documents. One that cannot be read becomes a document that says why."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from steerboard.core.errors import InputError
from steerboard.detect.labels import LABEL, TEXT, authors_of
from steerboard.files import archives
from steerboard.files.documents import read_document
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, Table, is_table, open_table
from steerboard.kinds.detect import imports
from steerboard.kinds.detect.request import Document, check_count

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
    """The files' documents, in order. If the only file is a table or zip that cannot be read, that is an error."""
    intake, sources = Intake(), list(sources)
    for source, label in zip(sources, _numbered([source.name for source in sources]), strict=True):
        intake.take(source, label, alone=len(sources) == 1)
    documents = [document for file in intake.files for document in file.documents]
    short_ids = [document.id for document in documents]
    _tell_apart(intake.files)
    # Another tool's result names a document without knowing which zip it was in.
    counts = Counter(short_ids)
    renamed = {short: each.id for short, each in zip(short_ids, documents, strict=True) if counts[short] == 1}
    for result in intake.results:
        result.id = renamed.get(result.id, result.id)
    imports.attach(intake.results, documents)
    return documents


@dataclass
class File:
    documents: list[Document]
    long_ids: list[str]  # For when another file has a document with the same id.
    archive: str | None  # The zip that it came from.


class Intake:
    def __init__(self) -> None:
        self.files: list[File] = []
        self.results: list[imports.Imported] = []
        self._count = 0

    def take(self, source: Source, label: str, *, alone: bool = False, archive: str | None = None) -> None:
        """Add a file's documents. `label` is its name, with a number if other uploads have that name."""
        name, holds_many = source.name, is_table(Path(source.name))
        try:
            content = source.read()
            if archives.is_archive(name, content):
                holds_many = True
                if archive:
                    raise InputError(f"{name} is a zip inside a zip. Unpack it first.")
                for inner, read in archives.members(name, content):
                    self.take(Source(inner, read), inner, archive=label)
            elif imports.holds_results(name, content):
                self.results += imports.read_results(name, content)
            elif holds_many:
                table = open_table(name, content, ROLES, source.columns, source.sheet)
                self._keep(File(_rows(table), _row_ids(table, label, long=True), archive))
            else:
                text, warnings = read_document(name, content)
                self._keep(File([Document(id=name, text=text, warnings=warnings)], [label], archive))
        except InputError as error:
            if alone and holds_many:
                raise
            self._keep(File([Document(id=name, unreadable=str(error))], [label], archive))
        if self._count:
            check_count(self._count)

    def _keep(self, file: File) -> None:
        self.files.append(file)
        self._count += len(file.documents)


def _numbered(names: list[str]) -> list[str]:
    counts, seen = Counter(names), Counter[str]()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(f"{name} ({seen[name]})" if counts[name] > 1 else name)
    return labels


def _tell_apart(files: list[File]) -> None:
    """Lengthen ids until no two files share one. With several zips, each id starts with its zip's name."""
    several_zips = len({file.archive for file in files} - {None}) > 1
    holders = Counter(each for file in files for each in {document.id for document in file.documents})
    for file in files:
        is_shared = any(holders[document.id] > 1 for document in file.documents)
        folder = f"{file.archive}/" if file.archive and (several_zips or is_shared) else ""
        for document, long_id in zip(file.documents, file.long_ids, strict=True):
            document.id = folder + (long_id if is_shared else document.id)


def _row_ids(table: Table, file_name: str, *, long: bool = False) -> list[str]:
    names = table.column("id") if "id" in table.roles else [""] * len(table.rows)
    place = ", sheet ".join(filter(None, [file_name, table.sheet]))
    return [
        (f"{place}/" if long else "") + name.strip() if name.strip() else f"{place}, row {number}"
        for number, name in enumerate(names, 1)
    ]


def _rows(table: Table) -> list[Document]:
    labels = labels_in(table) if "label" in table.roles else [""] * len(table.rows)
    known, ids = authors_of(labels), _row_ids(table, Path(table.name).name)
    documents = []
    for name, text, label, author in zip(ids, table.column("text"), labels, known, strict=True):
        unknown = label.strip() and not author and any(known)
        warnings = [f"Its label '{label[:40]}' is not human, llm or mixed, so it is not counted."] if unknown else []
        documents.append(Document(id=name, text=text, known=author, warnings=warnings))
    return documents
