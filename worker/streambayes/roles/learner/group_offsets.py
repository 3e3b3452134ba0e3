"""Telling the learners' group how far a model has got, and what it is."""

import logging
import time
from collections.abc import Collection
from contextlib import closing, suppress

from confluent_kafka import KafkaException

from streambayes.errors import Misconfigured, Outage, StreambayesError
from streambayes.kafka.membership import Membership, with_metadata
from streambayes.kafka.topics import LATEST, Topics
from streambayes.loop import Timer
from streambayes.offsets import Offsets, Partition
from streambayes.roles.learner.offset_metadata import (
    admin_fields,
    copy_metadata,
    describe,
    encode_metadata,
    parse_metadata,
)
from streambayes.settings import Services
from streambayes.store.state import State

log = logging.getLogger(__name__)

_PATIENCE = 10
_NO_COPY = "a wipe of Redis after a week with no learner would look like a new model; see `streambayes check`"


class OffsetReporter:
    def __init__(self, topics: Topics, membership: Membership) -> None:
        self._topics, self._membership = topics, membership
        self._committed: dict[Partition, str] = {}
        self._copied: dict[Partition, str] = {}
        self._copy_again = Timer(600)

    def report(self, state: State, offsets: Offsets, *, surely: bool = False) -> None:
        """The offsets are for lag monitors, and best effort. Their metadata tells a wiped Redis from a new one,
        so this waits for Kafka if it says something new. Learning goes on where the notes topic is not allowed.
        """
        texts = encode_metadata(state, offsets)
        news = texts != self._committed
        self._membership.commit(offsets, texts, wait=surely or news)
        self._committed = texts
        if texts.items() <= self._copied.items() or not (self._copy_again.due() or news):
            return
        try:
            copy_metadata(self._topics, texts)
            self._copied = texts
        except Misconfigured as refusal:
            log.warning(_NO_COPY, extra={"reason": str(refusal)})
        except Outage:
            self._copy_again.ring()
            raise


def group_offsets(state: State, partitions: Collection[Partition], topics: Topics) -> Offsets:
    """What the group should show for these partitions. A dropped model has no lag."""
    if state.dropped:
        return topics.offsets(partitions, LATEST)
    return {partition: state.cursors[partition] for partition in partitions if partition in state.cursors}


def save_offset_metadata(services: Services, state: State) -> None:
    """For a command that has changed what a model is: see to it that a refill would know. Never raises.

    Kafka refuses our commit while the group has members. Those make the same within seconds, so wait for that.
    """
    with (
        suppress(StreambayesError),
        closing(Topics(services)) as topics,
        closing(topics.kafka.consumer(topics.group)) as consumer,
    ):
        names = filter(topics.exists, state.topic_ids or [services.topic("samples")])
        offsets = group_offsets(state, topics.partitions(names), topics)
        texts, deadline = encode_metadata(state, offsets), time.monotonic() + _PATIENCE
        with suppress(Misconfigured):
            copy_metadata(topics, texts)
        wanted = {p: admin_fields(each) for p, each in describe(state, offsets).items()}
        while offsets and time.monotonic() < deadline:
            with suppress(KafkaException):
                consumer.commit(offsets=with_metadata(offsets, texts), asynchronous=False)
            if {
                p: admin_fields(each) for p, each in parse_metadata(topics.committed(offsets)).items()
            } == wanted:
                return
            time.sleep(0.2)
