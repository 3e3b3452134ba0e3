"""Ways in which the Kafka client fails a transaction without a plain error."""

import threading
import time
from contextlib import nullcontext
from unittest.mock import Mock

import pytest
from confluent_kafka import Producer

from streambayes.errors import Outage
from streambayes.kafka.clients import Kafka
from streambayes.kafka.writer import Writer
from streambayes.settings import Services
from tests.services.topics import create_topic


def test_a_call_that_never_returns_is_an_outage_and_its_transaction_is_never_committed(monkeypatch):
    monkeypatch.setattr("streambayes.kafka.writer._TRANSACTION_SECONDS", 0)
    kafka, released = Mock(properties={}, errors=nullcontext), threading.Event()
    producer = kafka.producer.return_value
    producer.send_offsets_to_transaction = lambda *_: released.wait()
    try:
        with pytest.raises(Outage, match="unanswered"):
            Writer(kafka, "prefix").commit_transaction([], None)
    finally:
        released.set()
    producer.commit_transaction.assert_not_called()


def test_a_fenced_producer_with_records_under_way_is_an_outage_and_the_next_one_works(apache_kafka, model):
    create_topic(apache_kafka, model)
    writer = Writer(Kafka(Services(kafka=apache_kafka)), model)
    writer.send(model, b"aborted")
    writer.confirm()
    usurper = Producer({"bootstrap.servers": apache_kafka, "transactional.id": writer._transactional_id})
    usurper.init_transactions(60)
    with pytest.raises(Outage, match="fenced"):
        writer.send_all(model, [b"refused"] * 3, [None] * 3, [None] * 3)
        time.sleep(1)  # so that the fatal error and the failed deliveries are served by one call
        writer.confirm()
    writer.abandon()
    writer.send(model, b"accepted")
    writer.confirm()
    writer.abandon()
