"""What users send to the samples topic, and what Redis then holds."""

import json

import msgpack
import pytest

from tests import reference
from tests.live import BASE
from tests.services.waiting import eventually


def test_tagged_samples_become_plain_redis_counters(live):
    live.start("learner", "--algorithm", "bernoulli").wait_ready()
    live.learn(
        [
            {"class": "sport", "tags": ["football", "league"]},
            msgpack.packb({"class": "Sport ", "tags": ["Football"], "weight": 0.5}),
            {"class": "law", "tags": ["league"]},
        ]
    )
    assert live.redis.hget(live.key("counts:sport"), "tag:football") == b"1500"
    assert live.redis.hget(live.key("classes"), "sport") == b"1500"


def test_an_id_counts_once_as_its_latest_statement(live):
    live.start("learner").wait_ready()
    live.learn(BASE)
    before = live.counters()

    ham = {"id": 7, "class": "ham", "text": "lunch at noon"}
    live.learn([ham | {"class": "spam"}, ham, {"id": "7", "class": "ham"}, ham])
    assert live.counters() == reference.recount([*BASE, ham])

    edited, twin = ham | {"text": "dinner at eight"}, ham | {"id": 8, "text": "dinner at eight"}
    live.learn([edited, twin, ham | {"time": "2001-01-01"}])
    assert live.counters() == reference.recount([*BASE, edited, twin])

    live.learn([{"id": 7, "forget": True}] * 2)
    live.learn([None], key="8")
    assert live.counters() == before
    assert live.redis.hkeys(live.key("spellings")) in ([b"sport", b"politics"], [b"politics", b"sport"])


def test_records_without_an_id_each_count_even_under_one_key(live):
    live.start("learner").wait_ready()
    samples = [{"class": "sport", "text": "goal"}] * 3
    live.learn([*samples, None], key="one user")
    assert live.counters() == reference.recount(samples)


def test_one_id_sent_to_three_replicas_at_once_counts_once(live_on_apache):
    live = live_on_apache
    learners = [live.start("learner") for _ in range(3)]
    eventually(lambda: all(w.wait_ready().metric("streambayes_partitions") == 2 for w in learners), 120)
    samples = [{"id": n, "class": f"c{n % 3}", "text": f"w{n} shared", "time": 1} for n in range(2000)]
    for partition in range(6):
        live.send("samples", samples, partition=partition)
    live.wait_learned()
    assert live.counters() == reference.recount(samples)

    newcomer = live.start("learner").wait_ready()
    eventually(lambda: newcomer.metric("streambayes_partitions"), 120)
    live.learn([{"id": "unknown", "forget": True}])
    assert live.counters() == reference.recount(samples)


@pytest.mark.parametrize("batch", [1, 7, 500])
def test_batch_size_and_spelling_change_no_counter(live, batch):
    live.start("learner").wait_ready()
    names = [1, "1", "Climate ", "climate", "total", "a:b", "{x}", "*"]
    samples = [
        {"id": n, "class": names[n % 8], "text": f"w{n % 5}", "tags": names[n % 3 :]} for n in range(16)
    ]
    for first in range(0, len(samples), batch):
        live.learn(samples[first : first + batch])
    assert live.counters() == reference.recount(samples)
    assert len(live.counters()[0]) == 6


def test_bad_samples_are_rejected_with_their_cause_and_the_partition_moves_on(live):
    worker = live.start("learner").wait_ready()
    bad = {
        b"[]": "must be a JSON object",
        b'{"class": "secret': "not valid JSON",
        b'{"class": "a", "text": "\xff"}': "UTF-8",
        b'{"class": "a", "text": "\\ud800"}': "surrogate",
        b'{"class": "a", "text": "b", "weight": NaN}': "NaN",
        b'{"class": ["a"], "text": "b"}': "`class`",
        b'{"class": "a", "text": "b", "weight": 0}': "`weight`",
        b'{"class": "a", "text": "b", "weight": -1}': "`weight`",
        b'{"class": "a", "text": "b", "weight": 1e300}': "`weight`",
        b'{"class": "secret", "text": "?!"}': "no features",
        b'{"id": "s", "text": "b"}': "needs a `class`",
        b'{"id": "nobody", "class": "a"}': "content",
    }
    live.learn([BASE[0], *bad, BASE[1]], partition=0, headers={"trace": "t"})
    assert live.counters() == reference.recount(BASE)
    rejects = {message.value(): headers for message, headers in live.rejects(len(bad))}
    for offset, (value, reason) in enumerate(bad.items(), 1):
        headers = rejects[value]
        assert reason in headers["reason"]
        assert (headers["origin.offset"], headers["trace"]) == (str(offset), "t")
    assert worker.stop() == 0
    assert "secret" not in worker.log()
    assert any(json.loads(line).get("offset") == 1 for line in worker.log().splitlines())


def test_ids_in_the_class_field_stop_at_the_class_limit(live):
    worker = live.start("learner", "--max-classes", 300).wait_ready()
    live.learn([{"class": f"id-{n}", "text": "word"} for n in range(1000)])
    assert len(live.counters()[0]) == 300
    assert all("limit of 300 classes" in headers["reason"] for _, headers in live.rejects(700))
    named = {series.labels["class"] for series in worker.metrics() if "class" in series.labels}
    assert len(named) <= 101
