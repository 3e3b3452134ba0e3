"""From files of samples to a model's settings and claims."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.features.records import Statement
from streambayes.files.attributes import Attributes
from streambayes.files.intake import Files
from streambayes.files.namesakes import Lookup, Namesakes
from streambayes.files.numbering import Numbering
from streambayes.files.reader import Row
from streambayes.files.report import Report
from streambayes.files.settings import Reading
from streambayes.models.claims import Claim, Claims, Merge
from streambayes.models.precision import measures, with_declared, with_precisions
from streambayes.models.samples import Entry
from streambayes.models.settings import Counting, Given, Settings
from streambayes.settings import Mappings


@dataclass
class Claimed:
    """The good rows of a batch."""

    numbering: Numbering | None
    claims: list[Claim] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    receipts: list[str] = field(default_factory=list)
    """Ids to forget before the rows are learned, by whose markers the model will know their file."""

    @property
    def ids(self) -> list[str]:
        return [claim.id for claim in self.claims if not isinstance(claim, Merge)]

    def check_ids(self, stored: Mapping[str, Entry]) -> None:
        """Raises `Misconfigured` if the rows would take the place of unrelated samples. Ask before learning them."""
        if self.numbering:
            self.numbering.check(self.claims, self.places, stored)


class SampleFiles(Files[Statement]):
    def __init__(
        self,
        paths: Sequence[str | Path],
        reading: Reading,
        mappings: Mappings,
        report: Report,
        attributes: Attributes | None = None,
        *,
        rewrite: bool = False,
    ) -> None:
        """With `rewrite`, a row replaces the sample of its id however unlike the two are."""
        distinct = {os.path.realpath(path): path for path in paths}
        super().__init__(list(distinct.values()), reading, mappings, Statement, report, attributes)
        self._rewrite = rewrite

    def settings(self, given: Given) -> Settings:
        """The settings for a new model of these files. A model of measurements takes a pass over them."""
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
        rows = (row for _, batch in self.batches(again=True, zeros=True) for row in batch)
        settings = with_precisions(stated, (row.record for row in rows if row.record))
        derived = settings.counting.attribute_precision.items() - stated.counting.attribute_precision.items()
        finer = sorted(derived) if settings.counting.derive_precision == "if-coarse" else []
        return settings, [f"{name}={precision:g}" for name, precision in finer]

    def claims(
        self, counting: Counting, *others: Counting, live: bool = False, stored: Lookup | None = None
    ) -> Iterator[Claimed]:
        """The rows as claims for a model, which `others` may learn too. Bad and filtered rows go to the report.

        Under a default algorithm numbers are counts, unless they are in a table of measurements or are bound
        for a `live` model's topic: those raise `Misconfigured`.
        """
        claims = Claims(counting.named)
        numberings = {} if self._rewrite else {path: Numbering(path, counting.named) for path in self.paths}
        zeros = any(map(measures, (counting, *others)))
        namesakes = Namesakes(self.names if stored else {}, stored or (lambda ids: {}))
        if not self._rewrite:
            namesakes.check(
                lambda only: ((p, _named(rows)) for p, rows in self.batches(zeros=zeros, only=only))
            )
        for path, rows in self.batches(zeros=zeros):
            batch = Claimed(numberings.get(path), receipts=namesakes.opening(path, _named(rows)))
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
            if batch.claims or batch.receipts:
                yield batch
        if receipts := [id_ for path in self.paths for id_ in namesakes.closing(path)]:
            yield Claimed(None, receipts=receipts)


def _named(rows: list[Row[Statement]]) -> list[Statement]:
    return [row.record for row in rows if row.record and row.id_from_name]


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
