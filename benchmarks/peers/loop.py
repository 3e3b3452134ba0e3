"""The Kafka loop that every peer runs in, as a process of its own. It delivers at least once."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer

from benchmarks.peers import ECHO, Classify, peer

COMMIT_SECONDS = 1

# From a batch of articles to their results, as bytes.
Answer = Callable[[list[bytes]], list[bytes]]


class Article(msgspec.Struct, gc=False):
    id: str
    text: str


class Result(msgspec.Struct, gc=False, rename={"class_": "class"}):
    id: str
    class_: str
    probability: float
    probabilities: dict[str, float]


def in_json(classify: Classify) -> Answer:
    decode, encode = msgspec.json.Decoder(Article).decode, msgspec.json.Encoder().encode

    def answer(values: list[bytes]) -> list[bytes]:
        articles = list(map(decode, values))
        rankings = classify([article.text for article in articles])
        return [
            encode(Result(article.id, winner := next(iter(ranking)), ranking[winner], ranking))
            for article, ranking in zip(articles, rankings, strict=True)
        ]

    return answer


def serve(answer: Answer, kafka: str, model: str, batch: int, stopping: threading.Event) -> None:
    consumer = Consumer(
        {
            "bootstrap.servers": kafka,
            "group.id": f"{model}.peer",
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
        }
    )
    producer = Producer(
        {
            "bootstrap.servers": kafka,
            "enable.idempotence": True,
            "partitioner": "murmur2_random",
            "queue.buffering.max.messages": 0,
            "delivery.report.only.error": True,
            "on_delivery": _fail,
        }
    )
    consumer.subscribe([f"{model}.articles"])
    produce, results = producer.produce, f"{model}.results"
    committed = time.monotonic()
    while not stopping.is_set():
        first = consumer.poll(0.1)
        if first is None:
            continue
        messages = [first, *consumer.consume(batch - 1, 0)]
        for message, result in zip(messages, answer(list(map(Message.value, messages))), strict=True):
            produce(results, result, message.key())
        # Waiting for the broker after every batch would leave the peer idle.
        if time.monotonic() - committed > COMMIT_SECONDS:
            producer.flush()
            consumer.commit(asynchronous=True)
            committed = time.monotonic()
    producer.flush()
    consumer.close()


def _fail(error: KafkaError, _: Message) -> None:
    raise KafkaException(error)


def main(name: str, kafka: str, model: str, language: str, trained: str, batch: str) -> None:
    answer = list if name == ECHO else in_json(peer(name).load(language, Path(trained)))
    # A batch makes many objects and no cycles, so frequent collections would be wasted.
    gc.freeze()
    gc.set_threshold(200_000)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    serve(answer, kafka, model, int(batch), stopping)


if __name__ == "__main__":
    main(*sys.argv[1:])
