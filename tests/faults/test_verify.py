"""`streambayes verify`."""

import subprocess
from contextlib import contextmanager
from signal import SIGCONT, SIGSTOP

from tests import reference
from tests.faults.harness.helpers import MULTINOMIAL, made_up, state, trained
from tests.live import BASE
from tests.services.waiting import eventually
from tests.services.workers import COMMAND

COMMITS = "streambayes_commit_duration_seconds_count"


@contextmanager
def verifying(live):
    """A `verify` that is frozen with its pause in force."""
    command = [*COMMAND, "verify", "--redis", live.redis_url, "--model", live.model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as verify:
        try:
            while not live.redis.exists(live.key("lease:pause")):
                assert verify.poll() is None
            verify.send_signal(SIGSTOP)
            yield verify
        finally:
            verify.kill()


def test_verify_holds_corrections_back_until_it_ends_or_its_lease_runs_out(live):
    learner, pause = trained(live, *MULTINOMIAL, role="learner"), live.key("lease:pause")
    live.learn(samples := made_up(8_000))
    with verifying(live) as verify:
        assert live.redis.pexpire(pause, 120_000)
        revision, commits = state(live, "revision"), learner.metric(COMMITS)
        samples[:200] = made_up(200, seed=1)
        live.send("samples", samples[:200])
        eventually(lambda: learner.metric(COMMITS) > commits, 90)
        assert state(live, "revision") == revision
        verify.send_signal(SIGCONT)
        assert "a recount of 8,002 samples" in verify.communicate()[0]
        assert verify.returncode == 0
    live.wait_learned()
    assert live.counters() == reference.recount([*BASE, *samples], "multinomial")

    with verifying(live):
        assert 0 < live.redis.pttl(pause) <= 10_000
    live.redis.pexpire(pause, 1_000, lt=True)
    live.learn(made_up(1, "after"))
    assert state(live, "samples") == 8_003
    assert "outage" not in learner.log()


def test_verify_exits_with_1_and_names_each_difference(live):
    trained(live, *MULTINOMIAL, role="learner").stop()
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
