"""`streambayes verify` and `streambayes recover`."""

from contextlib import closing

import click

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.errors import StreambayesError
from streambayes.model.settings import Counting, Scoring
from streambayes.settings import ExternalTopics, Mappings, Services
lazy from streambayes.admin import verify as recount
lazy from streambayes.admin.recover import accept_losses, start_anew
lazy from streambayes.kafka.topics import Topics
lazy from streambayes.records.types import Statement
lazy from streambayes.roles.inputs import Inputs
lazy from streambayes.roles.learner.group_offsets import save_offset_metadata
lazy from streambayes.store.connection import START_OVER
lazy from streambayes.store.store import Store


@command(Services)
def verify(config: Config) -> None:
    """Recount the stored samples and compare with the counters.

    Exits with 1 on any difference. Learning pauses meanwhile; classifying goes on.
    """
    verdict = recount.verify(Store(config[Services]))
    for example in verdict.examples:
        click.echo(example)
    if verdict.differences:
        raise StreambayesError(
            f"the model differs from a recount of its samples in {verdict.differences:,} places. {START_OVER}"
        )
    click.echo(f"ok: {verdict.counters:,} counters equal a recount of {verdict.samples:,} samples")


@command(Services, ExternalTopics, Counting, Scoring)
@click.option(
    "--start-over", is_flag=True, help="Discard what Redis holds of the model, and learn the topics anew."
)
@click.option("--yes", is_flag=True, help="Do not ask before starting over.")
def recover(config: Config, start_over: bool, yes: bool) -> None:
    """Accept a loss that has stopped the learners.

    If retention has passed a cursor, or a topic was created anew, the model keeps what it has learned and goes on
    from the earliest record that is left. Running learners notice by themselves.
    """
    services = config[Services]
    store = Store(services)
    inputs = Inputs(Statement, services, config[ExternalTopics], Mappings())
    with closing(Topics(services)) as topics:
        topics.ensure([inputs.own])
        names = ", ".join(inputs.topics)
        if not start_over:
            accepted = accept_losses(store, topics, inputs, config.overrides)
            click.echo("\n".join(accepted) or "nothing to do: the topics hold every cursor")
        elif yes or click.confirm(
            f"Discard model {services.model!r} and learn {names} anew?", abort=True, err=True
        ):
            start_anew(store, topics, inputs, config.overrides)
            click.echo(f"the model is empty; learners will fill it from {names}")
    save_offset_metadata(services, store.live_state())
