"""From a file, a folder or standard input to its schema and its rows."""

import os
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files import folders, formats
from streambayes.files.formats import FORMATS
from streambayes.files.identity import Identities
from streambayes.files.input_file import InputFile
from streambayes.files.report import Report
from streambayes.files.schema import Contents, Options, Schema
from streambayes.files.settings import Reading
from streambayes.files.tables.attributes import Attributes
from streambayes.records.batch import RecordBatch
from streambayes.records.mapping import FieldMapping
from streambayes.records.types import Article, Statement
from streambayes.settings import Mappings
lazy from streambayes.files.formats.mail import looks_like_mail

_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 4 << 20
_BY_EXTENSION = {extension: name for name, form in FORMATS.items() for extension in (name, *form.extensions)}


class FileRow[Record: (Article, Statement)](Struct, gc=False):
    """A record, or the reason that there is none. With neither, the row was filtered out."""

    place: str
    """`file:line`"""
    record: Record | None = None
    error: BadRecord | None = None
    id_from_name: bool = False


class FileRows[Record: (Article, Statement)]:
    """The rows of a file or folder. Statements come with an id, a source and a time; articles get none."""

    def __init__(self, path: str, options: Options[Record]) -> None:
        self.path = path
        self._options: Options[Record] = options
        self._members = folders.members(path) if path != "-" and Path(path).is_dir() else []
        self._finished_bytes = 0
        self._file: InputFile | None = None
        self.size: int | None
        """The bytes on disk. None for a pipe."""
        if self._members:
            self.name, self.schema = _printable(Path(path).resolve().name), Schema()
            self.size = sum(member.size for member in self._members)
        else:
            self._file = file = InputFile(path, options.reading.encoding)
            self._contents = _contents(file, options, in_folder=False)
            self.name, self.schema, self.size = _printable(file.name), self._contents.schema, file.size

    @property
    def position(self) -> int:
        return self._file.position if self._file else self._finished_bytes

    @property
    def is_waiting(self) -> bool:
        return self._file is not None and self._file.is_waiting

    def __iter__(self) -> Iterator[FileRow[Record]]:
        return self.read(Identities())

    def read(self, ids: Identities | None, *, zeros: bool = False) -> Iterator[FileRow[Record]]:
        """With `zeros`, the numbers that a sparse row omits are filled in, as a model of measurements needs.

        A pass without `ids` is a look ahead, after which even a pipe can be read again.
        """
        if self._file:
            self._file.again = ids is None
            return self._rows(self._file, self._contents, ids, zeros)
        return self._folder_rows(ids)

    def _folder_rows(self, ids: Identities | None) -> Iterator[FileRow[Record]]:
        self._finished_bytes = 0
        for member in self._members:
            try:
                file = InputFile(member.path, self._options.reading.encoding, member.folder)
                yield from self._rows(file, _contents(file, self._options, in_folder=True), ids, zeros=False)
            except Misconfigured as error:  # one file must not stop the rest
                yield FileRow(f"{_printable(member.path)}:1", error=BadRecord(Cause.MALFORMED, str(error)))
            self._finished_bytes += member.size

    def _rows(
        self, file: InputFile, contents: Any, ids: Identities | None, zeros: bool
    ) -> Iterator[FileRow[Record]]:
        schema, parts, parse = contents
        path, omitted = _printable(file.path), schema.zeros if zeros else None
        for line, part in parts():
            row: FileRow[Record] = FileRow(f"{path}:{line}")
            try:
                if isinstance(part, BadRecord):
                    raise part
                row.record = record = parse(part)
            except BadRecord as error:
                row.error, record = error.with_traceback(None), None
            if omitted and record and record.features is not None and omitted.keys() - record.features.keys():
                record.features = omitted | record.features
            if ids and isinstance(record, Statement):
                row.id_from_name = ids.complete(record, self.name, file.modified)
            yield row


def open_file[Record: (Article, Statement)](
    path: str | Path,
    kind: type[Record],
    reading: Reading = Reading(),  # noqa: B008
    mappings: Mappings = Mappings(),  # noqa: B008
    attributes: Attributes | None = None,
) -> tuple[Schema, FileRows[Record]]:
    """Reads any header of a file, a folder, or `-` for standard input, and leaves no file open.

    Share `attributes` among the files for one model, and their columns will match in any letter case.
    """
    try:
        "".encode(reading.encoding)
    except LookupError:
        raise Misconfigured(
            f"--encoding {reading.encoding}: there is no such text encoding. Try utf-8 or cp1252."
        ) from None
    stated = mappings.of(str(path))
    mapping = FieldMapping(stated.map, stated.where, only_mapped=False)
    rows = FileRows(str(path), Options(kind, reading, mapping, attributes or Attributes()))
    return rows.schema, rows


def open_files[Record: (Article, Statement)](
    paths: Sequence[str],
    kind: type[Record],
    reading: Reading,
    mappings: Mappings,
    known: Attributes,
    report: Report,
) -> list[FileRows[Record]]:
    """All at once, so that a wrong name or header stops all work."""
    if paths.count("-") > 1:
        raise Misconfigured("standard input (-) can be named only once")
    files = [open_file(path, kind, reading, mappings, known)[1] for path in paths]
    for file in files:
        for note in file.schema.notes:
            report.note(note)
    return files


def batches[Record: (Article, Statement)](
    files: Sequence[FileRows[Record]], report: Report, *, zeros: bool = False, prompt: bool = False
) -> Iterator[tuple[FileRows[Record], list[FileRow[Record]]]]:
    """Each file with batches of its rows. With `prompt`, rows that trickle in through a pipe do not wait."""
    sizes = [file.size for file in files]
    ids, done, total = Identities(), 0, None if None in sizes else sum(filter(None, sizes))
    for file in files:
        batch: list[FileRow[Record]] = []
        size = 0
        for row in file.read(ids, zeros=zeros):
            batch.append(row)
            if record := row.record:
                size += len(record.text or "") + 10 * (len(record.features or ()) + len(record.tags or ()))
            if len(batch) >= _BATCH_ROWS or size >= _BATCH_CHARACTERS or (prompt and file.is_waiting):
                yield file, batch
                batch, size = [], 0
                report.progress("reading", done + file.position, total)
        if batch:
            yield file, batch
        report.progress("reading", done := done + (file.size or 0), total)


def records_of[Record: (Article, Statement)](rows: Sequence[FileRow[Record]]) -> RecordBatch[Record]:
    return RecordBatch.of([row.error or row.record for row in rows])


def _contents(file: InputFile, options: Options[Any], *, in_folder: bool) -> Contents[Any]:
    """By the format that `--format`, the extension or else the file's start gives."""
    _, dot, extension = file.name.lower().removesuffix(".gz").rpartition(".")
    name = options.reading.format or _BY_EXTENSION.get(extension if dot else "")
    start = b"" if name and in_folder else file.start()
    if not name and file.size is None:
        name = "jsonl"
    elif not name and looks_like_mail(start):
        name = "mbox" if start.startswith(b"From ") and not in_folder else "eml"
    elif not name and not in_folder:
        raise Misconfigured(
            f"{file.path}: its name does not tell its format. Give --format, one of {', '.join(FORMATS)}. "
            "Unpack an archive first, and save a spreadsheet as CSV."
        )
    form = FORMATS[name or "text"]
    if in_folder and not form.in_folders:
        raise Misconfigured("A folder is read for texts and mails. Name a file of rows on its own.")
    return _function(form.function)(file, options)


@cache
def _function(name: str) -> Callable[[InputFile, Options[Any]], Contents[Any]]:
    return pkgutil.resolve_name(f"{formats.__name__}.{name}")  # type: ignore[no-any-return]


def _printable(name: str) -> str:
    """A file's name may hold bytes that are not text, which no record can carry."""
    return os.fsencode(name).decode(errors="replace")
