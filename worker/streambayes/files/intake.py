"""From the files that a command names to batches of records, and to a model's settings and claims."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.features.decoding import Record
from streambayes.features.mapping import Mapping
from streambayes.features.records import Statement
from streambayes.files.attributes import Attributes
from streambayes.files.reader import Row, Source, open_source
from streambayes.files.settings import Reading
from streambayes.models.claims import Claim, Claims
from streambayes.models.settings import Counting, Given, Settings
from streambayes.settings import Mappings

_BATCH_ROWS, _BATCH_CHARACTERS = 10_000, 4 << 20


class Report:
    """Hears what happens while files are read. This one only counts; a command's prints."""

    def __init__(self) -> None:
        self.bad_rows = 0
        self.filtered = 0
        self.causes: set[Cause] = set()

    def note(self, text: str) -> None:
        """Something was decided that the user may want to know."""

    def bad(self, place: str, error: BadRecord) -> None:
        self.bad_rows += 1
        self.causes.add(error.cause)

    def progress(self, what: str, done: int, total: int | None) -> None:
        """How far a piece of work has come."""


class Files(Generic[Record]):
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
        self.tables: set[str] = set()
        """The paths that are tables of measurements."""
        self.declared: dict[str, dict[str, None]] = {}
        """The values that the headers declare for each nominal attribute."""
        self.attributes = attributes or Attributes()
        """Hand it to the next `Files` for the same model, and their columns will match in any letter case."""
        self.reading, self._mappings = reading, mappings
        self._kind: type[Record] = kind
        self._pipes: dict[str, Source[Record]] = {}
        self._kept: dict[str, list[Row[Record]]] = {}
        sizes = [self._survey(path) for path in self.paths]
        self._size = None if None in sizes else sum(filter(None, sizes))

    def batches(self, *, again: bool = False) -> Iterator[tuple[str, list[Row[Record]]]]:
        """Each path with batches of its rows, in order. Reading `again` later means keeping a pipe's rows."""
        done = 0
        for path in self.paths:
            if path in self._kept:
                yield from ((path, batch) for batch in _batches(self._kept[path]))
                continue
            with self._pipes.get(path) or self._open(path) as source:
                # Articles that trickle in are answered as they come.
                prompt = path in self._pipes and self._kind is not Statement
                for batch in _batches(source, (lambda: source.is_waiting) if prompt else None):
                    if again and path in self._pipes:
                        self._kept.setdefault(path, []).extend(batch)
                    yield path, batch
                    self.report.progress("reading", done + source.bytes_done, self._size)
                done += source.bytes_total or 0

    def _survey(self, path: str) -> int | None:
        source = self._open(path)
        for note in source.notes:
            self.report.note(note)
        if self._kind is Statement and source.measurements:
            self.tables.add(path)
        for name, values in (source.schema.nominal if source.schema else {}).items():
            self.declared.setdefault(name, {}).update(dict.fromkeys(values))
        if source.bytes_total is None:
            self._pipes[path] = source
        else:
            source.__exit__()
        return source.bytes_total

    def _open(self, path: str) -> Source[Record]:
        given = self._mappings.of(path)
        mapping = Mapping(given.map, given.where, only_mapped=False)
        return open_source(path, self.reading, mapping, self._kind, self.attributes)


@dataclass
class Claimed:
    """The good rows of a batch."""

    claims: list[Claim] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)


class SampleFiles(Files[Statement]):
    def __init__(
        self,
        paths: Sequence[str | Path],
        reading: Reading,
        mappings: Mappings,
        report: Report,
        attributes: Attributes | None = None,
    ) -> None:
        super().__init__(paths, reading, mappings, Statement, report, attributes)

    def settings(self, given: Given) -> Settings:
        """The settings for a new model of these files. A model of measurements takes a pass over them."""
        from streambayes.models.precision import with_declared

        if not given.counting.get("algorithm") and self.tables == set(self.paths):
            given = Given(given.counting | {"algorithm": "mixed"}, given.scoring)
            self.report.note(
                "This is a table with no text or tags, so the algorithm is `mixed`, which reads numbers as "
                "measurements. If they are counts, pass --algorithm weighted."
            )
        stated = with_declared(given.new(), {name: list(values) for name, values in self.declared.items()})
        settings, finer = self.fit(stated)
        if finer:
            named = ", ".join(finer[:10])
            self.report.note(f"Columns with a narrow range get a finer precision ({len(finer)}): {named}.")
        return settings

    def fit(self, stated: Settings) -> tuple[Settings, list[str]]:
        """The settings with derived precisions, and NAME=PRECISION for each column that would have collapsed."""
        from streambayes.models.precision import with_precisions

        rows = (row for _, batch in self.batches(again=True) for row in batch)
        settings = with_precisions(stated, (row.record for row in rows if row.record))
        derived = settings.counting.attribute_precision.items() - stated.counting.attribute_precision.items()
        finer = sorted(derived) if settings.counting.derive_precision == "if-coarse" else []
        return settings, [f"{name}={precision:g}" for name, precision in finer]

    def claims(self, counting: Counting, *, live: bool = False, again: bool = False) -> Iterator[Claimed]:
        """The rows as claims. Bad and filtered rows go to the report.

        Under a default algorithm numbers are counts, unless they are in a table of measurements or are bound
        for a `live` model's topic: those raise `Misconfigured`.
        """
        claims = Claims(counting.named)
        for path, rows in self.batches(again=again):
            batch = Claimed()
            doubtful = counting.algorithm is None and (live or path in self.tables)
            for row in rows:
                statement = row.record
                if statement is None:
                    if row.error:
                        self.report.bad(row.place, row.error)
                    else:
                        self.report.filtered += 1
                    continue
                if doubtful and any(isinstance(v, float) for v in (statement.features or {}).values()):
                    raise _unnamed_algorithm(row.place, table=path in self.tables, live=live)
                try:
                    batch.claims.append(_claim(statement, claims))
                except BadRecord as error:
                    self.report.bad(row.place, error)
                    continue
                batch.places.append(row.place)
                batch.statements.append(statement)
            if batch.claims:
                yield batch


def _batches(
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


def _claim(statement: Statement, claims: Claims) -> Claim:
    """The reader has given a time to every statement, and an id to each that has content."""
    if statement.upkeep:
        raise BadRecord(Cause.INVALID_FIELD, "the field `streambayes` is for upkeep commands, not for files")
    try:
        return claims.of(statement, "", 0)
    except BadRecord as error:
        if error.reason.startswith("`time`"):
            raise BadRecord(
                error.cause, f"{error.reason}; write it as 2026-03-14, or ignore it with --map time="
            ) from None
        raise


def _unnamed_algorithm(place: str, *, table: bool, live: bool) -> Misconfigured:
    algorithm = "mixed" if table else "weighted"
    way_out = (
        f"Start a learner with `streambayes run --model NEW --algorithm {algorithm}`, and learn into that. "
        "Or, to fill a model that is still empty, learn with --model-file FILE and then `streambayes import FILE`"
        if live
        else "Learn it into a model of its own, or pass --algorithm weighted if the numbers are counts"
    )
    return Misconfigured(
        f"{place} has numbers that look like {'measurements' if table else 'counts'}, but the model is for "
        f"text and tags: no algorithm was named for it. {way_out}."
    )
