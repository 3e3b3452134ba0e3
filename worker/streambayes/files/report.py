"""What a command hears while files are read."""

from streambayes.errors import BadRecord, Cause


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

    def progress(self, what: str, done: int, total: int | None) -> None:
        """How far a piece of work has come."""
