"""The bytes and lines of a file or of standard input, gzipped or not."""

import gzip
import io
import select
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from streambayes.errors import Misconfigured

_GZIP_MAGIC = b"\x1f\x8b"
_PREVIEW_BYTES = 4096


class Input:
    """An open file, to be read once. Whatever keeps it from being read raises `Misconfigured`."""

    def __init__(self, path: Path, encoding: str, folder: str | None = None) -> None:
        self.folder = folder
        """The name of the class folder that the file was found in."""
        self.is_stdin = str(path) == "-"
        self.path = Path("stdin") if self.is_stdin else path
        self.encoding = encoding
        self.modified = time.time()
        self.size: int | None = None
        """The bytes on disk. None for a pipe."""
        self._opened = ExitStack()
        with self._explaining_failures():
            if self.is_stdin:
                self._raw = cast(io.BufferedReader, sys.stdin.buffer)
            else:
                self._raw = self._opened.enter_context(path.open("rb"))
                if path.is_file():
                    status = path.stat()
                    self.size, self.modified = status.st_size, status.st_mtime
            self._bytes: io.BufferedReader | gzip.GzipFile = self._raw
            if not hasattr(self._raw, "peek"):  # a stand-in for standard input
                self._bytes = self._raw = io.BufferedReader(self._raw)
            if self._raw.peek(2).startswith(_GZIP_MAGIC):
                self._bytes = self._opened.enter_context(gzip.GzipFile(fileobj=self._raw))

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
        except (OSError, ValueError):  # not every system can tell
            return False

    def lines(self) -> Iterator[str]:
        """The text, without a byte-order mark, and with every kind of line end as a line feed."""
        return self._decode(self._as_text(self.encoding))

    def byte_lines(self) -> Iterator[bytes]:
        """The bytes, with every kind of line end as a line feed."""
        with self._explaining_failures():
            yield from (line.encode("latin-1") for line in self._as_text("latin-1"))

    def read(self) -> bytes:
        with self._explaining_failures():
            return self._bytes.read()

    def preview(self) -> bytes:
        """The first few thousand bytes, which are left to be read."""
        with self._explaining_failures():
            return self._bytes.peek(_PREVIEW_BYTES)

    def close(self) -> None:
        self._opened.close()

    def _as_text(self, encoding: str) -> io.TextIOWrapper:
        text = io.TextIOWrapper(self._bytes, encoding)
        # Left attached, the wrapper would close standard input when it is collected.
        self._opened.callback(lambda: text.closed or text.detach())
        return text

    def _decode(self, text: io.TextIOWrapper) -> Iterator[str]:
        done = 0
        with self._explaining_failures():
            try:
                for line in text:
                    yield line.removeprefix("\ufeff")  # on any line, as files get concatenated
                    done += 1
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    done += error.object.count(b"\n", 0, error.start)
                raise Misconfigured(f"{self.path}:{done + 1}: {wrong_encoding(self.encoding)}") from None

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Misconfigured(f"{self.path} is damaged or cut short: {error}.") from None
        except OSError as error:
            raise Misconfigured(f"{self.path} cannot be read: {error.strerror}.") from None


def tidy(text: str) -> str:
    """A whole document in one form, however it was saved."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip()


def wrong_encoding(encoding: str) -> str:
    return f"This is not {encoding} text. Name its encoding with --encoding: gb18030, cp1252, utf-16, ..."
