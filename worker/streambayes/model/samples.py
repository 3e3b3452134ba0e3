"""Samples as they are stored: enough to take their counts out again."""

import struct
import threading
from compression import zstd
from functools import partial

import msgspec
import xxhash

from streambayes.records.types import Document

_HEADER = struct.Struct("<qQB")  # time, digest of the content, flags
HEADER_BYTES = _HEADER.size
_TIMES, _ENTERED_AT = struct.Struct("<qq"), struct.Struct("<q")
_KEYED, _REPLACED, _COMPRESSED, _RESTATED, _MORE_TIMES, _ENTERED = 1, 2, 4, 8, 16, 32
_WORTH_COMPRESSING = 512


class _Compressor(threading.local):
    """Making one costs more than using it, and threads cannot share one."""

    def __init__(self) -> None:
        self.compress = partial(zstd.ZstdCompressor(level=1).compress, mode=zstd.ZstdCompressor.FLUSH_FRAME)


_compressor = _Compressor()


class Sample(Document, kw_only=True, array_like=True, gc=False):
    """A checked sample. Its text is free of markup, so its features never depend on an HTML library."""

    spelling: str
    weight: int
    """In thousandths."""
    source: str | None = None


class Body(msgspec.Struct, frozen=True, gc=False):
    """A sample, packed. Equal digests mean equal samples."""

    digest: int
    compressed: bool
    packed: bytes

    @classmethod
    def of(cls, sample: Sample) -> Body:
        packed = _encode(sample)
        digest = xxhash.xxh3_64_intdigest(packed)
        if len(packed) >= _WORTH_COMPRESSING and len(small := _compressor.compress(packed)) < len(packed):
            return cls(digest, True, small)
        return cls(digest, False, packed)

    def sample(self) -> Sample:
        return _decode(zstd.decompress(self.packed) if self.compressed else self.packed)


class Entry(msgspec.Struct, frozen=True, gc=False):
    """The latest word on one id. With no body, it is the marker that a forget leaves."""

    time: int
    body: Body | None
    keyed: bool = False
    """Its Kafka key was its id, so a tombstone with that key means it."""
    replaced: bool = False
    """It took the place of a different sample."""
    restated: bool = False
    """It took the place of a sample of an earlier time, different or not."""
    postdated: int = 0
    """The time that its statement gave, if that was still to come."""
    overruled: int = 0
    """The same of the last such statement that it replaced, by which copies of that are known."""
    entered: int = 0
    """A window has let go of whatever was said of this id before then."""

    def header(self) -> bytes:
        """The start of the packed entry, and enough to tell it from any other."""
        body = self.body or _NO_BODY
        flags = _KEYED * self.keyed + _REPLACED * self.replaced + _RESTATED * self.restated
        flags += _COMPRESSED * body.compressed + (_MORE_TIMES if self.postdated or self.overruled else 0)
        return _HEADER.pack(self.time, body.digest, flags + _ENTERED * bool(self.entered))

    def pack(self) -> bytes:
        times = _TIMES.pack(self.postdated, self.overruled) if self.postdated or self.overruled else b""
        entered = _ENTERED_AT.pack(self.entered) if self.entered else b""
        return self.header() + times + entered + (self.body or _NO_BODY).packed

    @classmethod
    def unpack(cls, stored: bytes) -> Entry:
        time, digest, flags = _HEADER.unpack_from(stored)
        times = _TIMES.unpack_from(stored, HEADER_BYTES) if flags & _MORE_TIMES else (0, 0)
        start = HEADER_BYTES + _TIMES.size * bool(flags & _MORE_TIMES)
        if flags & _ENTERED:
            times += _ENTERED_AT.unpack_from(stored, start)
            start += _ENTERED_AT.size
        packed = stored[start:]
        body = Body(digest, bool(flags & _COMPRESSED), packed) if packed else None
        return cls(time, body, bool(flags & _KEYED), bool(flags & _REPLACED), bool(flags & _RESTATED), *times)


_NO_BODY = Body(0, False, b"")
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Sample).decode
