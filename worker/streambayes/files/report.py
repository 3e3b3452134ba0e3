"""What a command hears while files are read."""

from collections.abc import Sequence

from streambayes.errors import BadRecord, Cause
from streambayes.records.batch import RecordBatch


class Report:
    """This one only counts; a command's prints."""

    def __init__(self) -> None:
        self.bad_rows = 0
        self.filtered = 0
        self.causes: set[Cause] = set()

    def note(self, text: str) -> None:
        """Something was decided that the user may want to know."""

    def bad(self, place: str, error: BadRecord) -> None:
        self.bad_rows += 1
        self.causes.add(error.cause)

    def kept[Record](self, batch: RecordBatch[Record], places: Sequence[str]) -> list[Record]:
        """The records of a batch of rows, once those that it has left out are counted."""
        self.filtered += batch.filtered
        for at, error in batch.rejects.items():
            self.bad(places[at], error)
        return batch.records

    def progress(self, what: str, done: int, total: int | None) -> None:
        """How far a piece of work has come."""
