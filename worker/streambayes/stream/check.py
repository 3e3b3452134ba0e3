"""Trying Kafka as a worker would use it. No topic is created or written to, and no group is joined."""

from collections.abc import Iterable, Sequence
from typing import Any

from streambayes.errors import Misconfigured, Outage
from streambayes.findings import Findings
from streambayes.stream.clients import TIMEOUT, Kafka
from streambayes.stream.rights import Need
from streambayes.stream.topics import LATEST, Topics

_ONLY_HELPFUL = "DescribeConfigs"


def check_kafka(kafka: Kafka, topics: Topics, needs: Sequence[Need], findings: Findings) -> set[str]:
    """Gives the topics that exist and can be used as the worker needs to. Raises if Kafka is out of reach."""
    try:
        advertised = topics.brokers()
    except Outage as outage:
        raise Outage(f"{outage}. {_advice(kafka, str(outage))}") from None
    findings.ok(f"Kafka at {kafka.services.kafka} answers")
    usable = set()
    try:
        for need in needs:
            with findings.trying(Misconfigured):
                if need.resource == "transactional-id":
                    _check_transactions(kafka, need, findings)
                elif need.resource == "group":
                    _check_group(topics, need, findings)
                elif _check_topic(kafka, topics, need, findings):
                    usable.add(need.name)
    except Outage as outage:
        raise Outage(
            f"{outage}. Its brokers advertise themselves as {', '.join(advertised)}, which must be reachable "
            "from here too: see their advertised.listeners"
        ) from None
    return usable


def _advice(kafka: Kafka, outage: str) -> str:
    if any(sign in outage for sign in ("refused", "resolve", "unreachable")):
        return "Check the address in --kafka"
    protocol = kafka.properties.get("security.protocol", "PLAINTEXT")
    return f"Check the address in --kafka, and that the listener there speaks security.protocol={protocol}"


def _check_topic(kafka: Kafka, topics: Topics, need: Need, findings: Findings) -> bool:
    services, topic = kafka.services, need.name
    try:
        exists = topics.exists(topic)
    except Misconfigured as error:
        raise Misconfigured(f"{error}. It needs {', '.join(need.operations)}") from None
    if not exists and topic not in services.own_topics:
        raise Misconfigured(f"topic {topic!r} does not exist, and an outside topic is never created")
    if not exists and not services.create_topics:
        raise Misconfigured(f"topic {topic!r} does not exist; create it, or allow --create-topics")
    if not exists:
        topics.create(topic, rehearse=True)
        findings.note(f"topic {topic!r} does not exist yet; `run` will create it")
        return False

    lacking = _lacking(need, topics.topic_rights(topic))
    if refused := [operation for operation in lacking if operation not in ("Create", _ONLY_HELPFUL)]:
        raise Misconfigured(f"Kafka denies the permission {', '.join(refused)} on topic {topic!r}")
    partitions = topics.offsets(topics.partitions([topic]), LATEST)  # asks each partition's leader
    findings.ok(f"topic {topic!r} has {len(partitions)} partition{'s' * (len(partitions) > 1)}")
    if _ONLY_HELPFUL in lacking:
        findings.note(f"without {_ONLY_HELPFUL}, topic {topic!r} is taken to have Kafka's default settings")
    elif topic == services.topic("samples") and not _keeps_all(topics, topic):
        findings.note(
            f"topic {topic!r} does not keep every record, so it may be unable to refill a wiped Redis. Set "
            "retention.ms=-1 and cleanup.policy=delete, or keep an export"
        )
    return True


def _keeps_all(topics: Topics, topic: str) -> bool:
    lasting = {"retention.ms": "-1", "retention.bytes": "-1", "cleanup.policy": "delete"}
    return all(topics.setting(topic, name) in (value, None) for name, value in lasting.items())


def _check_group(topics: Topics, need: Need, findings: Findings) -> None:
    if _lacking(need, topics.group_rights(need.name)):
        raise Misconfigured(f"Kafka denies the permission Read on group {need.name!r}")
    findings.ok(f"group {need.name!r} can be joined")


def _check_transactions(kafka: Kafka, need: Need, findings: Findings) -> None:
    """Under an id that no worker has, so that none is fenced off."""
    own: dict[str, Any] = {"transactional.id": f"{need.name}check"}
    try:
        with kafka.errors():
            kafka.producer(**own).init_transactions(6 * TIMEOUT)
    except Misconfigured as error:
        raise Misconfigured(f"{error}. It needs Write on the ids that start with {need.name!r}") from None
    findings.ok(f"transactions can be made under ids that start with {need.name!r}")


def _lacking(need: Need, allowed: Iterable[str] | None) -> list[str]:
    return [] if allowed is None else [operation for operation in need.operations if operation not in allowed]
