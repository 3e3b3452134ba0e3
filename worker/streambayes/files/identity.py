"""Gives the statements of a file the id, source and time that they lack."""

import msgspec
import xxhash

from streambayes.records.types import Statement

_encode = msgspec.msgpack.Encoder(order="sorted").encode


class Identities:
    """Completes the statements of one pass over some files.

    An id is a hash of the source, the content, and which repeat of that content the row is. So duplicates
    count, a rerun does not, and rows may be added or reordered. The class and weight are left out of it, so
    that fixing one and learning the file again corrects the sample instead of adding another. Files that
    share a source are counted as one, or equal rows in them would pass for one sample.
    """

    def __init__(self) -> None:
        self._seen: dict[int, int] = {}

    def complete(self, statement: Statement, name: str, modified: float) -> bool:
        """`name` and `modified`, in epoch seconds, are its file's. Gives whether its id came from that name."""
        unnamed = statement.source is None
        if statement.source is None:
            statement.source = name
        if statement.time is None:
            statement.time = int(modified * 1000)
        content = (statement.text or None, statement.tags or None, statement.features or None)
        if statement.id is None and any(content):
            digest = xxhash.xxh3_128_intdigest(_encode((statement.source.removesuffix(".gz"), content)))
            repeat = self._seen[digest] = self._seen.get(digest, -1) + 1
            statement.id = f"{digest:032x}-{repeat}"
            return unnamed
        return False
