"""Tells a file that is learned again from another of the same name, whose equal rows would get the same ids.

A model knows the files that it has learned by *receipts*: the markers of ids that never had a sample. As ordinary
statements, they outlast a refill, an export and an import.
"""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec
import xxhash

from streambayes.errors import Misconfigured
from streambayes.files.intake import FileRow, FileRows, batches
from streambayes.files.report import Report
from streambayes.model.samples import Entry
from streambayes.records.types import Statement

type Lookup = Callable[[list[str]], Mapping[str, Entry]]
"""Gives what a model holds under some ids."""
type _File = FileRows[Statement]


class Namesakes:
    """A file was learned before if its path was, or exactly its rows, or its inode with its first row.

    Only the rows whose ids come from their file's name count here, and a pipe is nobody's namesake.
    """

    def __init__(self, files: Sequence[_File], stored: Lookup) -> None:
        self._stored = stored
        self._names = {file: file.name.removesuffix(".gz") for file in files if file.size is not None}
        self._rows: Counter[_File] = Counter()
        self._inodes: dict[_File, str] = {}
        self._paths: dict[_File, str] = {}
        last: dict[str, str] = {}
        for file, name in self._names.items():
            # Repeats are counted across the files of one name, so a file's ids depend on those before it.
            self._paths[file] = last[name] = _receipt(
                last.get(name), os.fsencode(os.path.realpath(file.path))
            )

    def check(self, *, zeros: bool) -> None:
        """Raises `Misconfigured` if a file shares rows with another of its name. Only a doubt takes a pass."""
        held = self._stored([*self._paths.values(), *map(_receipt, self._names.values())])
        doubtful = {
            f: n for f, n in self._names.items() if _receipt(n) in held and self._paths[f] not in held
        }
        names = set(doubtful.values())
        shared: Counter[_File] = Counter()
        for file, rows in batches(
            [f for f, name in self._names.items() if name in names], Report(), zeros=zeros
        ):
            shared[file] += sum(
                entry.body is not None for entry in self._stored(self._add(file, rows)).values()
            )
        for file, name in doubtful.items():
            if shared[file] and self.closing(file) and self._missing(self._inodes[file]):
                raise Misconfigured(
                    f"{file.path} is not the {name} that the model has learned, and their equal rows "
                    f"({shared[file]:,}) would be taken for the same samples, so nothing was learned. To count both, "
                    """give this file a source of its own, as with --map "source='march'". If it is that file, """
                    "changed, add --rewrite."
                )
        self._rows.clear()

    def opening(self, file: _File, rows: list[FileRow[Statement]]) -> list[str]:
        """The receipts to write before a batch of a file."""
        is_first = file not in self._rows
        if file in self._names and self._add(file, rows) and is_first:
            return self._missing(self._paths[file], self._inodes[file], _receipt(self._names[file]))
        return []

    def closing(self, file: _File) -> list[str]:
        """Those to write after its last."""
        return self._missing(_receipt(str(self._rows[file]))) if file in self._rows else []

    def _add(self, file: _File, rows: list[FileRow[Statement]]) -> list[str]:
        """Takes the rows into the file's fingerprint, in which their order makes no difference. Gives their ids."""
        classes = {str(row.record.id): row.record.class_ for row in rows if row.id_from_name and row.record}
        if classes:
            if file not in self._rows:  # an inode outlasts a move, but is used again after a deletion
                self._inodes[file] = _receipt(str(Path(file.path).stat().st_ino), next(iter(classes)))
            self._rows[file] += sum(xxhash.xxh3_64_intdigest(f"{i} {c}".encode()) for i, c in classes.items())
        return list(classes)

    def _missing(self, *ids: str) -> list[str]:
        held = self._stored(list(ids))
        return [id_ for id_ in ids if id_ not in held]


def _receipt(*facts: object) -> str:
    return f"streambayes:file:{xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(facts))}"
