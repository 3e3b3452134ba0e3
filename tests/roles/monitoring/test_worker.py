"""A real worker's pages, logs and stop."""

import json
import socket
import struct

from streambayes.demo.processes import LOOPBACK
from tests.faults.harness.helpers import frozen
from tests.live import BASE, Live
from tests.services.redis import RedisServer
from tests.services.topics import receive
from tests.services.waiting import eventually


def lag(worker) -> dict[str, float]:
    return {
        each.labels["role"]: each.value for each in worker.metrics() if each.name == "streambayes_lag_records"
    }


def test_a_classifier_with_no_model_is_alive_and_unready_and_measures_both_backlogs(live):
    classifier = live.start("classifier")
    classifier.wait_until(lambda: "articles wait" in classifier.log(), "wait", 120)
    live.send("samples", BASE)
    live.send("articles", [{"text": "goal"}] * 5)
    eventually(lambda: lag(classifier) == {"learner": 2, "classifier": 5}, 60)
    assert classifier.get("/healthz") == (200, "ok\n")
    assert classifier.get("/readyz") == (503, "classifier: waiting for a learner to create the model\n")
    assert classifier.metric("streambayes_ready") == 0
    assert classifier.get("/")[0] == 404

    live.start("learner")
    classifier.wait_ready()
    assert classifier.metric("streambayes_ready") == 1
    eventually(lambda: lag(classifier) == {"learner": 0, "classifier": 0}, 60)
    assert classifier.metric("streambayes_position_records", role="classifier") == 5


def test_without_redis_a_worker_is_alive_unready_and_stale_until_it_is_back(kafka, model):
    with RedisServer() as redis, Live(kafka, redis.url, model) as live:
        worker = live.start().wait_ready()
        live.learn(BASE)
        live.ask({"text": "goal"})
        redis.stop()
        live.send("samples", [{"class": "sport", "text": "goal"}] * 3)
        eventually(lambda: worker.metric("streambayes_mirror_staleness_seconds") > 3, 60)
        eventually(lambda: lag(worker).get("learner", 0) >= 3, 60)
        assert worker.get("/healthz")[0] == 200
        status, reason = worker.get("/readyz")
        assert (status, "learner: " in reason, redis.address in reason) == (503, True, True)

        redis.start()
        worker.wait_ready()
        eventually(lambda: worker.metric("streambayes_mirror_staleness_seconds") < 3, 60)


def test_a_redis_with_no_maxmemory_is_bounded_by_its_machine(live):
    learner, memory = live.start("learner").wait_ready(), live.redis.info("memory")
    assert memory["maxmemory"] == 0
    assert learner.metric("streambayes_redis_memory_limit_bytes") == memory["total_system_memory"]


def test_sigterm_under_traffic_ends_cleanly_and_no_article_is_answered_twice(live):
    worker = live.start().wait_ready()
    live.learn([*BASE, {"text": "private words"}])
    live.send("articles", [{"id": number, "text": "goal private words"} for number in range(20_000)])
    live.results(1)
    assert worker.stop() == 0

    events = [json.loads(line) for line in worker.log().splitlines()]
    assert (events[0]["message"], events[-1]["message"]) == ("started", "stopped")
    assert {event["model"] for event in events} == {live.model}
    assert "error" not in {event["level"] for event in events}
    assert [event["cause"] for event in events if event["message"] == "rejected a record"] == ["no_class"]
    assert "private" not in worker.log()

    worker.start()
    worker.wait_ready()
    eventually(lambda: lag(worker).get("classifier") == 0, 60)
    results = receive(live.kafka, live.topic("results"), 20_001, timeout=3, exact=False)
    assert len(results) <= 20_000
    assert sorted(result["id"] for result in live.results(20_000)) == list(range(20_000))


def test_a_scraper_that_hangs_up_leaves_nothing_in_the_log(live):
    worker = live.start("learner").wait_ready()
    earlier = worker.log()
    with frozen(worker):
        for _ in range(3):
            with socket.create_connection((LOOPBACK, worker.port)) as scraper:
                scraper.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # a reset
                scraper.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
    assert worker.get("/metrics")[0] == 200
    assert worker.stop() == 0
    assert [json.loads(line)["message"] for line in worker.log().removeprefix(earlier).splitlines()] == [
        "stopped"
    ]


def test_a_metrics_port_that_is_taken_is_named_with_the_way_out(live):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        done = live.run("run", "--metrics-port", port)
    assert done.returncode == 1
    assert f"{LOOPBACK}:{port}" in done.stderr
    assert "--metrics-port" in done.stderr
