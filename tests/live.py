"""A live model as its users see it: through topics, Redis's hashes and commands."""

import json
import uuid
from contextlib import ExitStack, closing

import redis
from confluent_kafka import TopicPartition

from tests.services.topics import follow, observer, partitions_of, receive, send
from tests.services.waiting import eventually
from tests.services.workers import Worker, streambayes

BASE = [
    {"id": "s", "class": "sport", "text": "goal match"},
    {"id": "p", "class": "politics", "text": "vote law"},
]


class Live(ExitStack):
    """Leaving the block kills the workers that it started."""

    def __init__(self, kafka, redis_url, model, client=None):
        super().__init__()
        self.kafka, self.redis_url, self.model = kafka, redis_url, model
        self.redis = client or redis.Redis.from_url(redis_url)

    def start(self, role="both", *args, env=None):
        """A worker, which may not be ready yet."""
        return self.enter_context(Worker(self.kafka, self.redis_url, self.model, role, *args, env=env))

    def run(self, command, *args, **options):
        return streambayes(
            command, "--kafka", self.kafka, "--redis", self.redis_url, "--model", self.model, *args, **options
        )

    def topic(self, kind):
        return f"{self.model}.{kind}"

    def key(self, name):
        return f"streambayes:{{{self.model}}}:{name}"

    def send(self, kind, records, **options):
        """Records that have an id are keyed by it, which keeps those of one id in order."""
        options.setdefault(
            "key", lambda record: str(record["id"]) if isinstance(record, dict) and "id" in record else None
        )
        send(self.kafka, self.topic(kind), records, **options)

    def learn(self, records, **options):
        self.send("samples", records, **options)
        self.wait_learned()

    def wait_learned(self, topic=None, timeout=90):
        """Until the cursors are at the end of the samples topic, or of another."""
        topic = topic or self.topic("samples")
        with observer(self.kafka) as consumer:
            ends = {
                f"cursors:{topic}:{number}": consumer.get_watermark_offsets(
                    TopicPartition(topic, number), 30
                )[1]
                for number in partitions_of(consumer, topic)
            }

        def learned():
            cursors = self.redis.hmget(self.key("state"), list(ends))
            assert [int(cursor or -1) for cursor in cursors] == list(ends.values())
            return True

        eventually(learned, timeout)

    def counters(self):
        """(class → weight, class → feature → counter), read straight from Redis."""

        def numbers(key):
            return {field.decode(): int(value) for field, value in self.redis.hgetall(key).items()}

        prefix = self.key("counts:")
        keys = [key.decode() for key in self.redis.scan_iter(prefix + "*", 10_000)]
        return numbers(self.key("classes")), {key.removeprefix(prefix): numbers(key) for key in keys}

    def results(self, count, timeout=90):
        return [
            json.loads(message.value())
            for message in receive(self.kafka, self.topic("results"), count, timeout)
        ]

    def rejects(self, count, timeout=60):
        """(message, headers as text) pairs."""
        messages = receive(self.kafka, self.topic("rejects"), count, timeout)
        return [
            (message, {name: value.decode() for name, value in message.headers()}) for message in messages
        ]

    def ask(self, article, timeout=60):
        """One article's result, from a classifier that has seen the latest commit."""

        def current():
            id_ = uuid.uuid4().hex
            self.send("articles", [{**article, "id": id_}])
            with closing(follow(self.kafka, self.topic("results"), timeout)) as messages:
                result = next(json.loads(m.value()) for m in messages if id_.encode() in m.value())
            return self.is_current(result) and result

        return eventually(current, timeout)

    def is_current(self, result):
        return result["version"].startswith(json.loads(self.redis.hget(self.key("state"), "token")))
