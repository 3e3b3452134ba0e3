"""Samples as they are stored: enough to take their counts out again."""

import struct
import threading
from compression import zstd
from functools import partial

import msgspec
import xxhash

from streambayes.features.records import Document

_HEADER = struct.Struct("<qQB")  # time, digest of the content, flags
HEADER_BYTES = _HEADER.size
_KEYED, _REPLACED, _COMPRESSED = 1, 2, 4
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

    def header(self) -> bytes:
        """The start of the packed entry, and enough to tell it from any other."""
        return self.pack()[:HEADER_BYTES]

    def pack(self) -> bytes:
        body = self.body or _NO_BODY
        flags = _KEYED * self.keyed + _REPLACED * self.replaced + _COMPRESSED * body.compressed
        return _HEADER.pack(self.time, body.digest, flags) + body.packed

    @classmethod
    def unpack(cls, stored: bytes) -> Entry:
        time, digest, flags = _HEADER.unpack_from(stored)
        packed = stored[HEADER_BYTES:]
        body = Body(digest, bool(flags & _COMPRESSED), packed) if packed else None
        return cls(time, body, bool(flags & _KEYED), bool(flags & _REPLACED))


_NO_BODY = Body(0, False, b"")
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Sample).decode
