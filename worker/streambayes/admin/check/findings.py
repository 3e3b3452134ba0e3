"""What `streambayes check` has to say."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from streambayes.errors import StreambayesError


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]
    text: str


class Findings(list[Finding]):
    def ok(self, text: str) -> None:
        self.append(Finding("ok", text))

    def note(self, text: str) -> None:
        """Worth knowing, but no obstacle."""
        self.append(Finding("note", text))

    def problem(self, text: str) -> None:
        if (finding := Finding("problem", text)) not in self:
            self.append(finding)

    @property
    def problems(self) -> int:
        return sum(finding.level == "problem" for finding in self)

    @contextmanager
    def trying(self, kind: type[StreambayesError] = StreambayesError) -> Iterator[None]:
        """An error ends the block and becomes a problem, so that one fault does not hide the next."""
        try:
            yield
        except kind as error:
            self.problem(str(error))
