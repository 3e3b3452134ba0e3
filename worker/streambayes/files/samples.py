"""From files of samples to a model's settings and operations."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from streambayes.algorithms.tabular.precision import measures, with_declared, with_precisions
from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.files.intake import FileRow, FileRows, batches, open_files, records_of
from streambayes.files.namesakes import Lookup, Namesakes
from streambayes.files.numbering import Numbering
from streambayes.files.report import Report
from streambayes.files.settings import Reading
from streambayes.files.tables.attributes import Attributes
from streambayes.files.tables.profile import FeatureSurvey
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Forget, Merge, Operation, Validator
from streambayes.learning.rules import Outcome
from streambayes.model.samples import Entry
from streambayes.model.settings import Counting, ModelOverrides, Settings
from streambayes.records.batch import RecordBatch
from streambayes.records.times import milliseconds, now_ms
from streambayes.records.types import Document, Statement
from streambayes.settings import Mappings


@dataclass
class SampleBatch:
    """The good rows of a batch."""

    numbering: Numbering | None
    receipts: list[str]
    """Ids to forget before the rows are learned, by whose markers the model will know their file."""
    operations: list[Operation] = field(default_factory=list)
    places: Sequence[str] = ()
    statements: Sequence[Any] = ()

    @property
    def ids(self) -> list[str]:
        return [operation.id for operation in self.operations if not isinstance(operation, Merge)]

    def check_ids(self, stored: Mapping[str, Entry]) -> None:
        """Raises `Misconfigured` if the rows would take the place of unrelated samples. Ask before learning them."""
        if self.numbering:
            self.numbering.check(self.operations, self.places, stored)


class SampleFiles:
    """The files that a command names. With `rewrite`, a row replaces the sample of its id however unlike they are."""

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
        self.paths = list({os.path.realpath(path): str(path) for path in paths}.values())
        self.reading, self.report, self.attributes = reading, report, attributes or Attributes()
        self._files = open_files(self.paths, Statement, reading, mappings, self.attributes, report)
        self._rewrite = rewrite

    def batches(self) -> Iterator[tuple[FileRows[Statement], list[FileRow[Statement]]]]:
        return batches(self._files, self.report)

    def settings(self, overrides: ModelOverrides) -> Settings:
        """The settings for a new model of these files."""
        if not overrides.counting.get("algorithm") and all(map(_is_table, self._files)):
            overrides = ModelOverrides(overrides.counting | {"algorithm": "mixed"}, overrides.scoring)
            self.report.note(
                "This is a table with no text or tags, so the algorithm is `mixed`, which reads numbers as "
                "measurements. If they are counts, pass --algorithm weighted."
            )
        declared: dict[str, list[str]] = {}
        for file in self._files:
            for name, values in file.schema.nominal.items():
                declared[name] = list(dict.fromkeys([*declared.get(name, ()), *values]))
        stated = with_declared(overrides.new(), declared)
        columns = (column for file in self._files for column in _survey(file).numbers.items())
        settings = with_precisions(
            stated, (Document(features={n: v}) for n, values in columns for v in values)
        )
        finer = settings.counting.attribute_precision.items() - stated.counting.attribute_precision.items()
        if finer and settings.counting.derive_precision == "if-coarse":
            named = ", ".join(f"{name}={precision:g}" for name, precision in sorted(finer)[:10])
            self.report.note(f"Columns with a narrow range get a finer precision ({len(finer)}): {named}.")
        return settings

    def operations(
        self, counting: Counting, *others: Counting, live: bool = False, stored: Lookup | None = None
    ) -> Iterator[SampleBatch]:
        """The rows as operations for a model, which `others` may learn too. Bad and filtered rows go to the report.

        Under a default algorithm numbers are counts, unless they are in a table of measurements or are bound
        for a `live` model's topic: those raise `Misconfigured`. So does a namesake of a file that is `stored`.
        """
        validator, zeros = Validator(counting.named), any(map(measures, (counting, *others)))
        numberings = {} if self._rewrite else {path: Numbering(path, counting.named) for path in self.paths}
        tables = set(filter(_is_table, self._files)) if counting.algorithm is None else set()
        namesakes = Namesakes(self._files if stored else [], stored or (lambda ids: {}))
        if not self._rewrite:
            namesakes.check(zeros=zeros)
        for file, rows in batches(self._files, self.report, zeros=zeros):
            places = [row.place for row in rows]
            if file in tables or (live and counting.algorithm is None):
                _refuse_numbers(rows, table=file in tables, live=live)
            made = records_of(rows).map(partial(_operation, validator))
            batch = SampleBatch(
                numberings.get(file.path),
                namesakes.opening(file, rows),
                self.report.kept(made, places),
                made.pick(places),
                made.pick([row.record for row in rows]),
            )
            if batch.operations or batch.receipts:
                yield batch
        if receipts := [id_ for file in self._files for id_ in namesakes.closing(file)]:
            yield SampleBatch(None, receipts)

    def learn_into(self, model: LocalModel) -> Counter[Outcome]:
        outcomes: Counter[Outcome] = Counter()
        held = model.entries
        for batch in self.operations(
            model.settings.counting, stored=lambda ids: {i: held[i] for i in ids if i in held}
        ):
            batch.check_ids(held)
            if batch.receipts:
                model.learn([Forget(id_, now_ms()) for id_ in batch.receipts])
            outcomes.update(self.report.kept(RecordBatch.of(model.learn(batch.operations)), batch.places))
        return outcomes


def _is_table(file: FileRows[Statement]) -> bool:
    if file.schema.measurements is None:
        file.schema.measurements = _survey(file, until_text=True).is_table
    return file.schema.measurements


def _survey(file: FileRows[Statement], *, until_text: bool = False) -> FeatureSurvey:
    """Takes a pass over the rows, unless one has been taken."""
    if file.schema.survey is None:
        survey = FeatureSurvey()
        for row in file.read(None, zeros=True):
            survey.add(row.record)
            if until_text and survey.has_text:
                return survey
        file.schema.survey = survey
    return file.schema.survey


def _operation(validator: Validator, statement: Statement) -> Operation:
    """Every statement has been given a time, and each that has content an id."""
    if statement.upkeep:
        raise BadRecord(Cause.INVALID_FIELD, "the field `streambayes` is for upkeep commands, not for files")
    try:
        return validator.validate(statement, "", 0)
    except BadRecord:
        try:
            milliseconds(statement.time or 0)
        except BadRecord as bad:
            advice = "write it as 2026-03-14, or ignore it with --map time="
            raise BadRecord(bad.cause, f"{bad.reason}; {advice}") from None
        raise


def _refuse_numbers(rows: list[FileRow[Statement]], *, table: bool, live: bool) -> None:
    features = ((row.place, row.record.features or {}) for row in rows if row.record)
    if not (place := next((at for at, own in features if float in map(type, own.values())), None)):
        return
    algorithm = "mixed" if table else "weighted"
    way_out = (
        f"Start a learner with `streambayes run --model NEW --algorithm {algorithm}`, and learn into that. "
        "Or, to fill a model that is still empty, learn with --model-file FILE and then `streambayes import FILE`"
        if live
        else "Learn it into a model of its own, or pass --algorithm weighted if the numbers are counts"
    )
    raise Misconfigured(
        f"{place} has numbers that look like {'measurements' if table else 'counts'}, but the model is for "
        f"text and tags: no algorithm was named for it. {way_out}."
    )
