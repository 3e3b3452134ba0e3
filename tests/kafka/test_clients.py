"""Every client is closed by its owner. One that the garbage collector frees can abort the process."""

from contextlib import closing

import pytest

from streambayes.kafka import clients
from streambayes.kafka.topics import Topics
from streambayes.kafka.writer import Writer
from streambayes.settings import Services
from tests.services.checking import check
from tests.services.waiting import eventually


@pytest.fixture
def unclosed(monkeypatch):
    """The clients that have been made and not closed."""
    clients_ = []

    def watch(kind, ending):
        def __init__(self, settings):
            kind.__init__(self, settings)
            clients_.append(self)

        def end(self, *args):
            getattr(kind, ending)(self, *args)
            clients_[:] = [client for client in clients_ if client is not self]

        monkeypatch.setattr(
            clients, kind.__name__, type("Watched", (kind,), {"__init__": __init__, ending: end})
        )

    watch(clients.AdminClient, "__exit__")
    watch(clients.Consumer, "close")
    watch(clients.Producer, "close")
    return clients_


def test_no_client_is_left_open_after_losing_the_race_to_create_a_topic(apache_kafka, model, unclosed):
    with closing(Topics(Services(kafka=apache_kafka))) as topics:
        topics.ensure([model])
        topics.create(model)
        topics.ends(topics.partitions([model]))
        assert unclosed
    assert unclosed == []


@pytest.mark.parametrize("transactions", [None, "prefix"])
def test_no_producer_is_left_open(apache_kafka, model, unclosed, transactions):
    writer = Writer(clients.Kafka(Services(kafka=apache_kafka)), transactions)
    writer.send(model, b"for a topic that does not exist")
    assert unclosed
    writer.abandon()
    eventually(lambda: not unclosed)


def test_check_leaves_no_client_open(apache_kafka, redis_url, model, unclosed):
    check(apache_kafka, redis_url, model, "--exactly-once").passes()
    eventually(lambda: not unclosed)
