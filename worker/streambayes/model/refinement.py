"""What is fitted on a model's samples: its calibration, and a correction to its weights."""

from typing import Self

import msgspec
import xxhash

from streambayes.model.settings import Scoring

SCALE_SAMPLES = 2_000


class Signature(msgspec.Struct, frozen=True, array_like=True):
    """A class's most telling features, and how they stood at the fit."""

    class_: str
    samples: int
    hashes: bytes
    mass: float
    share: float


class Correction(msgspec.Struct, frozen=True):
    """score_c = gain · (the counters' score_c) + Σ x_i · (the feature's weight_c + its stem's weight_c)"""

    stem_length: int
    prior: str
    gain: float
    accuracy: float
    """On `held_out` samples, each answered by a fit that had not seen it."""
    held_out: int
    signatures: list[Signature]
    """One for each class, sorted. `columns` are places in this list."""
    hashes: bytes
    lengths: bytes
    """How many weights each hash has."""
    columns: bytes
    weights: bytes

    def suits(self, scoring: Scoring) -> bool:
        return scoring.refine and (scoring.stem_length, scoring.prior) == (self.stem_length, self.prior)


class Refinement(msgspec.Struct, frozen=True):
    scale: float
    """What scores are multiplied by before the softmax. It holds with the correction and without."""
    samples: int
    """How many it was fitted on."""
    accuracy: float
    """Of the counters alone, on samples that were each scored without their own counts."""
    correction: Correction | None = None
    """None under `--no-refine`."""

    @property
    def held_out(self) -> tuple[float, int]:
        """The accuracy on samples that were answered as if unseen, and their number."""
        if self.correction:
            return self.correction.accuracy, self.correction.held_out
        return self.accuracy, min(self.samples, SCALE_SAMPLES)

    def pack(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @property
    def id(self) -> str:
        return xxhash.xxh3_64_hexdigest(self.pack())

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return msgspec.msgpack.decode(packed, type=cls)
