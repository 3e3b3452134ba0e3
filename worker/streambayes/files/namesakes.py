"""Tells a file that is learned again from another of the same name, whose equal rows would get the same ids.

A model knows the files that it has learned by *receipts*: the markers of ids that never had a sample. As ordinary
statements, they outlast a refill, an export and an import.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
import xxhash

from streambayes.errors import Misconfigured
from streambayes.features.records import Statement
from streambayes.models.samples import Entry

type Lookup = Callable[[list[str]], Mapping[str, Entry]]
"""Gives what a model holds under some ids."""


class Namesakes:
    """A file was learned before if its path was, or exactly its rows, or its inode with its first row.

    `names` gives the name of each file, in order. The statements meant here are those whose ids come from that name.
    """

    def __init__(self, names: Mapping[str, str], stored: Lookup) -> None:
        self._stored = stored
        self._names = {path: name.removesuffix(".gz") for path, name in names.items()}
        self._rows: Counter[str] = Counter()
        self._inodes: dict[str, str] = {}
        self._paths: dict[str, str] = {}
        last: dict[str, str] = {}
        for path, name in self._names.items():
            # Repeats are counted across the files of one name, so a file's ids depend on those before it.
            self._paths[path] = last[name] = _receipt(last.get(name), os.fsencode(os.path.realpath(path)))

    def check(self, read: Callable[[list[str]], Iterable[tuple[str, list[Statement]]]]) -> None:
        """Raises `Misconfigured` if a file shares rows with another of its name. Only a doubt takes a pass."""
        held = self._stored([*self._paths.values(), *map(_receipt, self._names.values())])
        doubtful = {
            p: n for p, n in self._names.items() if _receipt(n) in held and self._paths[p] not in held
        }
        names = set(doubtful.values())
        shared: Counter[str] = Counter()
        for path, statements in read([path for path, name in self._names.items() if name in names]):
            self._add(path, statements)
            entries = self._stored([str(statement.id) for statement in statements])
            shared[path] += sum(entry.body is not None for entry in entries.values())
        for path, name in doubtful.items():
            if shared[path] and self.closing(path) and self._missing(self._inodes[path]):
                raise Misconfigured(
                    f"{path} is not the {name} that the model has learned, and their equal rows ({shared[path]:,}) "
                    "would be taken for the same samples, so nothing was learned. To count both, give this file a "
                    """source of its own, as with --map "source='march'". If it is that file, changed, add --rewrite."""
                )
        self._rows.clear()

    def opening(self, path: str, statements: Sequence[Statement]) -> list[str]:
        """The receipts to write before a batch of a file."""
        is_first = path not in self._rows
        self._add(path, statements)
        if is_first and path in self._rows:
            return self._missing(self._paths[path], self._inodes[path], _receipt(self._names[path]))
        return []

    def closing(self, path: str) -> list[str]:
        """Those to write after its last."""
        return self._missing(_receipt(str(self._rows[path]))) if path in self._rows else []

    def _add(self, path: str, statements: Sequence[Statement]) -> None:
        if statements and path in self._names:
            if path not in self._rows:  # an inode outlasts a move, but is used again after a deletion
                self._inodes[path] = _receipt(str(Path(path).stat().st_ino), statements[0].id)
            self._rows[path] += sum(
                xxhash.xxh3_64_intdigest(f"{s.id} {s.class_}".encode()) for s in statements
            )

    def _missing(self, *ids: str) -> list[str]:
        held = self._stored(list(ids))
        return [id_ for id_ in ids if id_ not in held]


def _receipt(*facts: object) -> str:
    return f"streambayes:file:{xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(facts))}"
