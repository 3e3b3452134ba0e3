"""From the files that a command names to batches of records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from streambayes.errors import Misconfigured
from streambayes.features.mapping import Mapping
from streambayes.features.records import Article, Statement
from streambayes.files.attributes import Attributes
from streambayes.files.identity import Identities
from streambayes.files.reader import Row, Source, open_source
from streambayes.files.report import Report
from streambayes.files.settings import Reading
from streambayes.settings import Mappings

_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 4 << 20


class Files[Record: (Article, Statement)]:
    """Some files, folders or pipes. Each is opened at once, so that a wrong name or header stops all work."""

    def __init__(
        self,
        paths: Sequence[str | Path],
        reading: Reading,
        mappings: Mappings,
        kind: type[Record],
        report: Report,
        attributes: Attributes | None = None,
    ) -> None:
        if list(map(str, paths)).count("-") > 1:
            raise Misconfigured("standard input (-) can be named only once")
        self.paths = list(map(str, paths))
        self.report = report
        self.names: dict[str, str] = {}
        """The name of each file or folder that is no pipe."""
        self.tables: set[str] = set()
        """The paths that are tables of measurements."""
        self.declared: dict[str, dict[str, None]] = {}
        """The values that the headers declare for each nominal attribute."""
        self.attributes = attributes or Attributes()
        """Hand it to the next `Files` for the same model, and their columns will match in any letter case."""
        self.reading, self._mappings = reading, mappings
        self._kind: type[Record] = kind
        self._opened: dict[str, Source[Record]] = {}
        """Pipes cannot be opened again, and folders are slow to list."""
        self._kept: dict[str, list[Row[Record]]] = {}
        sizes = [self._survey(path) for path in self.paths]
        self._size = None if None in sizes else sum(filter(None, sizes))

    def batches(
        self, *, again: bool = False, zeros: bool = False, only: list[str] | None = None
    ) -> Iterator[tuple[str, list[Row[Record]]]]:
        """Each path with batches of its rows, in order. Reading `again` later means keeping a pipe's rows.

        With `zeros`, the numbers that a sparse row omits are spelled out, as a model of measurements needs.
        """
        done = 0
        identities = Identities()
        for path in self.paths if only is None else only:
            if path in self._kept:
                yield from ((path, batch) for batch in _batches(self._kept[path]))
                continue
            with self._opened.pop(path, None) or self._open(path) as source:
                is_pipe = source.bytes_total is None
                if again and is_pipe:
                    self._kept[path] = []
                # Articles that trickle in are answered as they come.
                prompt = is_pipe and self._kind is not Statement
                rows = source.rows(identities, zeros=zeros)
                for batch in _batches(rows, (lambda: source.is_waiting) if prompt else None):
                    if path in self._kept:
                        self._kept[path] += batch
                    yield path, batch
                    self.report.progress("reading", done + source.bytes_done, self._size)
                done += source.bytes_total or 0

    def _survey(self, path: str) -> int | None:
        source = self._open(path)
        if source.bytes_total is not None:
            self.names[path] = source.name
        for note in source.notes:
            self.report.note(note)
        if self._kind is Statement and source.measurements:
            self.tables.add(path)
        for name, values in (source.schema.nominal if source.schema else {}).items():
            self.declared.setdefault(name, {}).update(dict.fromkeys(values))
        if source.bytes_total is None or source.is_folder:
            self._opened[path] = source
        else:
            source.close()
        return source.bytes_total

    def _open(self, path: str) -> Source[Record]:
        given = self._mappings.of(path)
        mapping = Mapping(given.map, given.where, only_mapped=False)
        return open_source(path, self.reading, mapping, self._kind, self.attributes)


def _batches[Record: (Article, Statement)](
    rows: Iterable[Row[Record]], is_due: Callable[[], bool] | None = None
) -> Iterator[list[Row[Record]]]:
    batch: list[Row[Record]] = []
    size = 0
    for row in rows:
        batch.append(row)
        if record := row.record:
            size += len(record.text or "") + 10 * (len(record.features or ()) + len(record.tags or ()))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_CHARACTERS or (is_due and is_due()):
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
