"""The topics, groups and transactional ids that a worker uses, and what it must be allowed to do with each."""

from collections import defaultdict
from typing import Literal, NamedTuple

from streambayes.settings import ExternalTopics, Services, WorkerSettings


class Need(NamedTuple):
    """In the words of Kafka's ACLs. A transactional id's name is a prefix."""

    resource: Literal["topic", "group", "transactional-id"]
    name: str
    operations: tuple[str, ...]

    @property
    def pattern(self) -> str:
        return self.name + "*" * (self.resource == "transactional-id")

    def __str__(self) -> str:
        return f"{self.resource} {self.pattern}: {', '.join(self.operations)}"


def transaction_prefix(services: Services, running: WorkerSettings) -> str | None:
    """What a classifier's transactional ids start with. None if it makes no transactions."""
    return (running.transactional_id_prefix or services.group("classifier")) if running.exactly_once else None


def needs(services: Services, running: WorkerSettings, outside: ExternalTopics) -> list[Need]:
    topics: defaultdict[str, set[str]] = defaultdict(set)
    if "learner" in running.roles:
        for topic in services.topic("samples"), *outside.samples_from:
            topics[topic] |= {"Read", "DescribeConfigs"}  # a compacted topic cannot refill a wiped Redis
    if "classifier" in running.roles:
        for topic in services.topic("articles"), *outside.articles_from:
            topics[topic] |= {"Read"}
        topics[services.topic("results")] |= {"Write", "DescribeConfigs"}  # for the largest record
    topics[services.topic("rejects")] |= {"Write", "DescribeConfigs"}
    for topic in services.own_topics if services.create_topics else ():
        topics[topic] |= {"Create"} if topics[topic] else {"Create", "Describe"}

    if "learner" in running.roles:
        topics[services.topic("notes")] |= {"Read", "Write", *["Create"] * services.create_topics}

    found = [Need("topic", topic, tuple(sorted(operations))) for topic, operations in topics.items()]
    found += [Need("group", services.group(role), ("Read",)) for role in running.roles]
    if "classifier" in running.roles and (prefix := transaction_prefix(services, running)):
        found.append(Need("transactional-id", f"{prefix}.", ("Write",)))
    return found
