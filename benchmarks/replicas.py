"""How work splits over 1, 2 and 4 replicas of each role."""

from collections.abc import Callable
from contextlib import ExitStack
from signal import SIGCONT, SIGSTOP

from benchmarks.datasets import DataSet
from benchmarks.harness import PATIENCE, Services, Topic, Work, learn, median_cpu, services, steady_state
from benchmarks.tables import Table, rate
from tests.services.waiting import eventually

_ARTICLES, _SAMPLES = 1_000_000, 300_000


def replicas() -> Table:
    yield "role", "replicas", "records/s in all", "CPU µs each", "shares of the work, %", "Redis busy, %"
    data = DataSet.read("ag_news")
    for role in "classifier", "learner":
        for count in 1, 2, 4:
            with services() as on:
                work, shares, busy = (_classify if role == "classifier" else _learn)(on, data, count)
            split = " + ".join(f"{100 * share / sum(shares):.0f}" for share in shares)
            yield (
                role,
                str(count),
                rate(work.records, work.seconds),
                median_cpu([work]),
                split,
                f"{100 * busy:.0f}",
            )


def _classify(on: Services, data: DataSet, count: int) -> tuple[Work, list[float], float]:
    articles, results = Topic(on.kafka, "m.articles"), Topic(on.kafka, "m.results")
    learn(on, "m", data.train)
    backlog = lambda: articles.fill(data.articles(_ARTICLES))  # noqa: E731
    return _share(on, "classifier", count, backlog, results.written, _ARTICLES, "streambayes_articles_total")


def _learn(on: Services, data: DataSet, count: int) -> tuple[Work, list[float], float]:
    samples = Topic(on.kafka, "m.samples")
    backlog = lambda: samples.fill(data.samples(_SAMPLES))  # noqa: E731
    return _share(
        on, "learner", count, backlog, lambda: on.learned("m"), _SAMPLES, "streambayes_samples_total"
    )


def _share(
    on: Services,
    role: str,
    count: int,
    backlog: Callable[[], None],
    done: Callable[[], int],
    total: int,
    metric: str,
) -> tuple[Work, list[float], float]:
    """The replicas settle their partitions, and are held still while the backlog is written."""
    with ExitStack() as stack:
        workers = [stack.enter_context(on.worker("m", role)) for _ in range(count)]
        eventually(
            lambda: all(w.wait_ready().metric("streambayes_partitions") == 4 // count for w in workers),
            PATIENCE,
        )
        for worker in workers:
            worker.signal(SIGSTOP)
        backlog()
        for worker in workers:
            worker.signal(SIGCONT)
        before = _redis_clock(on)
        work = steady_state(workers, done, total)
        busy, seconds = (now - then for now, then in zip(_redis_clock(on), before, strict=True))
        return work, [worker.metric(metric) for worker in workers], busy / seconds


def _redis_clock(on: Services) -> tuple[float, float]:
    info = on.redis.info()
    return info["used_cpu_sys"] + info["used_cpu_user"], info["server_time_usec"] / 1e6
