#!/usr/bin/env python
"""Sample traffic, spliced together from the demo's model-written news. It is a plain Kafka producer."""

import json
import random
import signal
import sys
import time
import uuid
from importlib.resources import files

import click
from confluent_kafka import Producer

NEWS = [
    json.loads(line)
    for name in ("samples.jsonl", "new_class.jsonl")
    for line in files("streambayes").joinpath("demo", "news", name).read_bytes().splitlines()
]
BROKEN = 0.005


def excerpt(text: str, share: float) -> str:
    space = " " if " " in text else ""
    parts = text.split() if space else list(text)
    length = max(round(share * len(parts)), 2)
    start = random.randrange(len(parts) - length + 1)
    return space.join(parts[start : start + length])


def story() -> dict[str, str]:
    """Mostly about one class. The aside makes some stories hard, and the name is a word that may be new."""
    main, aside = random.sample(NEWS, 2)
    name = f"name{int(random.paretovariate(0.2))}"
    text = f"{excerpt(main['text'], 0.5)} {excerpt(aside['text'], 0.25)} {name}"
    return {"id": uuid.uuid4().hex, "class": main["class"], "text": text}


def sample(wrong: float) -> dict[str, str]:
    record = story() | {"source": "traffic"}
    if random.random() < wrong:
        other = random.choice([news for news in NEWS if news["class"] != record["class"]])
        return record | {"class": other["class"], "source": "wrong-traffic"}
    return record


def article() -> dict[str, str]:
    return {field: value for field, value in story().items() if field != "class"}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--kafka", envvar="STREAMBAYES_KAFKA", default="localhost:9092")
@click.option("--model", envvar="STREAMBAYES_MODEL", default="default")
@click.option("--samples", default=5, help="Samples a second.")
@click.option("--articles", default=50, help="Articles a second.")
@click.option(
    "--wrong", type=click.FloatRange(0, 1), default=0.0, help="The share of samples in a wrong class."
)
def main(kafka: str, model: str, samples: int, articles: int, wrong: float) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # a container's first process has no default handler
    # The workers create the topics, with their own settings.
    producer = Producer({"bootstrap.servers": kafka, "allow.auto.create.topics": False})
    topics = {f"{model}.samples", f"{model}.articles"}
    while not topics <= producer.list_topics(timeout=30).topics.keys():
        click.echo(f"Waiting for a worker to create {' and '.join(sorted(topics))}", err=True)
        time.sleep(2)
    while True:
        batches = {
            "samples": [sample(wrong) for _ in range(samples)],
            "articles": [article() for _ in range(articles)],
        }
        for kind, records in batches.items():
            for record in records:
                value = "{broken" if random.random() < BROKEN else json.dumps(record)
                producer.produce(f"{model}.{kind}", value, record["id"])
        producer.flush()
        time.sleep(1 - time.time() % 1)


if __name__ == "__main__":
    main()
