"""CSV and TSV."""

import csv
import re
from collections.abc import Container, Iterator
from functools import partial
from itertools import chain, islice, tee
from typing import Any

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.features.mapping import ARTICLE_FIELDS, FIELDS
from streambayes.files.census import Census
from streambayes.files.formats.base import Reader, Request
from streambayes.files.formats.cells import Cells
from streambayes.files.formats.columns import Columns, listed
from streambayes.files.formats.header import best_split, find_header
from streambayes.files.input import LONGEST_ROW, Input, too_long, wrong_encoding

_TELLING_COLUMNS = {"id", "class", "text", "tags", "features"}
_ALSO_MEASUREMENTS = ("weight", "time", "source")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_LONGEST_CELL = 2**31 - 1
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
        lines = file.text_lines()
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
        self._delimiter = delimiter
        self._header = self._start(chain(head, lines))
        self._columns = self._lay_out()
        self._cells = Cells(reading, points_may_group=delimiter == ";")
        self._unread = self._entries()
        if self._columns.features or request.mapping.fields.get("features"):
            self._settle_features()
        self.measurements = None if "features" in self._columns.fields else not self._columns.has_text
        self.notes = self._columns.notes
        if any(line.strip(f"\n {delimiter}") for line in head[: self._skipped]):
            self.notes += (f"{file.path}: the header is line {self._skipped + 1}; what is above is skipped.",)

    def entries(self) -> Iterator[tuple[int, Entry]]:
        return self._unread

    def parse(self, entry: Entry) -> dict[str, Any] | None:
        record = self._columns.record(self._row(entry))
        return None if record is None else self._cells.typed(record)

    def _start(self, lines: Iterator[str]) -> list[str]:
        """Go to the first row, and give the header."""
        reading = self.request.reading
        self._rows = _rows(
            islice(lines, self._skipped, None), self._skipped, self._delimiter, reading.quoting
        )
        return list(reading.header) or self._read_header()

    def _settle_features(self) -> None:
        """A feature holds what it does in the model, or else what most of its cells do."""
        columns, attributes = self._columns, self.request.attributes
        known = {
            name: nominal
            for name in map(columns.attribute, columns.features)
            if (nominal := attributes.is_nominal(name)) is not None
        }
        self._cells.named = {name for name, nominal in known.items() if nominal}
        is_new = len(known) < len(columns.features) or "features" in columns.fields
        censuses = self._censuses() if is_new and self.request.samples else {}
        self._cells.is_text = {name: census.is_text for name, census in censuses.items()} | known
        stated = set(map(columns.find, self.request.reading.nominal_columns))
        if columns.automatic and censuses:
            doubtful = {
                column: censuses.get(name, Census())
                for column in columns.features
                if column not in stated and (name := columns.attribute(column)) not in known
            }
            # In a file that was sorted by class, a row's number would give its class away.
            numbering = [
                c for c, census in doubtful.items() if census.is_row_number or _SAVED_INDEX.fullmatch(c)
            ]
            if 0 < len(numbering) < len(columns.features):
                self._columns = self._lay_out(unused=numbering)
            self._columns.refuse_free_text(doubtful)

    def _censuses(self) -> dict[str, Census]:
        """Takes a pass over the rows, once for each file. A pipe's are kept for the next."""
        file, taken = self.file, self.request.attributes.censuses
        if file.size is None:
            self._unread, ahead = tee(self._unread)
            return self._cells.census(self._feature_cells(ahead))
        if file.path not in taken:
            taken[file.path] = self._cells.census(self._feature_cells(self._entries()))
            self._start(file.text_lines())
        return taken[file.path]

    def _feature_cells(self, entries: Iterator[tuple[int, Entry]]) -> Iterator[tuple[str, str]]:
        """Those of filtered rows too, where no mapping stands in the way."""
        columns = self._columns
        names = [(columns.attribute(column), column) for column in columns.features]
        for _, entry in entries:
            try:
                row = self._row(entry)
                yield from [(name, cell) for name, column in names if (cell := row[column])]
                if "features" in columns.fields:
                    mapped = (columns.record(row) or {}).get("features")
                    if isinstance(mapped, dict):
                        yield from (pair for pair in mapped.items() if isinstance(pair[1], str))
            except BadRecord:
                continue

    def _entries(self) -> Iterator[tuple[int, Entry]]:
        yield from (row for row in self._rows if isinstance(row[1], BadRecord) or any(row[1]))

    def _row(self, entry: Entry) -> dict[str, str | None]:
        if isinstance(entry, BadRecord):
            raise entry
        width = len(self._header)
        if len(entry) < width or any(entry[width:]):
            raise BadRecord(
                Cause.MALFORMED,
                f"The number of cells is {len(entry)} in this row and {width} in the header. "
                "A cell that holds a delimiter or a line break needs double quotes.",
            )
        if entry[:width] == self._header:
            raise BadRecord(Cause.MALFORMED, "The row repeats the header. Name joined files one by one.")
        return {name: cell or None for name, cell in zip(self._header, entry, strict=False) if name}

    def _read_header(self) -> list[str]:
        path = self.file.path
        number, header = next(self._rows, (0, []))
        if isinstance(header, BadRecord):
            raise Misconfigured(f"{path}:{number}: the header cannot be read. {header.reason}")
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


def _rows(lines: Iterator[str], number: int, delimiter: str, quoting: str) -> Iterator[tuple[int, Entry]]:
    """The cells of each row, with the line that it starts on. `number` lines came before."""
    size = quotes = 0

    def bounded() -> Iterator[str]:
        """Ends with a row that is too long, of which the rest is skipped."""
        nonlocal number, size, quotes
        for line in lines:
            number, size, quotes = number + 1, size + len(line), quotes + line.count('"')
            if size <= LONGEST_ROW:
                yield line
            elif quoting == "none" or quotes % 2 == 0:
                return

    style: Any = csv.QUOTE_NONE if quoting == "none" else csv.QUOTE_MINIMAL
    parser = partial(csv.reader, delimiter=delimiter, quoting=style, skipinitialspace=True, strict=True)
    rows = parser(bounded())
    while True:
        start, size, quotes = number + 1, 0, 0
        try:
            yield start, [cell.strip() for cell in next(rows)]
        except (csv.Error, StopIteration) as error:
            if size > LONGEST_ROW:
                yield start, too_long(f"row, up to line {number},")
                rows = parser(bounded())
            elif isinstance(error, StopIteration):
                return
            else:
                advice = "If this file does not quote its cells, use --quoting none."
                yield (
                    start,
                    BadRecord(Cause.MALFORMED, f"Broken quotes, up to line {number}: {error}. {advice}"),
                )


class Tsv(Csv):
    usual_delimiter = "\t"
