"""The bytes and lines of a file or of standard input, gzipped or not."""

import codecs
import gzip
import io
import os
import select
import stat
import sys
import tempfile
import time
import weakref
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from operator import methodcaller
from typing import Any

from streambayes import limits
from streambayes.errors import BadRecord, Cause, Misconfigured

LONGEST_ROW = 4 * limits.RECORD_BYTES
"""Or line, or text file. It leaves room for the columns that are not used, and for wide encodings."""

_CUT = LONGEST_ROW + 8
_CHUNK_BYTES = 1 << 16
_PIPE_IN_MEMORY = 32 << 20
_GZIP_MAGIC = b"\x1f\x8b"

unmarked: Callable[[bytes], bytes] = methodcaller("removeprefix", codecs.BOM_UTF8)


class InputFile:
    """Each method reads from the top, and a file is open only meanwhile. Any failure raises `Misconfigured`."""

    def __init__(self, path: str, encoding: str, folder: str | None = None) -> None:
        self.path = "stdin" if path == "-" else path
        self.name = self.path.rpartition(os.sep)[2]
        self.encoding = encoding
        self.folder = folder
        """The name of the class folder that the file was found in."""
        self.modified = time.time()
        self.size: int | None = None
        """The bytes on disk. None for a pipe."""
        self.position = 0
        self.again = True
        """Whether it may be read again, for which what comes through a pipe is kept."""
        try:
            if path != "-" and stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116
                self.size, self.modified = status.st_size, status.st_mtime
                return
            self._pipe: Any = sys.stdin.buffer if path == "-" else io.FileIO(path)
        except OSError as error:
            raise self._unreadable(error) from None
        if not hasattr(self._pipe, "peek"):
            self._pipe = io.BufferedReader(self._pipe)
        self._unread = _unzipped(self._pipe)
        self._kept = tempfile.SpooledTemporaryFile(_PIPE_IN_MEMORY)  # noqa: SIM115
        for owned in [self._kept] if path == "-" else [self._kept, self._pipe]:
            weakref.finalize(self, owned.close)

    @property
    def is_waiting(self) -> bool:
        """Whether this is a pipe whose writer has nothing more for now."""
        try:
            return self.size is None and not select.select([self._pipe], [], [], 0)[0]
        except OSError, ValueError:  # not every system can tell
            return False

    def lines(self, *, raw: bool = False) -> Iterator[bytes]:
        """The lines in UTF-8, or `raw`, without their ends.

        A line over `LONGEST_ROW` is cut just past that, but for a last quote that tells a table whether a cell is open.
        """
        held, after_return = bytearray(), False
        for chunk in (
            self._chunks() if raw or codecs.lookup(self.encoding).name == "utf-8" else self._recoded()
        ):
            if after_return:
                chunk = chunk.removeprefix(b"\n")
            after_return = chunk.endswith(b"\r")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            *ended, rest = chunk.split(b"\n")
            if ended:
                ended[0], held = b"".join((held, ended[0])), bytearray()
                yield from ended if raw else map(unmarked, ended)  # on any line, as files get concatenated
            held += rest
            held[_CUT:] = b'"' * (held.count(b'"', _CUT) % 2)
        if held:
            yield bytes(held) if raw else unmarked(bytes(held))

    def text_lines(self) -> Iterator[str]:
        for number, line in enumerate(self.lines(), 1):
            yield (line.decode() if line.isascii() else self.text(line, number)) + "\n"

    def text(self, line: bytes, number: int) -> str:
        try:
            return line.decode("utf-8" if len(line) <= LONGEST_ROW else "latin-1")  # a cut splits characters
        except UnicodeError:
            raise Misconfigured(f"{self.path}:{number}: {wrong_encoding(self.encoding)}") from None

    def whole(self, most: int) -> bytes | BadRecord:
        chunks, size = [], 0
        for chunk in self._chunks():
            chunks.append(chunk)
            if (size := size + len(chunk)) > most:
                return too_long("file", most)
        return b"".join(chunks)

    def start(self) -> bytes:
        """The first few thousand bytes."""
        return unmarked(next(self._chunks(), b""))

    def _chunks(self) -> Iterator[bytes]:
        try:
            if self.size is not None:
                with io.BufferedReader(io.FileIO(self.path)) as file:
                    for chunk in _unzipped(file):
                        self.position = file.tell()
                        yield chunk
                return
            self._kept.seek(0)
            yield from iter(partial(self._kept.read, _CHUNK_BYTES), b"")
            for chunk in self._unread:
                if self.again:
                    self._kept.write(chunk)
                yield chunk
        except (OSError, EOFError, zlib.error) as error:
            raise self._unreadable(error) from None

    def _recoded(self) -> Iterator[bytes]:
        line = 1
        try:
            for text in codecs.iterdecode(self._chunks(), self.encoding):
                yield text.encode()
                line += text.count("\n")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise Misconfigured(f"{self.path}:{line}: {wrong_encoding(self.encoding)}") from None

    def _unreadable(self, error: Exception) -> Misconfigured:
        if isinstance(error, OSError) and not isinstance(error, gzip.BadGzipFile):
            return Misconfigured(f"{self.path} cannot be read: {error.strerror}.")
        return Misconfigured(f"{self.path} is damaged or cut short: {error}. Copy it again.")


def _unzipped(file: io.BufferedReader[Any]) -> Iterator[bytes]:
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
    while chunk := stream.read1(_CHUNK_BYTES):
        yield chunk


def too_long(what: str, most: int = LONGEST_ROW) -> BadRecord:
    return BadRecord(Cause.TOO_LARGE, f"The {what} is over the limit of {most:,} bytes.")


def tidy(text: str) -> str:
    """A whole document in one form, however it was saved."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()


def wrong_encoding(encoding: str) -> str:
    return f"This is not {encoding} text. Name its encoding with --encoding: gb18030, cp1252, utf-16, ..."
