import time

import pytest

from tests.live import Live
from tests.services.redis import RedisServer
from tests.services.waiting import eventually
from tests.upkeep.helpers import (
    command,
    commits_held,
    holds,
    kill_when,
    samples,
    started,
    state,
    traffic,
    wipe,
)

DAY = 86_400_000


def most_recent(held, count):
    return sorted(held, key=lambda sample: (sample["time"], sample["id"]))[-count:]


def now():
    return time.time_ns() // 10**6


def test_two_learners_keep_exactly_the_most_recent_samples_under_traffic_and_after_a_wipe(live):
    for worker in [live.start("learner", "--partitions", 2) for _ in range(2)]:
        worker.wait_ready()
    held = samples("a", 3000, time=lambda n: n * 7919 % 1000)
    live.learn(held)
    assert "keeps all samples" in command(live, "window")
    assert "forget 2,000 of 3,000" in command(live, "window", "--samples", 1000, "--dry-run")
    holds(live, held)

    with traffic(live, time=lambda n: now()) as more:
        command(live, "window", "--samples", 1000)
        assert "keeps the 1,000 most recent" in command(live, "window")
    later = samples("b", 500, time=now())
    live.learn(held + later)  # what the window let go does not come back
    held += more + later
    eventually(lambda: holds(live, most_recent(held, 1000)))
    command(live, "verify")

    wipe(live)
    live.wait_learned()
    eventually(lambda: holds(live, most_recent(held, 1000)))

    command(live, "window", "--off")
    live.learn(held)
    holds(live, held)


def test_samples_and_markers_leave_as_they_pass_the_age(live):
    started(live, role="learner")
    old, young = samples("old", 30, time=now() - 3 * DAY), samples("young", 30, time=now())
    live.learn([*old, *young, {"id": "gone", "forget": True, "time": now() - 4 * DAY}])
    assert "up to 2d old; forgot 30" in command(live, "window", "--age", "48h")
    holds(live, young)
    assert live.redis.hlen(live.key("samples")) == 30

    live.learn(samples("ageing", 30, time=now() - 2 * DAY + 1500))
    eventually(lambda: holds(live, young))


def test_the_learners_finish_a_window_whose_command_was_killed(live):
    started(live, role="learner")
    held = samples("a", 2000, time=lambda n: n)
    live.learn(held)
    with commits_held(live):
        kill_when(live, lambda: state(live, "window"), "window", "--samples", 100)
    eventually(lambda: holds(live, held[-100:]))


def test_a_window_frees_a_full_redis_and_learning_goes_on(apache_kafka, model):
    with RedisServer("appendonly no") as server, Live(apache_kafka, server.url, model) as live:
        worker = started(live, role="learner")
        held = samples("a", 20_000, time=lambda n: n)
        live.learn(held[:15_000])
        live.redis.eval(
            "collectgarbage()", 0
        )  # Redis 8 counts Lua's garbage, which may be half of its memory
        live.redis.config_set("maxmemory", int(0.75 * live.redis.info("memory")["used_memory"]))
        live.send("samples", held[15_000:])
        eventually(lambda: "nearly full" in worker.get("/readyz")[1])

        assert "forgot 14,500" in command(live, "window", "--samples", 500)
        live.wait_learned()
        eventually(lambda: holds(live, held[-500:]))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--age", "30"], "such as 30d"),
        (["--age", "6m"], "one of s, min, h"),
        (["--off", "--samples", 5], "--off goes with"),
        ([], "does not exist"),
    ],
)
def test_a_window_that_cannot_be_meant_names_the_cause(live, args, cause):
    assert cause in command(live, "window", *args, code=1)
