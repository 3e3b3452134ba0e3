"""What users send to the articles topic, and what comes back."""

import json
import math

import msgpack
import pytest

from tests import reference
from tests.live import BASE
from tests.services.topics import receive
from tests.services.waiting import eventually


def test_articles_wait_for_a_second_class_and_a_third_needs_no_restart(live):
    worker = live.start().wait_ready()
    live.learn(BASE[:1])
    live.send("articles", [{"id": "early", "text": "goal"}])
    eventually(lambda: "two classes" in worker.log())
    assert "two classes" in live.run("status").stdout
    live.learn(BASE[1:])
    assert [(result["id"], result["class"]) for result in live.results(1)] == [("early", "sport")]

    live.learn([{"class": "Science", "text": "planet orbit"}])
    assert live.ask({"text": "orbit"})["class"] == "Science"


def test_answers_are_finite_ignore_unknown_words_and_decline_with_a_reason(live):
    live.start("both", *reference.UNREFINED).wait_ready()
    samples = [*BASE, *({"class": "sport", "text": f"goal team{n}"} for n in range(49))]
    live.learn(samples)

    def as_the_reference_says():
        result = live.ask({"text": "goal match " + " ".join(f"zzqx{n}" for n in range(10))})
        scale = json.loads(live.redis.hget(live.key("state"), "scale") or "null") or 4
        expected = reference.weighted_probabilities(samples, {"text": "goal match"}, scale)
        return result["probabilities"] == pytest.approx(expected, abs=1e-9)

    assert eventually(as_the_reference_says)
    assert math.fsum(live.ask({"text": "goal " * 2000})["probabilities"].values()) == pytest.approx(1)
    for text in "", "?!", "zzqx":
        result = live.ask({"text": text})
        assert (result["class"], result["reason"]) == (None, "no known feature")


def test_a_chinese_model_declines_english_articles(live):
    live.start().wait_ready()
    live.learn(
        [
            {"class": "体育", "text": "球队赢得 NBA 比赛 the 冠军"},
            {"class": "财经", "text": "央行宣布降低 GDP 利率"},
        ]
    )
    assert live.ask({"text": "央行降准"})["class"] == "财经"
    result = live.ask({"text": "The NBA season starts"})
    assert (result["class"], result["reason"]) == (None, "no known feature")


def test_a_result_keeps_its_articles_encoding_key_and_headers(live):
    live.start("both", "--top", 1, "--min-probability", 0.6).wait_ready()
    live.learn(BASE)
    articles = [
        msgpack.packb({"id": 1, "text": "vote"}),
        b"{broken",
        {"text": "<p style='vote'>goal</p>"},
        {"id": "bad count", "features": {"x": -1}},
        {"id": "torn", "text": "goal vote"},
        {"id": "why", "text": "goal", "explain": True},
    ]
    live.send("articles", articles, key="reader", partition=1, headers={"trace": "t", "Content-Type": "x"})

    messages = receive(live.kafka, live.topic("results"), 4, 90)
    assert {(message.key(), *message.headers()) for message in messages} == {(b"reader", ("trace", b"t"))}
    packed, (nameless, torn, explained) = messages[0].value(), (json.loads(m.value()) for m in messages[1:])
    result = msgpack.unpackb(packed)
    assert list(result) == ["id", "class", "probability", "probabilities", "model", "version"]
    assert (result["id"], result["model"]) == (1, live.model)
    assert result["probabilities"] == {"politics": result["probability"]}
    assert nameless["class"] == "sport"
    assert nameless["origin"] == {"topic": live.topic("articles"), "partition": 1, "offset": 2}
    assert (torn["class"], torn["reason"]) == (None, "below the minimum probability")
    assert [each["feature"] for each in explained["explanation"]] == ["goal"]
    assert [headers["origin.offset"] for _, headers in live.rejects(2)] == ["1", "3"]
