"""The faults. Each makes sure that it took effect, and few wait for the workers to recover, so faults overlap."""

from collections.abc import Callable, Iterator
from itertools import cycle
from signal import SIGCONT, SIGSTOP

from tests.faults.harness.relay import COMMIT, FEED_READ, PATIENCE
from tests.faults.harness.rig import Rig, restart
from tests.faults.harness.traffic import BUSY, IDLE, WINDOW_AGE, WINDOW_SAMPLES

Fault = Callable[[Rig], None]


def kill_worker(rig: Rig) -> None:
    """SIGKILL of a worker that is at work"""
    worker = rig.random.choice(rig.workers)
    rig.wait_shared(rig.workers)
    rig.traffic.burst(each=100)
    worker.kill()
    worker.start()


def wake_zombie(rig: Rig) -> None:
    """SIGSTOP of a worker, which wakes after others have taken and learned its partitions"""
    zombie = rig.random.choice(rig.workers)
    rig.wait_shared(rig.workers)
    rig.traffic.burst(each=100)
    zombie.signal(SIGSTOP)
    rig.wait_shared([worker for worker in rig.workers if worker is not zombie])
    rig.wait_learned()
    zombie.signal(SIGCONT)


def scale_up(rig: Rig) -> None:
    """One more worker"""
    rig.add_worker()


def scale_down(rig: Rig) -> None:
    """SIGTERM of a worker, for good"""
    worker = rig.random.choice(rig.workers)
    rig.wait(lambda: worker.get("/healthz"))
    rig.workers.remove(worker)
    assert worker.stop(PATIENCE) == 0, worker.log()[-5000:]


def restart_broker(rig: Rig) -> None:
    """SIGKILL of the only broker, and its restart"""
    rig.broker.kill()
    rig.broker.start()


def lose_tail(rig: Rig) -> None:
    """Redis restarts from an earlier save, with one partition idle and a commit on its way"""
    primary, replica = rig.servers()
    for server in primary, replica:
        rig.wait(server.client().save)
    with rig.traffic.quiet():
        rig.traffic.burst([*BUSY, IDLE])
        rig.wait_learned()
        with rig.network.holding(COMMIT) as held:
            rig.traffic.burst(BUSY[:1])
            assert held.wait(PATIENCE)
            replica.kill()
            primary.kill()
            restart(primary)
            cursor = primary.client().hget(
                rig.live.key("state"), f"cursors:{rig.live.topic('samples')}:{IDLE}"
            )
            assert int(cursor or 0) < rig.traffic.ends[IDLE], "Redis lost nothing"
    restart(replica, following=primary)


def kill_primary(rig: Rig) -> None:
    """SIGKILL of the Redis primary, and a Sentinel failover"""
    primary, replica = rig.servers()
    primary.kill()
    rig.wait(lambda: rig.sentinel.primary() is replica)
    restart(primary, following=replica)


def split_brain(rig: Rig) -> None:
    """A Sentinel failover while the old primary lives on, and takes commits that are then lost"""
    _, replica = rig.servers()
    sentinel = rig.sentinel.sentinels[0].client(protocol=2)
    rig.wait(lambda: sentinel.execute_command("SENTINEL", "FAILOVER", rig.sentinel.service))
    rig.wait(lambda: rig.sentinel.primary() is replica)
    rig.traffic.burst([*BUSY, IDLE])
    rig.servers()


def wipe_redis(rig: Rig) -> None:
    """FLUSHALL, after which the model is learned again from Kafka"""
    rig.wait_learned()
    rig.servers()[0].client().flushall()


def flush_scripts(rig: Rig) -> None:
    """SCRIPT FLUSH, just ahead of a commit"""
    with rig.network.holding(COMMIT) as held:
        assert held.wait(PATIENCE)
        rig.wait(lambda: rig.redis.script_flush())


def lose_reply(rig: Rig) -> None:
    """A commit lands, and its reply is lost"""
    rig.network.lose_a_reply()


def trim_feed(rig: Rig) -> None:
    """The feed is trimmed past every mirror"""
    with rig.network.holding(FEED_READ) as held:
        assert held.wait(PATIENCE)
        for _ in range(2):  # a read that was already waiting gets the first
            rig.traffic.burst(each=50)
            rig.wait_learned()
        assert rig.redis.xtrim(rig.live.key("feed"), maxlen=0, approximate=False)
        rig.traffic.burst(each=1)
        rig.wait_learned()


def fill_redis(rig: Rig) -> None:
    """Redis runs out of memory just ahead of a commit, and stays full until a learner has paused"""
    client = rig.servers()[0].client()
    rig.wait_learned()  # a refill that runs out of memory leaves out the former windows
    with rig.network.holding(COMMIT) as held:
        assert held.wait(PATIENCE)
        client.config_set("maxmemory", client.info("memory")["used_memory"] // 4)
    rig.wait(lambda: any("nearly full" in worker.get("/readyz")[1] for worker in rig.workers))
    client.config_set("maxmemory", 0)


def undo_job(rig: Rig) -> None:
    """`forget --source` of a job that has relabelled, edited, forgotten and added samples"""
    rig.wait_learned()
    with rig.traffic.bad_job() as source:
        rig.wait_learned()
        rig.command("forget", "--source", source)


def merge_classes(rig: Rig) -> None:
    """`merge` of one class into another, or its undoing"""
    rig.traffic.merges = {} if rig.traffic.merges else {"art": "science"}
    rig.command("merge", "art", *(["--into", "science"] if rig.traffic.merges else ["--undo"]))


def change_window(rig: Rig) -> None:
    """`window`: by age, then by number too, then off"""
    traffic = rig.traffic
    if "--samples" in traffic.window:
        with traffic.quiet():
            rig.settle()
            rig.command("window", "--off")
            traffic.lift_window()
    else:
        rig.wait_learned()  # or a refill would leave out the former windows
        traffic.send_ancient()
        traffic.burst(each=100)
        traffic.window += ("--samples", WINDOW_SAMPLES) if traffic.window else ("--age", WINDOW_AGE)
        rig.command("window", *traffic.window)


SHARES: dict[Fault, int] = {
    kill_worker: 3,
    wake_zombie: 2,
    scale_up: 1,
    scale_down: 1,
    restart_broker: 1,
    lose_tail: 2,
    kill_primary: 1,
    split_brain: 1,
    wipe_redis: 1,
    flush_scripts: 2,
    lose_reply: 4,
    trim_feed: 4,
    fill_redis: 2,
    undo_job: 2,
    merge_classes: 1,
}


def deal(rig: Rig) -> Iterator[Fault]:
    """Shuffled decks without end. The first holds each fault once, and the others hold it `SHARES` times.

    Every other deck goes through the windows. Learners race for ids only while there is none.
    """
    deck = list(SHARES)
    for windows in cycle([True, False]):
        rig.random.shuffle(deck)
        if (down := deck.index(scale_down)) < (up := deck.index(scale_up)):
            deck[down], deck[up] = scale_up, scale_down  # a zombie needs someone to take its partitions
        for at in [len(deck) - 2, len(deck) // 4, 1] * windows:
            deck.insert(at, change_window)
        yield from deck
        deck = [fault for fault, share in SHARES.items() for _ in range(share)]
