"""Trying Kafka as a worker would use it. No topic is created or written to, and no group is joined."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

from streambayes.admin.check.findings import Findings
from streambayes.admin.check.peek import PeekedRecord, judge, peek_at
from streambayes.admin.recover import examine
from streambayes.errors import Denied, Misconfigured, Outage
from streambayes.kafka.clients import TIMEOUT, Kafka, discard
from streambayes.kafka.topics import LASTING, LATEST, Topics
from streambayes.model.settings import Counting
from streambayes.roles.config import WorkerConfig
from streambayes.roles.inputs import Inputs, check_mappings
from streambayes.roles.kafka_rights import Need, needs
from streambayes.store.store import Store
from streambayes.wording import counted

_ONLY_HELPFUL = "DescribeConfigs"
_RECORDS_TRIED = 20


def check_kafka(
    config: WorkerConfig, counting: Counting, peek: int, findings: Findings
) -> list[PeekedRecord]:
    """Gives the latest `peek` records of each topic that is read. Raises if Kafka is out of reach."""
    services, read = config.services, _check_inputs(config, findings)
    seen = []
    with closing(Topics(services, config.running.roles[0])) as topics:
        usable = _check_needs(topics, needs(services, config.running, config.outside), findings)
        for inputs in read:
            if inputs.learns and not findings.problems:  # which would only show again
                with findings.trying():
                    examine(Store(services), topics, inputs, config.overrides)
            for topic in inputs.topics:
                if topic in usable and (peek or topic != inputs.own):
                    with findings.trying():
                        latest = peek_at(topics, inputs, counting, topic, max(peek, _RECORDS_TRIED))
                        judge(inputs, topic, latest, findings)
                        seen += latest[-peek:] if peek else []
    return seen


def _check_inputs(config: WorkerConfig, findings: Findings) -> list[Inputs[Any]]:
    """Gives those of each role whose mappings are sound."""
    with findings.trying():
        for warning in check_mappings(config.outside, config.mappings):
            findings.note(warning)
    read: list[Inputs[Any]] = []
    for role in config.running.roles:
        with findings.trying():
            read.append(config.inputs(role))
    return read


def _check_needs(topics: Topics, needed: Sequence[Need], findings: Findings) -> set[str]:
    """Gives the topics that exist and can be used as the worker needs to."""
    kafka = topics.kafka
    try:
        advertised = topics.brokers()
    except Outage as outage:
        raise Outage(f"{outage}. {_advice(kafka, str(outage))}") from None
    findings.ok(f"Kafka at {kafka.services.kafka} answers")
    usable = set()
    try:
        for need in needed:
            with findings.trying(Misconfigured):
                if need.resource == "transactional-id":
                    _check_transactions(kafka, need, findings)
                elif need.resource == "group":
                    _check_group(topics, need, findings)
                elif need.name == kafka.services.topic("notes"):
                    _check_notes_topic(topics, need, findings)
                elif _check_topic(topics, need, findings):
                    usable.add(need.name)
    except Outage as outage:
        raise Outage(f"{outage}. {_unreachable(advertised)}") from None
    return usable


def _unreachable(advertised: Iterable[str]) -> str:
    return (
        f"Its brokers advertise themselves as {', '.join(advertised)}, which must be reachable from here too: "
        "see their advertised.listeners"
    )


def _advice(kafka: Kafka, outage: str) -> str:
    # The client may move on to the advertised brokers, which it names by number, before our first question.
    if advertised := re.findall(r"([^\s(/]+:\d+)/\d+: ", outage):
        return _unreachable(advertised)
    if any(sign in outage for sign in ("refused", "resolve", "unreachable")):
        return "Check the address in --kafka"
    protocol = kafka.properties.get("security.protocol", "PLAINTEXT")
    return f"Check the address in --kafka, and that the listener there speaks security.protocol={protocol}"


def _check_topic(topics: Topics, need: Need, findings: Findings) -> bool:
    services, topic = topics.services, need.name
    try:
        exists = topics.exists(topic)
    except Denied:
        raise _denied(need, need.operations) from None
    if not exists and topic not in services.own_topics:
        raise Misconfigured(f"topic {topic!r} does not exist, and an outside topic is never created")
    if not exists:
        topics.create(topic, rehearse=True)
        findings.note(f"topic {topic!r} does not exist yet; `run` will create it")
        return False

    lacking = _lacking(need, topics.topic_rights(topic))
    if refused := [operation for operation in lacking if operation not in ("Create", _ONLY_HELPFUL)]:
        raise _denied(need, refused)
    partitions = topics.offsets(topics.partitions([topic]), LATEST)  # asks each partition's leader
    findings.ok(f"topic {topic!r} has {counted(len(partitions), 'partition')}")
    if _ONLY_HELPFUL in lacking:
        findings.note(
            f"without {_ONLY_HELPFUL}, topic {topic!r} is taken to hold records of up to 1 MiB, and is not trusted "
            "to refill a wiped Redis"
        )
    elif topic == services.topic("samples") and not _keeps_all(topics, topic):
        findings.note(
            f"topic {topic!r} does not keep every record, so it may be unable to refill a wiped Redis. Set "
            f"{', '.join(map('='.join, LASTING.items()))}, or keep an export"
        )
    return True


def _check_notes_topic(topics: Topics, need: Need, findings: Findings) -> None:
    """Learners work without this topic."""
    try:
        if not topics.exists(need.name):
            topics.create(need.name, rehearse=True)
        elif refused := [each for each in _lacking(need, topics.topic_rights(need.name)) if each != "Create"]:
            raise _denied(need, refused)
        elif (policy := topics.setting(need.name, "cleanup.policy")) not in ("compact", None):
            raise Misconfigured(f"topic {need.name!r} has cleanup.policy={policy}")
    except Misconfigured as lack:
        findings.note(
            "a wipe of Redis after a week with no learner would look like a new model. To prevent that, learners "
            f"need Read and Write on a topic {need.name!r} with cleanup.policy=compact, but: {lack}"
        )


def _keeps_all(topics: Topics, topic: str) -> bool:
    return all(topics.setting(topic, name) in (value, None) for name, value in LASTING.items())


def _check_group(topics: Topics, need: Need, findings: Findings) -> None:
    if _lacking(need, topics.group_rights(need.name)):
        raise _denied(need, need.operations)
    findings.ok(f"group {need.name!r} can be joined")


def _check_transactions(kafka: Kafka, need: Need, findings: Findings) -> None:
    """Under an id that no worker has, so that none is fenced off."""
    own: dict[str, Any] = {"transactional.id": f"{need.name}check"}
    producer = kafka.producer(**own)
    try:
        with kafka.errors():
            producer.init_transactions(6 * TIMEOUT)
    except Denied:
        raise _denied(need, need.operations) from None
    finally:
        discard(producer)
    findings.ok(f"transactions can be made under ids that start with {need.name!r}")


def _denied(need: Need, operations: Iterable[str]) -> Denied:
    return Denied(f"Kafka denies the permission {', '.join(operations)} on {need.resource} {need.pattern!r}")


def _lacking(need: Need, allowed: Iterable[str] | None) -> list[str]:
    return [] if allowed is None else [operation for operation in need.operations if operation not in allowed]
