"""A cluster of three brokers loses one for good."""

import json
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from tests import reference
from tests.faults.harness.helpers import MULTINOMIAL, admin, made_up, state, trained
from tests.live import BASE, Live
from tests.services.kafka import KafkaBroker, KafkaController
from tests.services.topics import follow
from tests.services.waiting import eventually

pytestmark = pytest.mark.long

REPLICATED = {
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "min.insync.replicas": 2,
}


@pytest.fixture
def brokers():
    with ExitStack() as nodes:
        controller = nodes.enter_context(KafkaController(REPLICATED))
        yield {number: nodes.enter_context(KafkaBroker(controller, number)) for number in (2, 3, 4)}


@pytest.mark.parametrize("options", [(), ("--exactly-once",)], ids=["at least once", "exactly once"])
def test_work_goes_on_without_the_broker_that_coordinated_the_groups(brokers, redis_server, model, options):
    samples, articles = made_up(6_000), [{"id": number, "text": "goal"} for number in range(40_000)]
    with Live(",".join(broker.address for broker in brokers.values()), redis_server.url, model) as live:
        trained(live, *MULTINOMIAL, "--commit-counters", 1_000, *options)
        (group,) = admin(live).describe_consumer_groups([f"streambayes.{model}.learner"]).values()
        doomed = brokers[group.result(60).coordinator.id]
        live.send("samples", samples[:5_000])
        live.send("articles", articles[:30_000])
        doomed.kill()
        live.send("samples", samples[5_000:])
        live.send("articles", articles[30_000:])

        eventually(lambda: state(live, "samples") == len(BASE) + len(samples), 120)
        assert live.counters() == reference.recount([*BASE, *samples], "multinomial")
        answers = Counter()
        with closing(follow(live.kafka, live.topic("results"), 120)) as messages:
            for message in messages:
                answers[json.loads(message.value())["id"]] += 1
                if len(answers) == len(articles):
                    break
        assert answers.keys() == set(range(len(articles)))
        assert not options or answers.total() == len(articles)
