"""The bytes and lines of a file or of standard input, gzipped or not."""

import codecs
import gzip
import io
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from functools import partial
from typing import cast

from streambayes import limits
from streambayes.errors import BadRecord, Cause, Misconfigured

LONGEST_ROW = 4 * limits.RECORD_BYTES
"""Or line, or text file. It leaves room for the columns that are not used, and for wide encodings."""

_CUT = LONGEST_ROW + 8
_CHUNK_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_PREVIEW_BYTES = 4096
_FAILURES = OSError, EOFError, zlib.error


class Input:
    """An open file. Whatever keeps it from being read raises `Misconfigured`."""

    def __init__(self, path: str, encoding: str, folder: str | None = None) -> None:
        self.folder = folder
        """The name of the class folder that the file was found in."""
        self._is_stdin = path == "-"
        self.path = "stdin" if self._is_stdin else path
        self.name = self.path.rpartition(os.sep)[2]
        self.encoding = encoding
        self.modified = time.time()
        self.size: int | None = None
        """The bytes on disk. None for a pipe."""
        try:
            if self._is_stdin:
                self._raw = cast(io.BufferedReader, sys.stdin.buffer)
                if not hasattr(self._raw, "peek"):  # a stand-in for standard input
                    self._raw = io.BufferedReader(self._raw)
            else:
                self._raw = io.BufferedReader(io.FileIO(path))
                if stat.S_ISREG((status := os.fstat(self._raw.fileno())).st_mode):
                    self.size, self.modified = status.st_size, status.st_mtime
            is_gzip = self._raw.peek(2).startswith(_GZIP_MAGIC)
        except OSError as error:
            raise self._unreadable(error) from None
        self._bytes = gzip.GzipFile(fileobj=self._raw) if is_gzip else self._raw

    @property
    def position(self) -> int:
        """How many of `size` bytes have been read."""
        if self.size is None:
            return 0
        return self.size if self._raw.closed else self._raw.tell()

    @property
    def is_waiting(self) -> bool:
        try:
            return self.size is None and not select.select([self._raw], [], [], 0)[0]
        except OSError, ValueError:  # not every system can tell
            return False

    def lines(self, *, raw: bool = False) -> Iterator[bytes]:
        """The lines in UTF-8, or `raw`, without their ends. Each call starts at the top, so a pipe takes only one.

        A line over `LONGEST_ROW` is cut just past that, but for a last quote that tells a table whether a cell is open.
        """
        held, after_return = bytearray(), False
        for chunk in self._chunks(raw):
            if after_return:
                chunk = chunk.removeprefix(b"\n")
            after_return = chunk.endswith(b"\r")
            *ended, rest = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
            if ended:
                ended[0], held = b"".join((held, ended[0])), bytearray()
                yield from ended if raw else map(unmarked, ended)  # on any line, as files get concatenated
            held += rest
            held[_CUT:] = b'"' * (held.count(b'"', _CUT) % 2)
        if held:
            yield bytes(held) if raw else unmarked(bytes(held))

    def text_lines(self) -> Iterator[str]:
        for number, line in enumerate(self.lines(), 1):
            yield self.text(line, number) + "\n"

    def text(self, line: bytes, number: int) -> str:
        try:
            return line.decode("utf-8" if len(line) <= LONGEST_ROW else "latin-1")  # a cut splits characters
        except UnicodeError:
            raise Misconfigured(f"{self.path}:{number}: {wrong_encoding(self.encoding)}") from None

    def read(self, most: int) -> bytes:
        """The whole file, or enough to show that it has over `most` bytes."""
        try:
            return self._bytes.read(most + 1)
        except _FAILURES as error:
            raise self._unreadable(error) from None

    def _chunks(self, raw: bool) -> Iterator[bytes]:
        done = 0
        try:
            if self.size is not None:
                self._bytes.seek(0)
            chunks = iter(partial(self._bytes.read1, _CHUNK_BYTES), b"")
            if raw or codecs.lookup(self.encoding).name == "utf-8":
                yield from chunks
            else:
                for text in codecs.iterdecode(chunks, self.encoding):
                    yield text.encode()
                    done += text.count("\n")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                done += error.object.count(b"\n", 0, error.start)
            raise Misconfigured(f"{self.path}:{done + 1}: {wrong_encoding(self.encoding)}") from None
        except _FAILURES as error:
            raise self._unreadable(error) from None

    def preview(self) -> bytes:
        """The first few thousand bytes, which are left to be read."""
        try:
            return self._bytes.peek(_PREVIEW_BYTES)
        except _FAILURES as error:
            raise self._unreadable(error) from None

    def close(self) -> None:
        if not self._is_stdin:
            self._raw.close()

    def _unreadable(self, error: Exception) -> Misconfigured:
        if isinstance(error, OSError) and not isinstance(error, gzip.BadGzipFile):
            return Misconfigured(f"{self.path} cannot be read: {error.strerror}.")
        return Misconfigured(f"{self.path} is damaged or cut short: {error}. Copy it again.")


def unmarked(content: bytes) -> bytes:
    return content.removeprefix(codecs.BOM_UTF8)


def too_long(what: str, most: int = LONGEST_ROW) -> BadRecord:
    return BadRecord(Cause.TOO_LARGE, f"The {what} is over the limit of {most:,} bytes.")


def tidy(text: str) -> str:
    """A whole document in one form, however it was saved."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()


def wrong_encoding(encoding: str) -> str:
    return f"This is not {encoding} text. Name its encoding with --encoding: gb18030, cp1252, utf-16, ..."
