"""`streambayes check`."""

import json

import click

from streambayes.admin.check.findings import Findings
from streambayes.cli.command import command
from streambayes.cli.commands.run import worker_config
from streambayes.cli.config import Config
from streambayes.cli.printing import plain
from streambayes.errors import StreambayesError
from streambayes.model.settings import Counting, Scoring
from streambayes.settings import Answering, ExternalTopics, Mappings, Services, WorkerSettings
from streambayes.wording import counted
lazy from streambayes.admin.check.kafka import check_kafka
lazy from streambayes.admin.check.peek import PeekedRecord
lazy from streambayes.admin.check.redis import check_store
lazy from streambayes.admin.check.redis_rights import acl_rules
lazy from streambayes.roles.kafka_rights import needs
lazy from streambayes.store.store import Store

_TEXT_SHOWN = 300


@command(Services, WorkerSettings, Counting, Scoring, Answering, ExternalTopics, Mappings)
@click.option(
    "--peek",
    type=click.IntRange(min=1),
    metavar="N",
    help="Show the latest N records of each topic that is read, as the model would see them.",
)
def check(config: Config, peek: int | None) -> None:
    """Try the settings, and name whatever is wrong.

    Takes the settings of `run`, and lists the topics and rights that it needs. Creates, learns and commits nothing.
    Exits with 1 if there is a problem.
    """
    settings, findings, seen = worker_config(config), Findings(), []
    services, running, counting = settings.services, settings.running, settings.overrides.new().counting
    rights = [f"kafka    {need}" for need in needs(services, running, settings.outside)]
    with findings.trying():
        store = Store(services, running)
        rights.append(f"redis    {acl_rules(store, running.roles)}")
        counting = check_store(store, running.roles, settings.overrides, findings) or counting
    with findings.trying():
        seen = check_kafka(settings, counting, peek or 0, findings)

    sections = {
        "Topics and rights that are needed": rights,
        "Latest records": list(map(_line, seen)),
        "Findings": [f"{level:8} {line}" for level, text in findings for line in text.splitlines()],
    }
    for title, lines in sections.items():
        if lines:
            click.echo("\n  ".join([title, *map(plain, lines)]))
    if count := findings.problems:
        raise StreambayesError(f"found {counted(count, 'problem')}")


def _line(seen: PeekedRecord) -> str:
    fields = dict(seen.fields)
    if len(text := fields.get("text", "")) > _TEXT_SHOWN:
        fields["text"] = f"{text[:_TEXT_SHOWN]}… ({len(text):,} characters)"
    return f"{seen.kind:8} {seen.place} {json.dumps(fields, ensure_ascii=False) if fields else ''}".rstrip()
