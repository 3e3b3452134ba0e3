"""The checks that Redis and the topics still belong together. Each raises `Loss`, and changes nothing."""

from collections.abc import Collection, Mapping

from streambayes.errors import Loss
from streambayes.kafka.topics import EARLIEST, Topics
from streambayes.model.settings import Settings, fingerprint
from streambayes.offsets import Partition
from streambayes.roles.learner.offset_metadata import GroupMetadata
from streambayes.store.connection import START_OVER
from streambayes.store.state import State

_RECOVER = "Run `streambayes recover` to accept the loss and go on from the earliest record that is left"


def check_topic_ids(state: State, ids: Mapping[str, str]) -> None:
    """Each topic must be the one that the model has learned from."""
    for topic, id_ in ids.items():
        if state.topic_ids.get(topic, id_) != id_:
            raise Loss(
                f"topic {topic!r} was created anew, or is on another cluster, so the model's cursors mean nothing "
                f"there and samples that were not yet learned are gone. {_RECOVER}"
            )


def check_cursors(state: State, partitions: Collection[Partition], topics: Topics) -> None:
    """Each partition must still hold its cursor."""
    cursors = {p: state.cursors[p] for p in partitions if p in state.cursors}
    earliest, latest = topics.limits(cursors)
    for partition, cursor in cursors.items():
        if cursor < earliest[partition]:
            raise Loss(
                f"retention has removed offsets {cursor} to {earliest[partition] - 1} of {partition} before they "
                f"were learned. {_RECOVER}"
            )
        if cursor > latest[partition]:
            raise Loss(
                f"{partition} ends at offset {latest[partition]}, but was learned up to {cursor}. {_RECOVER}"
            )


def check_refill(metadata: GroupMetadata, settings: Settings, ids: Mapping[str, str], topics: Topics) -> None:
    """The topics must be able to restore, exactly, the model that Redis has lost."""
    if obstacle := _obstacle(metadata, settings, ids, topics):
        raise Loss(
            f"Redis has lost model {topics.services.model!r}, and the topics cannot restore it: {obstacle}. "
            f"{START_OVER}"
        )


def _obstacle(
    metadata: GroupMetadata, settings: Settings, ids: Mapping[str, str], topics: Topics
) -> str | None:
    earliest, read = topics.offsets(metadata, EARLIEST), len({partition.topic for partition in metadata})
    for partition, model in metadata.items():
        if model.dropped:
            return "it had been dropped"
        if model.imported:
            return "it held samples that were imported, or that the topics have lost"
        if model.counting != fingerprint(settings.counting.named):
            return "it had other counting settings; start a learner with those to refill it"
        if model.topics > read:
            return "it had learned from more topics; start a learner with every --samples-from to refill it"
        if model.topic_id != ids[partition.topic]:
            return f"topic {partition.topic!r} was created anew"
        if earliest[partition] > model.start:
            return f"retention has removed {partition} up to offset {earliest[partition]}"
    for topic in ids:
        policy = topics.setting(topic, "cleanup.policy")
        if policy and "compact" in policy:
            return f"topic {topic!r} is compacted, so some of its records may be gone"
        if not policy and (rights := topics.topic_rights(topic)) and "DescribeConfigs" not in rights:
            return (
                f"topic {topic!r} may be compacted; grant DescribeConfigs on it, so that a learner can tell"
            )
    return None
