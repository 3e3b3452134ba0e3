"""The options and kinds of value that several commands share."""

import click

from streambayes.errors import BadRecord

dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
rewrite_option = click.option(
    "--rewrite", is_flag=True, help="Let rows replace the samples of their ids, however unlike they are."
)


def moment(text: str) -> int:
    """Epoch milliseconds."""
    from streambayes.models.claims import milliseconds

    try:
        return milliseconds(text)
    except BadRecord as bad:
        raise click.BadParameter(
            f"{bad.reason.removeprefix('`time` ')}. An example: 2026-03-01T14:00Z"
        ) from None
