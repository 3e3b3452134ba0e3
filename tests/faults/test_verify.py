"""`streambayes verify`."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests import reference
from tests.faults.helpers import made_up, state, trained
from tests.live import BASE
from tests.services.workers import COMMAND


def test_verify_is_right_while_samples_keep_being_corrected(live):
    learner = trained(live, role="learner")
    live.learn(samples := made_up(8_000))
    with ThreadPoolExecutor(1) as background:
        verifying, during_pause = background.submit(live.run, "verify"), 0
        for seed in count(1):
            samples[:200] = made_up(200, seed=seed)
            live.send("samples", samples[:200])
            during_pause += live.redis.exists(live.key("lease:pause"))
            if verifying.done():
                break
    done = verifying.result()
    assert (done.returncode, during_pause > 0) == (0, True), done.stdout + done.stderr
    assert "a recount of 8,002 samples" in done.stdout
    live.wait_learned()
    assert live.counters() == reference.recount([*BASE, *samples])
    assert "outage" not in learner.log()


def test_the_pause_of_a_verify_that_was_killed_ends_by_itself(live):
    trained(live, role="learner")
    live.learn(made_up(8_000))
    with subprocess.Popen([*COMMAND, "verify", "--redis", live.redis_url, "--model", live.model]) as verify:
        while not live.redis.exists(live.key("lease:pause")):
            assert verify.poll() is None
        verify.kill()
    assert 0 < live.redis.pttl(live.key("lease:pause")) <= 10_000
    live.redis.pexpire(live.key("lease:pause"), 2_000, lt=True)
    live.learn(made_up(1, "after"))
    assert not live.redis.exists(live.key("lease:pause"))
    assert state(live, "samples") == 8_003


def test_verify_exits_with_1_and_names_each_difference(live):
    trained(live, "--algorithm", "multinomial", role="learner").stop()
    assert live.run("verify").stdout == "ok: 4 counters equal a recount of 2 samples\n"
    live.redis.hincrby(live.key("counts:sport"), "goal", 1)
    live.redis.hincrby(live.key("counts:sport"), "match", -1)
    live.redis.hdel(live.key("counts:politics"), "law")
    live.redis.hset(live.key("counts:politics"), "stray", 1000)
    live.redis.hincrby(live.key("classes"), "sport", 1000)
    live.redis.hset(live.key("counts:ghost"), "boo", 1000)
    done = live.run("verify")
    assert done.returncode == 1 and "in 6 places" in done.stderr
    assert sorted(done.stdout.splitlines()) == [
        "class 'ghost' has counters, but is not among the classes",
        "the counter of 'goal' in class 'sport' is 1 too high",
        "the counter of 'law' in class 'politics' is 1,000 too low",
        "the counter of 'match' in class 'sport' is 1 too low",
        "the counter of 'stray' in class 'politics' is 1,000 too high",
        "the counter of class 'sport' is 1,000 too high",
    ]
    assert not live.redis.exists(live.key("lease:pause"))
