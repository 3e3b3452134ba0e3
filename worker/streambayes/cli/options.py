"""The options and kinds of value that several commands share."""

import click

from streambayes.errors import BadRecord, Misconfigured
lazy from streambayes.records.times import milliseconds

dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the outcome as one JSON object.")
strict_option = click.option(
    "--strict", is_flag=True, help="Exit with 1 if any row is bad. The good ones are still used."
)
rewrite_option = click.option(
    "--rewrite",
    is_flag=True,
    help="Let rows replace the samples of their ids, however unlike they or their files are.",
)


def moment(flag: str, text: str | None) -> int | None:
    """The time that an option gives, in epoch milliseconds."""
    try:
        return None if text is None else milliseconds(text)
    except BadRecord as bad:
        raise Misconfigured(
            f"{bad.reason.replace('`time`', flag, 1)}. An example: 2026-03-01T14:00Z"
        ) from None
