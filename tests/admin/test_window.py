import time

import pytest

from tests.admin.helpers import (
    command,
    commits_held,
    holds,
    kill_when,
    records_in,
    samples,
    started,
    state,
    traffic,
    wipe,
)
from tests.live import Live
from tests.services.redis import RedisServer
from tests.services.waiting import eventually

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


def test_samples_leave_as_they_pass_the_age(live):
    started(live, role="learner")
    old, young = samples("old", 30, time=now() - 3 * DAY), samples("young", 30, time=now())
    live.learn([*old, *young])
    assert "up to 2d old; forgot 30" in command(live, "window", "--age", "48h")
    holds(live, young)
    assert live.redis.hlen(live.key("samples")) == 30

    live.learn(samples("ageing", 30, time=now() - 2 * DAY + 1500))
    eventually(lambda: holds(live, young))


def test_a_backlog_and_a_refill_keep_the_relabelled_samples_that_live_traffic_kept(live):
    """Each round adds 100 samples to a window of 250, and relabels 20 that are about to leave and 5 that have."""
    workers = [live.start("learner", "--partitions", 6) for _ in range(2)]
    workers[0].wait_ready()
    command(live, "window", "--samples", 250)
    for worker in workers:
        worker.stop()
    held, gone, late = [], [], 0
    for round_ in range(12):
        live.send("samples", new := samples(f"{round_:02}-", 100, time=lambda n, r=round_: 1000 * r + n))
        gone, held = [*gone, *(held + new)[:-250]], (held + new)[-250:]
        relabels = [
            {"id": sample["id"], "class": "other", "time": 1000 * round_ + 500 + at}
            for at, sample in enumerate(held[:20] + gone[-5:])
        ]
        time.sleep(0.002)  # a millisecond's records have no order
        live.send("samples", relabels)
        time.sleep(0.002)
        held = held[20:] + [sample | relabel for sample, relabel in zip(held[:20], relabels, strict=False)]
        late += len(gone[-5:])
    for worker in workers:
        worker.start()
    live.wait_learned()
    eventually(lambda: holds(live, held))
    assert records_in(live, "rejects") == late

    wipe(live)
    live.wait_learned()
    eventually(lambda: holds(live, held))


def test_a_refill_goes_through_each_window_that_the_model_had(live):
    started(live, role="learner")
    first, second = samples("a", 20, time=lambda n: n), samples("b", 3, time=lambda n: 100 + n)
    live.learn([*first, relabel := {"id": "a0", "class": "other", "time": 50}])
    command(live, "window", "--samples", 5)
    live.learn(second)
    command(live, "window", "--samples", 100)
    live.learn([first[3]])
    held = [first[3], first[19], first[0] | relabel, *second]
    holds(live, held)
    wipe(live)
    live.wait_learned()
    eventually(lambda: holds(live, held))


def test_samples_from_a_wrong_clock_make_way_for_later_ones(live):
    started(live, role="learner")
    command(live, "window", "--samples", 100)
    live.learn(samples("future", 101, time="2072-01-01"))
    live.learn(later := samples("a", 60))
    assert "forgot 40 samples" in command(live, "forget", "--since", "2070-01-01")
    live.learn(more := samples("b", 40))
    holds(live, later + more)


def test_forgotten_samples_stay_out_of_a_wider_window_and_markers_are_bounded(live):
    started(live, role="learner")
    command(live, "window", "--samples", 5)
    old = samples("old", 3, time=10)
    live.learn([*old, {"id": "old0", "forget": True, "time": 20}])
    live.learn(new := samples("new", 5, time=30))
    command(live, "window", "--samples", 100)
    live.learn(old)
    holds(live, old[1:] + new)

    live.learn([{"id": f"deleted{n}", "forget": True, "time": 40 + n} for n in range(3000)])
    eventually(lambda: live.redis.zcard(live.key("markers")) == 1000)
    command(live, "window", "--off")
    live.learn([old[0]])
    holds(live, old[1:] + new)
    assert "give it a later `time`" in live.rejects(1)[0][1]["reason"]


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


@pytest.mark.parametrize("wider", [["--off"], ["--samples", 1000]])
def test_a_refill_that_finds_redis_full_keeps_a_former_window_that_no_room_is_gained_by_skipping(
    kafka, model, wider
):
    with RedisServer("appendonly no") as server, Live(kafka, server.url, model) as live:
        worker = started(live, role="learner")
        command(live, "window", "--samples", 5)
        live.learn(held := samples("a", 30, time=lambda n: n))
        command(live, "window", *wider)
        live.redis.setrange("ballast", 40 << 20, "x")
        live.redis.config_set("maxmemory", 42 << 20)
        wipe(live)
        eventually(lambda: "nearly full" in worker.get("/readyz")[1])

        live.redis.delete("ballast")
        live.wait_learned()
        eventually(lambda: holds(live, held[-5:]), 10)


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
