"""Making a command's write outlast a failover. Learners need not: Kafka holds what they write."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from streambayes.errors import Outage
from streambayes.store.store import Store

_PATIENCE = 90.0
"""Seconds. Redis gives up on a silent replica after 60 by default."""
_REPLICA = re.compile(r"slave\d+")


@contextmanager
def replicated(store: Store) -> Iterator[None]:
    """The block ends once every replica that is in sync holds its writes. Raises `Outage` if they may be lost."""
    where, history = f"Redis at {store.redis.address}", _replication(store).get("master_replid")
    yield
    info, deadline = _replication(store), time.monotonic() + _PATIENCE
    written = info.get("master_repl_offset", 0)
    while info.get("master_replid") == history:
        replicas = [replica for name, replica in info.items() if _REPLICA.fullmatch(name)]
        if all(replica["offset"] >= written for replica in replicas if replica["state"] == "online"):
            return
        if time.monotonic() > deadline:
            raise Outage(
                f"a replica of {where} has not confirmed the change, so a failover could undo it; run the "
                "command again once the replica has caught up"
            )
        time.sleep(0.1)
        info = _replication(store)
    raise Outage(f"{where} has restarted or failed over, and may have lost the change; run the command again")


def _replication(store: Store) -> dict[str, Any]:
    with store.redis():
        info: dict[str, Any] = store.redis.node(store.keys.state).info("replication")
    return info
