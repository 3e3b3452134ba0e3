"""Workers and `check` on other people's topics."""

import json
import time
from datetime import UTC, datetime

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import AdminClient, NewPartitions

from tests import reference
from tests.live import BASE
from tests.roles.external.newsroom import deletion, edit, settings
from tests.services.checking import check
from tests.services.topics import create_topic, end_offsets, send
from tests.services.waiting import eventually

FRAME = b"\0\0\0\0\x2a"
AVRO = FRAME + b"\x02\x14goal match"
HOUR = 3_600_000


@pytest.fixture
def live(live_on_apache):
    return live_on_apache


@pytest.fixture
def cms(live):
    create_topic(live.kafka, topic := f"cms.{live.model}", 1)
    return topic


def framed(value):
    return FRAME + json.dumps(value).encode()


def test_each_input_has_its_own_mapping_beside_the_models_own_topic(live, cms, tmp_path):
    create_topic(live.kafka, wire := f"wire.{live.model}", 1)
    (config := tmp_path / "settings.toml").write_text(f"""
        samples_from = ["{cms}", "{wire}"]
        articles_from = "{cms}"

        [inputs."samples:{cms}"]
        where = "after.sections"
        map = {{ id = "key().id", class = "after.sections[].slug", text = "after.body", forget = "op == 'd'" }}

        [inputs."articles:{cms}"]
        where = "!(after.sections)"
        map = {{ id = "key().id", text = "after.body", forget = "op == 'd'" }}

        [inputs."{wire}"]
        map = {{ class = "desk", text = "story" }}
    """)
    for id_, record in [
        (1, framed(edit(0, "business", "<p>bank&nbsp;rates</p>"))),
        (2, edit(0, "weather", "rain")),
        (2, deletion(0)),
        (3, edit(0, "health", "flu")),
        (3, None),
    ]:
        send(live.kafka, cms, [record], key=framed({"id": id_}))
    send(
        live.kafka,
        wire,
        [{"desk": "arts", "story": "film", "weight": 0}, {"desk": ["arts"], "story": "song"}],
    )

    worker = live.start("both", "--config", config).wait_ready()
    live.learn(BASE)
    live.wait_learned(cms)
    live.wait_learned(wire)
    learned = [("business", "bank rates"), ("arts", "film"), ("arts", "song")]
    assert live.counters() == reference.recount(
        BASE + [{"id": text, "class": c, "text": text} for c, text in learned]
    )

    eventually(lambda: worker.metric("streambayes_model_samples") == 5)
    send(live.kafka, cms, [edit(0, None, "<b>bank</b>")], key=b'{"id": 4}')
    (result,) = live.results(1)
    assert (result["id"], result["class"]) == (4, "business")
    eventually(lambda: worker.metric("streambayes_samples_total", outcome="filtered") == 1)
    assert worker.metric("streambayes_articles_total", outcome="filtered") == 5
    assert sum(end_offsets(live.kafka, live.topic("rejects"))) == 0

    send(live.kafka, wire, [AVRO])
    ((reject, headers),) = live.rejects(1)
    assert (reject.value(), headers["origin.topic"]) == (AVRO, wire)
    assert "Avro and Protobuf are not supported" in headers["reason"]


def test_start_applies_only_where_there_is_no_position_and_a_new_group_classifies_again(live, cms):
    now = time.time_ns() // 1_000_000
    for hours, class_ in (3, "old"), (1, "recent"):
        send(live.kafka, cms, [{"id": class_, "class": class_, "text": "goal"}], timestamp=now - hours * HOUR)
    create_topic(live.kafka, live.topic("samples"))
    live.send("samples", BASE, timestamp=now - 5 * HOUR)
    since = datetime.fromtimestamp((now - 2 * HOUR) / 1000, UTC).isoformat()
    outside = ["--samples-from", cms, "--articles-from", cms]

    first = live.start("both", *outside, "--start", since).wait_ready()
    live.wait_learned()
    live.wait_learned(cms)
    assert live.counters()[0].keys() == {"sport", "politics", "recent"}
    assert [result["id"] for result in live.results(1)] == ["recent"]
    assert first.stop() == 0

    send(live.kafka, cms, [{"id": "missed", "class": "missed", "text": "goal"}])
    live.start("both", *outside, "--start", "latest")
    live.start("classifier", "--articles-from", cms, "--classifier-group", f"{live.model}.again")
    live.wait_learned(cms)
    assert live.counters()[0].keys() == {"sport", "politics", "recent", "missed"}
    assert sorted(result["id"] for result in live.results(5)) == [
        "missed",
        "missed",
        "old",
        "recent",
        "recent",
    ]


def test_start_latest_learns_only_what_comes_later(live, cms):
    send(live.kafka, cms, BASE[:1])
    live.start("learner", "--samples-from", cms, "--start", "latest").wait_ready()
    send(live.kafka, cms, BASE[1:])
    live.wait_learned(cms)
    assert live.counters() == reference.recount(BASE[1:])


def test_start_latest_skips_no_article_of_a_partition_that_is_added_later(live, cms):
    live.start("learner").wait_ready()
    live.learn(BASE)
    send(live.kafka, cms, [{"id": "before", "text": "goal"}])
    options = "--articles-from", cms, "--start", "latest"
    first = live.start("classifier", *options).wait_ready()
    admin = AdminClient({"bootstrap.servers": live.kafka})
    group = f"streambayes.{live.model}.classifier"

    def has_begun():
        offsets = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
        return any(offset.topic == cms for offset in offsets[group].result().topic_partitions)

    eventually(has_begun, 90)
    assert first.stop() == 0
    admin.create_partitions([NewPartitions(cms, 2)])[cms].result(30)
    eventually(lambda: len(end_offsets(live.kafka, cms)) == 2)
    send(live.kafka, cms, [{"id": "added", "text": "goal"}], partition=1)
    second = live.start("classifier", *options)
    assert [result["id"] for result in live.results(1)] == ["added"]
    assert second.stop() == 0
    assert sum(end_offsets(live.kafka, live.topic("results"))) == 1


def test_peek_shows_the_latest_records_as_the_model_would_see_them_and_commits_nothing(live, cms, tmp_path):
    records = [
        edit(1, "sport", "too early to be shown"),
        edit(2, "business", '<p style="margin:0">降准&amp;降息\x1b[2J\x9b</p>', title="央行"),
        edit(3, "business", "unfinished", status="draft"),
        edit(4, "business", "<p>?!</p>"),
        deletion(1),
    ]
    send(live.kafka, cms, records, timestamp=(sent := time.time_ns() // 1_000_000))
    config = settings(tmp_path, cms, cms)
    checked = check(live.kafka, live.redis_url, live.model, "--config", config, "--peek", 4).passes()

    (sample,) = checked.lines("sample")
    assert sample.startswith(
        f'{cms}:0@1 {{"id": "2", "class": "business", "time": 1730592000000, "weight": 1.0'
    )
    assert "央行\\n 降准&降息" in sample
    assert not {"\x1b", "\x9b"} & set(checked.output)
    assert checked.lines("forget") == [f'{cms}:0@4 {{"id": "1", "time": {sent}}}']
    assert checked.lines("filtered") == [f"{cms}:0@2", f"{cms}:0@2", f"{cms}:0@4"]
    assert "no features" in checked.lines("rejected")[0]
    assert len(checked.lines("article")) == 2

    assert live.redis.keys(live.key("*")) == []
    admin = AdminClient({"bootstrap.servers": live.kafka})
    for role in "learner", "classifier":
        group = f"streambayes.{live.model}.{role}"
        offsets = admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])
        assert offsets[group].result().topic_partitions == []


@pytest.mark.parametrize(
    ("record", "args", "expected"),
    [
        (AVRO, ["--samples-from"], "Avro and Protobuf are not supported"),
        (edit(1, "sport", "goal"), ["--samples-from"], "source"),
        (edit(1, "sport", "goal"), ["--articles-from"], "no text, tags or features"),
        (
            edit(1, "sport", "goal"),
            ["--map=class=after.desk", "--map=text=after.body", "--samples-from"],
            "`class`",
        ),
        (
            edit(1, "sport", "goal"),
            ["--map=id=after.id", "--map=class=after.sections[].slug", "--map=text=body", "--samples-from"],
            "no text, tags or features",
        ),
    ],
)
def test_check_names_a_topic_that_cannot_be_read_as_configured(live, cms, record, args, expected):
    send(live.kafka, cms, [record] * 3)
    assert expected in check(live.kafka, live.redis_url, live.model, *args, cms).problem
