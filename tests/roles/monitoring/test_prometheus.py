"""A real Prometheus watches three real workers, and the dashboard's figures are compared with what was sent."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import pytest

from tests.live import Live
from tests.roles.monitoring.prometheus import DASHBOARD, MINUTE_MS, RULES, Prometheus, Queries
from tests.services.redis import RedisServer
from tests.services.waiting import eventually

TEXTS = {"sport": "goal match", "politics": "vote law", "science": "atom cell"}
WINDOW = 600
ids = count()


def records(number: int, text: str, class_: str | None = None) -> list[dict]:
    return [{"id": next(ids), "text": text, "class": class_} for _ in range(number)]


def unknown(number: int, class_: str) -> list[dict]:
    return [record for _ in range(number) for record in records(1, f"new{next(ids)}", class_)]


@dataclass
class Watched:
    live: Live
    queries: Queries


@pytest.fixture(scope="module")
def watched(apache_kafka) -> Iterator[Watched]:
    """Two replicas of each role. Prometheus starts when the model is trained, and sees only the traffic after."""
    with RedisServer("maxmemory 200mb") as redis, Live(apache_kafka, redis.url, "watched") as live:
        workers = [live.start(role, "--audit-rate", 100_000) for role in ("learner", "both", "classifier")]
        workers[0].wait_ready()
        trained = [record for class_, text in TEXTS.items() for record in records(1000, text, class_)]
        live.learn(trained)

        def settled():
            assert [worker.metric("streambayes_partitions") for worker in workers] == [3, 6, 3]
            return all(worker.metric("streambayes_model_samples") == 3000 for worker in workers)

        eventually(settled, 120)
        with Prometheus(worker.port for worker in workers) as prometheus:
            queries = Queries(prometheus.url, "watched", f"{WINDOW}s")
            eventually(lambda: len(queries.query("count_over_time(streambayes_ready[1h]) > 3")) == 3, 60)
            right = records(240, TEXTS["sport"], "sport") + records(100, TEXTS["politics"], "politics")
            wrong = records(40, TEXTS["sport"], "science")
            corrected = [{"id": record["id"], "class": "science"} for record in trained[:3]]
            forgotten = [{"id": record["id"], "forget": True} for record in trained[3:8]]
            samples = [*right, *wrong, *unknown(20, "science"), *trained[10:40], *corrected, *forgotten]
            live.learn([*samples, b"{", {"text": "no class"}])
            articles = records(600, TEXTS["sport"]) + records(200, TEXTS["politics"]) + unknown(200, "")
            live.send("articles", [*articles, b"[]"])
            live.results(1000)
            eventually(lambda: sum(value for _, value in queries.query("streambayes_articles_total")) == 1001)
            eventually(lambda: sum(value for _, value in queries.query("streambayes_samples_total")) == 3440)
            yield Watched(live, queries)


def shows(check) -> None:
    """Gauges trail the traffic by a few seconds."""
    eventually(lambda: check() or True, 60)


def test_every_query_of_every_panel_has_data(watched):
    eventually(watched.queries.all_have_data, 60)


def test_the_model_selector_offers_the_model(watched):
    (selector,) = (each for each in DASHBOARD["templating"]["list"] if each["name"] == "model")
    series, label = selector["query"].removeprefix("label_values(").removesuffix(")").rsplit(", ", 1)
    assert {labels[label] for labels, _ in watched.queries.query(series)} == {"watched"}


def test_throughput_panels_add_up_to_what_was_sent(watched):
    samples = {"learned": 400, "repeated": 30, "corrected": 3, "forgotten": 5, "rejected": 2}
    articles = {"classified": 800, "abstained": 200, "rejected": 1}
    rejects = {"all": 3, "learner: malformed": 1, "learner: no_class": 1, "classifier: malformed": 1}
    expected = {
        "Samples by outcome": samples,
        "Samples taken": {"": 440},
        "Articles by outcome": articles,
        "Articles taken": {"": 1001},
        "Rejects by cause": rejects,
    }

    def check():
        for title, sent in expected.items():
            counted = {legend: rate * WINDOW for legend, rate in watched.queries.panel(title).items() if rate}
            # A rate is stretched by up to a scrape at each end, which matters less as the series grows.
            assert counted == pytest.approx(sent, rel=0.03), title

    shows(check)


def test_quality_panels_agree_with_what_was_sent(watched):
    expected = {
        "Right on new samples": {"": 340 / 400},
        "Verdicts on new samples": {"right": 0.85, "wrong": 0.1, "abstained": 0.05},
        "Recall by class": {"sport": 1, "politics": 1, "science": 0},
        "Class mix of samples": {"sport": 0.6, "politics": 0.25, "science": 0.15},
        "Class mix of results": {"sport": 0.75, "politics": 0.25, "science": 0},
        "Abstentions": {"": 0.2},
    }
    confidence = [result["probability"] for result in watched.live.results(1000) if result["class"]]

    def check():
        for title, shares in expected.items():
            assert watched.queries.panel(title) == pytest.approx(shares, abs=0.005), title
        assert watched.queries.panel("New samples scored")[""] == pytest.approx(400, rel=0.03)
        # 43 of 3,395 samples contradict their text, and 20 have a word of their own.
        assert watched.queries.panel("Held-out accuracy")[""] == pytest.approx(1 - 63 / 3395, abs=0.01)
        assert watched.queries.panel("Mean confidence")[""] == pytest.approx(sum(confidence) / 800, abs=0.005)
        # One word in nine is unknown, and one article in five has none other. A batch's share stands for its articles.
        assert 1 / 9 - 0.005 <= watched.queries.panel("Unknown features")["unknown"] <= 1 / 5 + 0.005

    shows(check)


def test_model_wide_panels_do_not_multiply_by_the_replicas(watched):
    expected = {
        "Model's samples": {"": 3395},
        "Model's classes": {"": 3},
        "Model's features": {"": 26},
        "Lag": {"learner": 0, "classifier": 0},
    }

    def check():
        assert {title: watched.queries.panel(title) for title in expected} == expected
        assert watched.queries.panel("Redis memory")["limit"] == 200 << 20
        replicas = watched.queries.panel("Replicas")
        assert (replicas["learners"], replicas["classifiers with partitions"], replicas["not ready"]) == (
            2,
            2,
            0,
        )

    shows(check)


def test_every_alert_evaluates_and_names_only_metrics_that_workers_have(watched):
    def check():
        (group,) = watched.queries.get("rules")["groups"]
        assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(RULES, "ok")

    shows(check)
    named = set(re.findall(r"streambayes_\w+", str([rule["expr"] for rule in RULES.values()])))
    assert named <= set(watched.queries.get("label/__name__/values"))


def test_samples_in_wrong_classes_fire_the_accuracy_alert_and_right_ones_do_not(watched):
    """It spoils the figures above, so it comes last."""
    live, queries, alert = watched.live, watched.queries, "StreambayesAccuracyDropped"
    draw, classes = random.Random(0), list(TEXTS)

    def after_learning(class_of, question):
        about = draw.choices(classes, k=100)
        live.learn([record for topic in about for record in records(1, TEXTS[topic], class_of(topic))])
        return question()

    past = f"sum(increase(streambayes_audits_total[1h] offset {20 * MINUTE_MS}ms)) > 500"
    eventually(lambda: after_learning(lambda topic: topic, lambda: queries.query(past)), 120)
    assert not queries.query(f'count_over_time(ALERTS{{alertname="{alert}"}}[1h])')
    eventually(lambda: after_learning(lambda _: draw.choice(classes), lambda: alert in queries.firing()), 120)
