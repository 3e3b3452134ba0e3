"""JSON Lines: on each line, a record as it would be on a topic."""

from collections.abc import Iterator

from streambayes import limits
from streambayes.errors import Misconfigured
from streambayes.files.formats.base import Reader
from streambayes.files.input import too_long


class JsonLines(Reader[bytes]):
    measurements = None

    def entries(self) -> Iterator[tuple[int, bytes]]:
        for number, line in enumerate(self.file.lines(), 1):
            if number == 1 and (line.strip() in (b"[", b"{") or line.startswith(b"[{")):
                raise Misconfigured(
                    f"{self.file.path} is one JSON document, not JSON Lines. "
                    "Put each record on a line of its own, as `jq -c '.[]'` does for an array."
                )
            if self.file.text(line, number).strip():
                yield number, line

    def parse(self, entry: bytes) -> bytes:
        if len(entry) > limits.RECORD_BYTES:
            raise too_long("line", limits.RECORD_BYTES)
        return entry
