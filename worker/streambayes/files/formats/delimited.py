"""CSV and TSV."""

import csv
import re
from collections.abc import Container, Iterator
from itertools import chain, islice
from typing import Any

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.features.mapping import ARTICLE_FIELDS, FIELDS
from streambayes.files.formats.base import Reader, Request
from streambayes.files.formats.cells import Cells
from streambayes.files.formats.columns import Columns, listed
from streambayes.files.formats.header import best_split, find_header
from streambayes.files.input import Input, wrong_encoding

_TELLING_COLUMNS = {"id", "class", "text", "tags", "features"}
_ALSO_MEASUREMENTS = ("weight", "time", "source")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_LONGEST_CELL = 2**31 - 1
_ROWS_SAMPLED = 50
_SAVED_INDEX = re.compile(r"Unnamed: \d+")
"""What pandas calls its own index, once it has read that back from a file."""

Entry = list[str] | BadRecord


class Csv(Reader[Entry]):
    """A table with a header row. The header shows which delimiter is in use."""

    usual_delimiter = ","

    def __init__(self, file: Input, request: Request) -> None:
        super().__init__(file, request)
        # The default of 128 KiB would cut an article in two. Records are limited when they are decoded.
        csv.field_size_limit(_LONGEST_CELL)
        reading = request.reading
        lines = file.lines()
        if reading.header:
            head, self._skipped = [next(lines, "")], 0
            delimiter = self.usual_delimiter
            if delimiter not in head[0]:
                delimiter = best_split(head[0], set(), delimiter).delimiter
        else:
            mapped = {name.casefold() for names in request.given.reads.values() for name in names}
            head, self._skipped, delimiter = find_header(
                lines, _TELLING_COLUMNS | mapped, self.usual_delimiter
            )
        self._rows = csv.reader(
            chain(head[self._skipped :], lines),
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if reading.quoting == "none" else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        self._header = list(reading.header) or self._read_header()
        self._columns = self._lay_out()
        self._cells = Cells(reading, points_may_group=delimiter == ";")
        self.measurements = None if "features" in self._columns.fields else not self._columns.has_text
        self._first = self._sample()
        self.notes = self._columns.notes
        if any(line.strip(f"\n {delimiter}") for line in head[: self._skipped]):
            self.notes += (f"{file.path}: the header is line {self._skipped + 1}; what is above is skipped.",)

    def entries(self) -> Iterator[tuple[int, Entry]]:
        return chain(self._first, self._entries())

    def _sample(self) -> list[tuple[int, Entry]]:
        """The first rows show what the columns hold, so that one odd row, such as units, spoils no other."""
        entries, columns = self._entries(), self._columns
        answers_at_once = self.file.size is None and not self.request.samples
        first = list(islice(entries, _ROWS_SAMPLED if columns.features and not answers_at_once else 0))
        rows = [dict(zip(self._header, cells, strict=False)) for _, cells in first if isinstance(cells, list)]
        stated = set(map(columns.find, self.request.reading.nominal_columns))
        doubtful = {}
        for column in columns.features:
            name = columns.attribute(column)
            cells = [cell for row in rows if (cell := row.get(column))]
            nominal = self.request.attributes.is_nominal(name)
            self._cells.expect(name, cells, nominal)
            if nominal is None and column not in stated:
                doubtful[column] = cells
        if columns.automatic and self.request.samples:
            numbering = [column for column, cells in doubtful.items() if _numbers_rows(column, cells)]
            if 0 < len(numbering) < len(columns.features):
                self._columns = self._lay_out(unused=numbering)
            self._columns.refuse_free_text(doubtful)
        return first

    def _entries(self) -> Iterator[tuple[int, Entry]]:
        while True:
            start = self._skipped + self._rows.line_num + 1
            try:
                cells = [cell.strip() for cell in next(self._rows)]
            except StopIteration:
                return
            except csv.Error as error:
                reason = (
                    f"Broken quotes, up to line {self._skipped + self._rows.line_num}: {error}. "
                    "If this file does not quote its cells, use --quoting none."
                )
                yield start, BadRecord(Cause.MALFORMED, reason)
            else:
                if any(cells):
                    yield start, cells

    def parse(self, entry: Entry) -> dict[str, Any] | None:
        if isinstance(entry, BadRecord):
            raise entry
        width = len(self._header)
        if len(entry) < width or any(entry[width:]):
            raise BadRecord(
                Cause.MALFORMED,
                f"The row has {len(entry)} cells and the header has {width}. "
                "A cell that holds a delimiter or a line break needs double quotes.",
            )
        if entry[:width] == self._header:
            raise BadRecord(Cause.MALFORMED, "The row repeats the header.")
        row = {name: cell or None for name, cell in zip(self._header, entry, strict=False) if name}
        record = self._columns.record(row)
        return None if record is None else self._cells.typed(record)

    def _read_header(self) -> list[str]:
        path = self.file.path
        try:
            header = [name.strip() for name in next(self._rows, [])]
        except csv.Error as error:
            raise Misconfigured(
                f"{path}:{self._skipped + 1}: broken quotes in the header: {error}."
            ) from None
        while header and not header[-1]:
            header.pop()
        if not header:
            raise Misconfigured(f"{path} is empty.")
        if any("\0" in name for name in header):
            raise Misconfigured(f"{path}: {wrong_encoding(self.file.encoding)}")
        if sum(bool(_NUMBER.fullmatch(name)) for name in header) > len(header) / 2 and not (
            self.request.given.fields or _TELLING_COLUMNS & {name.casefold() for name in header}
        ):
            raise Misconfigured(f"{path} starts with {listed(header)}, not a header. Give one with --header.")
        return header

    def _lay_out(self, unused: Container[str] = ()) -> Columns:
        """A column fills the field of its name."""
        request, path = self.request, self.file.path
        names = [name for name in self._header if name]
        defaults: dict[str, list[str]] = {}
        for name in names:
            if name.casefold() in (FIELDS if request.samples else (*ARTICLE_FIELDS, "class")):
                defaults.setdefault(name.casefold(), []).append(name)
        columns = Columns(path, names, defaults, [name for name in names if name not in unused], request)
        for field in _ALSO_MEASUREMENTS:
            if field in defaults.keys() - request.given.fields and columns.features and not columns.has_text:
                raise Misconfigured(
                    f"{path}: is {field!r} a feature, or each sample's own {field}? "
                    f"Add --map {field}= for a feature, or --map {field}={field} for the sample's."
                )
        return columns


class Tsv(Csv):
    usual_delimiter = "\t"


def _numbers_rows(column: str, cells: list[str]) -> bool:
    """In a file that is sorted by class, a row's number would give its class away."""
    counts = ([str(first + row) for row in range(_ROWS_SAMPLED)] for first in (0, 1))
    return cells in counts or bool(_SAVED_INDEX.fullmatch(column))
