"""A change, packed for `commit.lua`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgpack

from streambayes import limits
from streambayes.learning.change import Change
from streambayes.learning.rules import class_limit
from streambayes.model.algorithm import algorithm_for
from streambayes.model.metadata import random_id
from streambayes.model.refinement import Refinement
from streambayes.model.samples import HEADER_BYTES
from streambayes.offsets import Moves
from streambayes.records.times import now_ms
from streambayes.settings import WorkerSettings
from streambayes.store import feed
from streambayes.store.keys import Keys
from streambayes.store.state import Published, State, state_fields

PAUSE = "pause"
"""The lease that holds back every commit that changes samples."""
_RULES = {"settings", "window", "windows_ended"}


class Commit(NamedTuple):
    keys: list[str]
    args: tuple[bytes, bytes, bytes]
    frees: bool
    """It stores no sample and no new id, so it may run when Redis is full."""
    memory: int
    """About the most that Redis's memory can grow by."""


def pack_commit(
    keys: Keys, state: State, change: Change, moves: Moves, amend: Mapping[str, Any], running: WorkerSettings
) -> Commit:
    """`amend` holds new values for attributes of `state`, but for `refinement` the thing itself, or None."""
    counting, counters = state.settings.counting, change.increments
    expect = state_fields(format=state.format, generation=state.generation)
    if change.aliases is not None:
        amend = {**amend, "aliases": change.aliases}
        expect |= state_fields(aliases=state.aliases)
    if change.horizons:
        amend = {**amend, "horizon": change.horizons.samples, "marker_horizon": change.horizons.markers}
    published: list[str | bytes] | None = None
    if "refinement" in amend:
        refinement: Refinement | None = amend["refinement"]
        named = Published(refinement.id, now_ms()) if refinement else None
        published = [named.id, refinement.pack()] if named and refinement else []
        amend = {**amend, "refinement": named, "scale": refinement.scale if refinement else None}
    if _RULES & amend.keys():
        amend = {**amend, "epoch": state.epoch + 1}
    versions = {"epoch": state.epoch} if change.entries or moves or "epoch" in amend else {}
    if (change.entries and state.is_windowed) or ("settings" in amend and counters.features):
        versions["revision"] = state.revision  # the change rests on other samples than its own
    read_from = {partition: move.start for partition, move in moves.items()}
    increments = [
        list(counters.classes.values()),
        list(counters.spellings.values()),
        *(values.tolist() for _, values in counters.features.values()),
    ]
    shows = change.samples or amend.keys() - {"learned_until"}  # in the feed, and so in the version
    plan = {
        "expect": expect,
        "versions": versions,
        "erases": any(held.body for id_, held in change.assumed.items() if id_ in change.samples),
        "cursors": {
            field: b"" if text == b"null" else text for field, text in state_fields(cursors=read_from).items()
        },
        "set": state_fields(cursors={partition: move.end for partition, move in moves.items()}, **amend),
        "refinement": published,
        "increments": increments,
        "mass": counters.mass,
        "mass_limit": limits.MODEL_MASS,
        "class_limit": class_limit(counting, running.max_classes),
        "token": state_fields(token=random_id())["token"] if shows else None,
        "feed_bytes": running.feed_bytes,
        **_entries(change),
    }
    samples = change.samples if algorithm_for(counting).reads_samples else {}
    # Redis's Lua knows only MessagePack's old string type, which holds any bytes.
    args = msgpack.packb(plan, use_bin_type=False), feed.pack_names(counters), feed.pack_samples(samples)
    fixed = (
        keys.state,
        keys.lease(PAUSE),
        keys.feed,
        keys.samples,
        keys.times,
        keys.markers,
        keys.refinement,
        keys.classes,
        keys.spellings,
    )
    memory = 2 * sum(map(len, args)) + 70 * len(counters) + 200 * len(change.entries)
    frees = (
        not published
        and not any(change.samples.values())
        and all(id_ in change.assumed for id_, entry in change.entries.items() if entry)
    )
    return Commit([*fixed, *map(keys.counts, counters.features)], args, frees, memory)


def _entries(change: Change) -> dict[str, Any]:
    headers, removed = [], []
    former_samples: list[str] = []
    former_markers: list[str] = []
    entries: list[str | bytes] = []
    times: list[str] = []
    markers: list[str] = []
    for id_, entry in change.entries.items():
        held = change.assumed.get(id_)
        headers.append(held.header() if held else b"")
        if held and not (entry and bool(entry.body) == bool(held.body)):
            (former_samples if held.body else former_markers).append(id_)
        if entry:
            entries += id_, entry.pack()
            (times if entry.body else markers).extend((str(entry.time), id_))
        else:
            removed.append(id_)
    return {
        "ids": list(change.entries),
        "headers": headers,
        "header_bytes": HEADER_BYTES,
        "entries": entries,
        "removed": removed,
        "times": times,
        "markers": markers,
        "former_samples": former_samples,
        "former_markers": former_markers,
    }
