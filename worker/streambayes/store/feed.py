"""The change feed. An entry carries new totals, not increments, so applying one twice does no harm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np

from streambayes import limits
from streambayes.model.count_table import CounterBatch
from streambayes.model.samples import Sample

_Total = Annotated[int, msgspec.Meta(ge=0, le=limits.MODEL_MASS)]
_NAMES = msgspec.msgpack.Decoder(list[tuple[str, list[str]]])
_TOTALS = msgspec.msgpack.Decoder(list[list[_Total]])
_SAMPLES = msgspec.msgpack.Decoder(dict[str, Sample | None])
_FIELDS = msgspec.msgpack.Decoder(dict[str, str])


class BrokenFeed(Exception):
    """The feed does not lead on from where the reader is: it was trimmed, rolled back or damaged."""


@dataclass
class FeedEntry:
    parent: str
    token: str
    totals: CounterBatch
    samples: dict[str, Sample | None]
    state: dict[bytes, bytes]
    """The fields of the state that the commit set."""

    @classmethod
    def read(cls, fields: Mapping[bytes, bytes]) -> FeedEntry:
        try:
            hashes = zip(_NAMES.decode(fields[b"names"]), _TOTALS.decode(fields[b"totals"]), strict=True)
            classes, spellings, *counts = [
                (class_, names, _fit(names, totals)) for (class_, names), totals in hashes
            ]
            state = {name.encode(): text.encode() for name, text in _FIELDS.decode(fields[b"state"]).items()}
            return cls(
                parent=msgspec.json.decode(fields[b"parent"], type=str),
                token=msgspec.json.decode(state[b"token"], type=str),
                totals=CounterBatch(
                    {class_: (names, np.array(totals, np.int64)) for class_, names, totals in counts},
                    dict(zip(*classes[1:], strict=True)),
                    dict(zip(*spellings[1:], strict=True)),
                ),
                samples=_SAMPLES.decode(fields[b"samples"]),
                state=state,
            )
        except (KeyError, ValueError, RecursionError, msgspec.DecodeError) as error:
            raise BrokenFeed(f"an entry cannot be read ({type(error).__name__})") from None


def joined(entries: Sequence[FeedEntry]) -> tuple[CounterBatch, dict[str, Sample | None]]:
    """Several entries' totals and samples as one update, in which the later value wins."""
    totals = CounterBatch()
    samples: dict[str, Sample | None] = {}
    parts: dict[str, tuple[list[str], list[Any]]] = {}
    for entry in entries:
        totals.classes |= entry.totals.classes
        totals.spellings |= entry.totals.spellings
        samples |= entry.samples
        for class_, (names, values) in entry.totals.features.items():
            all_names, all_values = parts.setdefault(class_, ([], []))
            all_names += names
            all_values.append(values)
    totals.features = {class_: (names, np.concatenate(values)) for class_, (names, values) in parts.items()}
    return totals, samples


def pack_names(counters: CounterBatch) -> bytes:
    features = [(class_, names) for class_, (names, _) in counters.features.items()]
    return msgspec.msgpack.encode([("", list(counters.classes)), ("", list(counters.spellings)), *features])


def pack_samples(samples: Mapping[str, Sample | None]) -> bytes:
    return msgspec.msgpack.encode(samples)


def _fit(names: list[str], totals: list[int]) -> list[int]:
    if len(names) != len(totals):
        raise ValueError("names and totals differ in number")
    return totals
