"""`python -m tests.faults --faults 200`"""

from itertools import islice

import click

from tests.faults.harness.faults import SHARES, change_window, deal
from tests.faults.harness.judge import ALGORITHMS
from tests.faults.harness.rig import PROTOCOLS, TRANSACTIONS, Rig
from tests.faults.harness.run import run
from tests.services.kafka import KafkaServer

BROKER = {"transaction.abort.timed.out.transaction.cleanup.interval.ms": 10_000}
"""Kafka's default. A broker that ends a transaction while it is still starting drops the markers."""


@click.command(context_settings={"show_default": True})
@click.option("--faults", default=200, type=click.IntRange(1))
@click.option(
    "--seed", default=1, help="Fixes the faults' order and the records' source, but not the timing."
)
@click.option("--protocol", default="classic", type=click.Choice(list(PROTOCOLS)))
@click.option("--algorithm", default="multinomial", type=click.Choice(list(ALGORITHMS)))
@click.option("--exactly-once", is_flag=True)
def main(faults: int, seed: int, protocol: str, algorithm: str, exactly_once: bool) -> None:
    """Inject faults under traffic. Exits with 1 if a counter or a mirror is wrong, or a result is missing."""
    options = [*PROTOCOLS[protocol], *TRANSACTIONS * exactly_once]
    with KafkaServer(BROKER) as broker, Rig(broker, seed, options, algorithm=algorithm) as rig:
        injected, judge = run(rig, islice(deal(rig), faults))
    traffic = rig.traffic
    for fault in [*SHARES, change_window]:
        print(f"{injected[fault]:4}  {fault.__doc__}")
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in traffic.kinds.most_common())
    print(f"{traffic.kinds.total():,} records on the samples topic: {kinds}")
    print(f"{judge.checks} checks: {judge.counters:,} counters and {judge.mirrors} mirrors equal the recount")
    print(
        f"{len(traffic.articles):,} articles: {len(judge.results):,} answered, {judge.duplicates:,} extra results"
    )


main()
