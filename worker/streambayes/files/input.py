"""The bytes and lines of a file or of standard input, gzipped or not."""

import gzip
import io
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from typing import cast

from streambayes.errors import Misconfigured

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
        self._text: io.TextIOWrapper | None = None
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

    def lines(self, encoding: str | None = None) -> Iterator[str]:
        """The text, without a byte-order mark, and with every kind of line end as a line feed.

        Each call starts at the top, so a pipe takes only one.
        """
        done = 0
        try:
            if self._text:
                self._text.detach()
                self._bytes.seek(0)
            self._text = io.TextIOWrapper(self._bytes, encoding or self.encoding)
            for line in self._text:
                yield line.removeprefix("\ufeff")  # on any line, as files get concatenated
                done += 1
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                done += error.object.count(b"\n", 0, error.start)
            raise Misconfigured(f"{self.path}:{done + 1}: {wrong_encoding(self.encoding)}") from None
        except _FAILURES as error:
            raise self._unreadable(error) from None

    def read(self) -> bytes:
        try:
            return self._bytes.read()
        except _FAILURES as error:
            raise self._unreadable(error) from None

    def preview(self) -> bytes:
        """The first few thousand bytes, which are left to be read."""
        try:
            return self._bytes.peek(_PREVIEW_BYTES)
        except _FAILURES as error:
            raise self._unreadable(error) from None

    def close(self) -> None:
        if self._text and not self._text.closed:
            self._text.detach()  # or else it would close standard input when it is collected
        self._text = None
        if not self._is_stdin:
            self._raw.close()

    def _unreadable(self, error: Exception) -> Misconfigured:
        if isinstance(error, OSError) and not isinstance(error, gzip.BadGzipFile):
            return Misconfigured(f"{self.path} cannot be read: {error.strerror}.")
        return Misconfigured(f"{self.path} is damaged or cut short: {error}. Copy it again.")


def tidy(text: str) -> str:
    """A whole document in one form, however it was saved."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()


def wrong_encoding(encoding: str) -> str:
    return f"This is not {encoding} text. Name its encoding with --encoding: gb18030, cp1252, utf-16, ..."
