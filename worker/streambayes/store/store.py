"""One model in Redis."""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from streambayes.errors import Conflict, Loss, Misconfigured, Outage
from streambayes.learning.change import Change
from streambayes.learning.rules import ModelSummary
from streambayes.model.count_table import CounterBatch
from streambayes.model.metadata import FORMAT, Place, random_id
from streambayes.model.refinement import Refinement
from streambayes.model.samples import Entry
from streambayes.offsets import Moves
from streambayes.settings import Services, WorkerSettings
from streambayes.store.commit import PAUSE, Commit, pack_commit
from streambayes.store.connection import START_OVER, Connection
from streambayes.store.feed import FeedEntry
from streambayes.store.keys import Keys
from streambayes.store.state import State, state_fields

_FULL = 0.9
"""Learning pauses at this share of `maxmemory`, which leaves room for clients' buffers and for upkeep."""
_FEED_SHARE = 0.1
"""Of `maxmemory`. The feed is trimmed only by commits, so one that filled Redis would never shrink."""
_IDS_AT_ONCE = 1_000

Witness = Callable[[State | None], object]


class Full(Outage):
    """Redis has no memory to spare."""


class NoRoom(Full):
    """There is no room for this much at once, but there may be for less."""


class Paused(Outage):
    """Commits are held back for a moment, by `verify` or `export`."""


class Memory(NamedTuple):
    used: int
    limit: int
    """0 for none."""
    policy: str
    machine: int
    """All the memory of the server's machine, or 0 if it will not say."""


class Store:
    """Thread-safe. Any method may raise `Outage`, `Loss` or `Misconfigured`. Reading needs no right to write."""

    def __init__(self, services: Services, running: WorkerSettings | None = None) -> None:
        self.services = services
        self.name = services.model
        self.keys = Keys(services.model)
        self.redis = Connection(services)
        self.running = running or WorkerSettings()
        self._memory_limit: int | None = None

    def state_fields(self) -> dict[bytes, bytes]:
        with self.redis() as client:
            fields: dict[bytes, bytes] = client.hgetall(self.keys.state)
        return fields

    def parse(self, fields: dict[bytes, bytes]) -> State | None:
        if b"writing" in fields:
            raise self.damaged("a commit failed halfway")
        with self._reading("its state"):
            return State.read(fields) if fields else None

    def state(self) -> State | None:
        """None if Redis holds neither the model nor the marker of its drop."""
        return self.parse(self.state_fields())

    def live_state(self) -> State:
        """Raises `Misconfigured` if there is no model."""
        state = self.state()
        if state is None or state.dropped:
            why = (
                "was dropped, or its import is unfinished"
                if state
                else "does not exist; a learner (`streambayes run`) creates it, if the name is right"
            )
            raise Misconfigured(f"model {self.name!r} in Redis at {self.redis.address} {why}")
        return state

    def classes(self) -> CounterBatch:
        """The counters of classes and spellings, without those of features."""
        return self._classes(None)

    def summary(self, state: State) -> ModelSummary:
        with self.redis() as client:
            classes = set(map(bytes.decode, client.hkeys(self.keys.classes)))
        return ModelSummary(classes, state.mass, state.aliases, state.horizons, self.running.max_classes)

    def places(self, key: str, first: int, last: int) -> list[Place]:
        """The samples or the markers of these ranks in time."""
        with self.redis() as client:
            ranked = client.zrange(key, first, last, withscores=True, score_cast_func=float)
        return [(int(time), id_.decode()) for id_, time in ranked]

    def entries(self, ids: Sequence[str], most_bytes: int | None = None) -> dict[str, Entry]:
        """Those of these ids that are stored. Raises `NoRoom` once they have passed `most_bytes`."""
        found: dict[str, bytes] = {}
        size = 0
        for some in batched(ids, _IDS_AT_ONCE):
            with self.redis() as client:
                held = client.hmget(self.keys.samples, some)
            found |= {id_: packed for id_, packed in zip(some, held, strict=True) if packed}
            size += sum(map(len, filter(None, held)))
            if most_bytes is not None and size > most_bytes:
                raise NoRoom(f"the stored samples of one batch take more than {most_bytes:,} bytes")
        with self._reading("a stored sample"):
            return {id_: Entry.unpack(packed) for id_, packed in found.items()}

    def scan_entries(self, witness: Witness | None = None) -> Iterator[dict[str, Entry]]:
        """Pages of every stored entry. One may come twice. See `scan_counters` for `witness`."""
        for page in self._scan(self.keys.samples, 2_000, witness):
            with self._reading("a stored sample"):
                entries = {id_.decode(): Entry.unpack(packed) for id_, packed in page.items()}
            yield entries

    def scan_counters(self, witness: Witness | None = None) -> Iterator[CounterBatch]:
        """Pages of every counter's total. One may come twice.

        Before each page is given, `witness` is told the state that the same server had just after reading it.
        """
        yield (classes := self._classes(witness))
        for class_ in classes.classes:
            for page in self._scan(self.keys.counts(class_), 20_000, witness):
                with self._reading("a counter"):
                    totals = np.fromiter(map(int, page.values()), np.int64, len(page))
                    names = list(map(bytes.decode, page))
                yield CounterBatch({class_: (names, totals)})

    def feed(self, after: int, wait: float = 0) -> list[FeedEntry]:
        """Entries past a position. Blocks up to `wait` seconds for the first. Trimmed ones are skipped silently."""
        with self.redis() as client:
            reply = client.xread({self.keys.feed: after}, count=256, block=round(1000 * wait) or None)
        return [FeedEntry.read(fields) for _, entries in reply for _, fields in entries]

    def refinement(self, id_: str) -> Refinement | None:
        """None if another has taken its place, or it is lost or damaged."""
        with self.redis() as client:
            packed = client.hget(self.keys.refinement, id_)
        with suppress(msgspec.DecodeError):
            if packed and (refinement := Refinement.unpack(packed)).id == id_:
                return refinement
        return None

    def holds_refinement(self, id_: str) -> bool:
        with self.redis() as client:
            return bool(client.hexists(self.keys.refinement, id_))

    def trim_feed(self, position: int) -> None:
        """Remove the entries up to this one. A mirror that has yet to read them must load again."""
        with self.redis() as client:
            client.xtrim(self.keys.feed, minid=position + 1, approximate=False)

    def memory(self) -> Memory:
        with self.redis():
            info = self.redis.node(self.keys.state).info("memory")
        used = info.get("used_memory", 0) - info.get("mem_not_counted_for_evict", 0)
        self._memory_limit = limit = info.get("maxmemory", 0)
        return Memory(
            used, limit, info.get("maxmemory_policy", "noeviction"), info.get("total_system_memory", 0)
        )

    def check_policy(self) -> Memory:
        """Raises `Misconfigured` if Redis might evict the model's keys."""
        memory = self.memory()
        if memory.policy.startswith("allkeys"):
            raise Misconfigured(
                f"Redis at {self.redis.address} has the eviction policy {memory.policy}, which drops parts of a model "
                "without a word. Set maxmemory-policy to noeviction"
            )
        return memory

    def check_room(self, needed: int) -> None:
        """Raises `Outage` if Redis is nearly full, and `NoRoom` if it has some room, but not so many bytes."""
        memory = self.check_policy()
        room = _FULL * memory.limit - memory.used
        if memory.limit and needed > room and not self._can_evict(memory):
            raise (NoRoom if room > 0 else Full)(
                f"Redis at {self.redis.address} is nearly full ({memory.used:,} of {memory.limit:,} bytes), so "
                "learning is paused. Raise maxmemory, or keep fewer samples with `streambayes window`"
            )

    def check_whole(self, state: State) -> None:
        """Raises `Loss` if any of the model's keys is missing. It is an empty commit that touches every class."""
        nothing = np.zeros(0, np.int64)
        self.commit(
            state, Change(CounterBatch({class_: ([], nothing) for class_ in self.summary(state).classes}))
        )

    def pack(self, state: State, change: Change, moves: Moves | None = None, **amend: Any) -> Commit:
        """Ready a commit for `send`. `amend` gives new values for attributes of the state."""
        running = self.running
        if limit := self.memory().limit if self._memory_limit is None else self._memory_limit:
            running = replace(running, feed_bytes=min(running.feed_bytes, int(_FEED_SHARE * limit)))
        return pack_commit(self.keys, state, change, moves or {}, amend, running)

    def send(self, commit: Commit) -> None:
        """Write all of a commit or none. After `Conflict` it is none; after `Outage` it may be either."""
        if not commit.frees:
            self.check_room(commit.memory)
        reply = self.redis.run("commit", commit.keys, *commit.args, when_full=commit.frees)
        match list(map(bytes.decode, reply)):
            case ["conflict", what]:
                raise Conflict(what)
            case ["paused"]:
                raise Paused("commits are paused while the model is verified or exported")
            case ["damaged", how]:
                raise self.damaged(how)
            case ["denied", command]:
                raise Misconfigured(f"the Redis user needs the permission +{command.lower()} to learn")

    def commit(
        self, state: State, change: Change | None = None, moves: Moves | None = None, **amend: Any
    ) -> None:
        self.send(self.pack(state, change or Change(), moves, **amend))

    def create(self, replacing: State | None = None, **values: Any) -> None:
        """Make an empty model with these attributes of `State`, unless someone else has just made one."""
        if any(self._other_keys()) and self.state() == replacing:
            raise self.damaged("other keys are there, but not its state")
        self._reset(
            state_fields(generation=replacing.generation)["generation"] if replacing else b"", **values
        )

    def drop(self, **kept: Any) -> None:
        """Leave a marker, on which workers idle, and remove all else. Safe to repeat, and works on a damaged model.

        The marker has the attributes of `State` in `kept`.
        """
        self._other_keys()  # so that nothing changes if they cannot all be found
        self._reset(b"*", dropped=True, **kept)
        with self.redis() as client:
            for key in self._other_keys():
                client.unlink(key)

    def is_paused(self) -> bool:
        with self.redis() as client:
            return bool(client.exists(self.keys.lease(PAUSE)))

    def counted_classes(self) -> set[str]:
        """The classes that have a hash of counters, whatever the hash of classes says."""
        prefix = self.keys.counts("")
        keys = (key.decode(errors="replace") for key in self._other_keys())
        return {key.removeprefix(prefix) for key in keys if key.startswith(prefix)}

    def damaged(self, how: str) -> Loss:
        return Loss(f"model {self.name!r} in Redis at {self.redis.address} is damaged: {how}. {START_OVER}")

    def _can_evict(self, memory: Memory) -> bool:
        """Whether Redis makes room by itself, from others' keys that have a time to live."""
        if not memory.policy.startswith("volatile"):
            return False
        with self.redis() as client:
            databases = self.redis.node(self.keys.state).info("keyspace").values()
            return bool(sum(each["expires"] for each in databases) > client.exists(*self.keys.leases))

    def _reset(self, replacing: bytes, **values: Any) -> None:
        fields = state_fields(
            **{"format": FORMAT, "generation": random_id(), "token": random_id(), "aliases": {}, **values}
        )
        flat = [part for field in fields.items() for part in field]
        self.redis.run("reset", [self.keys.state, self.keys.feed], replacing, *flat, when_full=True)

    def _other_keys(self) -> list[bytes]:
        """Raises `Outage` while a cluster is moving them, since a scan sees only one node."""
        spared, lease = (self.keys.state.encode(), self.keys.feed.encode()), self.keys.lease("")
        with self._one_connection() as client:
            found = list(client.scan_iter(self.keys.pattern, 10_000))
            client.exists(lease)  # there is no such key, so a node that is giving up the slot redirects
        return [key for key in found if key not in spared and not key.startswith(lease.encode())]

    def _classes(self, witness: Witness | None) -> CounterBatch:
        with self._one_connection() as client:
            hashes = client.hgetall(self.keys.classes), client.hgetall(self.keys.spellings)
            if witness:
                witness(self.parse(client.hgetall(self.keys.state)))
        with self._reading("the counter of a class"):
            classes, spellings = ({name.decode(): int(value) for name, value in h.items()} for h in hashes)
        return CounterBatch({}, classes, spellings)

    def _scan(self, key: str, count: int, witness: Witness | None) -> Iterator[dict[bytes, bytes]]:
        with self._one_connection() as client:
            cursor = None
            while cursor != 0:
                cursor, page = client.hscan(key, cursor or 0, count=count)
                if witness:
                    witness(self.parse(client.hgetall(self.keys.state)))
                yield page

    @contextmanager
    def _one_connection(self) -> Iterator[Any]:
        """Its loss is an `Outage`. The pool would connect anew unseen, and on another server a scan skips fields."""
        with self.redis(), self.redis.node(self.keys.state).client() as client:
            yield client

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except ValueError, OverflowError, struct.error:
            raise self.damaged(f"{what} cannot be read") from None
