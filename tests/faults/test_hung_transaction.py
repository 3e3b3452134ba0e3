"""The Kafka client can hang in a transaction's call, past the timeout that it was given."""

import threading
from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from streambayes.errors import Outage
from streambayes.stream import writer


def test_a_call_that_never_returns_is_an_outage_and_its_transaction_is_never_committed(monkeypatch):
    monkeypatch.setattr(writer, "_TRANSACTION_SECONDS", 0)
    kafka, released = Mock(properties={}, errors=nullcontext), threading.Event()
    producer = kafka.producer.return_value
    producer.send_offsets_to_transaction = lambda *_: released.wait()
    try:
        with pytest.raises(Outage, match="unanswered"):
            writer.Writer(kafka, "prefix").commit_transaction([], None)
    finally:
        released.set()
    producer.commit_transaction.assert_not_called()
