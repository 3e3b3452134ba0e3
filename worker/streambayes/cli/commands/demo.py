"""`streambayes demo`."""

import signal
import sys

import click

from streambayes.cli.command import Command
lazy from streambayes.cli.tour import tour

_FILE = click.Path(exists=True)


@click.command(cls=Command)
@click.option("--train", type=_FILE, metavar="FILE", help="Your own samples, as JSON Lines. Needs --test.")
@click.option(
    "--test", type=_FILE, metavar="FILE", help="Your own articles. Those with a `class` are marked."
)
@click.option("--stay", is_flag=True, help="Keep everything running afterwards, and print the addresses.")
def demo(train: str | None, test: str | None, stay: bool) -> None:
    """See it work, with nothing else installed.

    Starts a broker and a Redis on loopback, streams samples and articles through real workers, shows the results
    and cleans up. The bundled news is model-written. The demo reads no settings, and touches no other service.
    """
    if bool(train) != bool(test):
        raise click.UsageError("--train and --test go together.")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0 if stay else 143))  # so that it cleans up
    tour((train, test) if train and test else None, stay)
