"""Samples as they are stored: enough to take their counts out again."""

import struct
from typing import NamedTuple

import msgspec
import xxhash
import zstandard

from streambayes.features.records import Document

_HEADER = struct.Struct("<qQB")  # time, digest of the content, flags
HEADER_BYTES = _HEADER.size
_KEYED, _REPLACED, _COMPRESSED = 1, 2, 4
_WORTH_COMPRESSING = 512


class Sample(Document, kw_only=True, array_like=True, gc=False):
    """A checked sample. Its text is free of markup, so its features never depend on an HTML library."""

    spelling: str
    weight: int
    """In thousandths."""
    source: str | None = None


class Body(NamedTuple):
    """A sample, packed. Equal digests mean equal samples."""

    digest: int
    compressed: bool
    packed: bytes

    @classmethod
    def of(cls, sample: Sample) -> "Body":
        packed = _encode(sample)
        digest = xxhash.xxh3_64_intdigest(packed)
        if len(packed) >= _WORTH_COMPRESSING and len(small := zstandard.compress(packed, 1)) < len(packed):
            return cls(digest, True, small)
        return cls(digest, False, packed)

    def sample(self) -> Sample:
        return _decode(zstandard.decompress(self.packed) if self.compressed else self.packed)


class Entry(NamedTuple):
    """The latest word on one id. With no body, it is the marker that a forget leaves."""

    time: int
    body: Body | None
    keyed: bool = False
    """Its Kafka key was its id, so a tombstone with that key means it."""
    replaced: bool = False
    """It took the place of a different sample."""

    def header(self) -> bytes:
        """The start of the packed entry, and enough to tell it from any other."""
        digest, compressed, _ = self.body or (0, False, b"")
        flags = _KEYED * self.keyed | _REPLACED * self.replaced | _COMPRESSED * compressed
        return _HEADER.pack(self.time, digest, flags)

    def pack(self) -> bytes:
        return self.header() + self.body.packed if self.body else self.header()

    @classmethod
    def unpack(cls, stored: bytes) -> "Entry":
        time, digest, flags = _HEADER.unpack_from(stored)
        packed = stored[HEADER_BYTES:]
        body = Body(digest, bool(flags & _COMPRESSED), packed) if packed else None
        return cls(time, body, bool(flags & _KEYED), bool(flags & _REPLACED))


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Sample).decode
