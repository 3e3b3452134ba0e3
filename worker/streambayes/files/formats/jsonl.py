"""JSON Lines: on each line, a record as it would be on a topic."""

from collections.abc import Iterator

from streambayes.errors import Misconfigured
from streambayes.files.formats.base import Reader


class JsonLines(Reader[str]):
    measurements = None

    def entries(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self.file.lines(), 1):
            if number == 1 and (line.strip() in ("[", "{") or line.startswith("[{")):
                raise Misconfigured(
                    f"{self.file.path} is one JSON document, not JSON Lines. "
                    "Put each record on a line of its own, as `jq -c '.[]'` does for an array."
                )
            if line.strip():
                yield number, line

    def parse(self, entry: str) -> bytes:
        return entry.encode()
