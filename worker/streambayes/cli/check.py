"""`streambayes check`."""

import json
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.errors import StreambayesError
from streambayes.findings import Findings
from streambayes.models.settings import Counting, Scoring
from streambayes.settings import Answering, Mappings, Outside, Running, Services

if TYPE_CHECKING:
    from streambayes.stream.peek import Seen

_RECORDS_TRIED = 20
_TEXT_SHOWN = 300


@command(Services, Running, Counting, Scoring, Answering, Outside, Mappings)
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
    from streambayes.cli.terminal import plain
    from streambayes.store.check import check_store
    from streambayes.store.rights import acl_rules
    from streambayes.store.store import Store
    from streambayes.stream.rights import needs

    services, running = config[Services], config[Running]
    counting, findings, seen = config.given.new().counting, Findings(), []
    rights = [f"kafka    {need}" for need in needs(services, running, config[Outside])]
    with findings.trying():
        store = Store(services, running)
        rights.append(f"redis    {acl_rules(store, running.roles)}")
        counting = check_store(store, running.roles, config.given, findings) or counting
    with findings.trying():
        seen = _check_topics(config, counting, peek, findings)

    sections = {
        "Topics and rights that are needed": rights,
        "Latest records": list(map(_line, seen)) if peek else [],
        "Findings": [f"{level:8} {line}" for level, text in findings for line in text.splitlines()],
    }
    for title, lines in sections.items():
        if lines:
            click.echo("\n  ".join([title, *map(plain, lines)]))
    if count := findings.problems:
        raise StreambayesError(f"found {count} problem{'s' * (count > 1)}")


def _check_topics(config: Config, counting: Counting, peek: int | None, findings: Findings) -> "list[Seen]":
    from streambayes.features.records import Article, Statement
    from streambayes.stream.check import check_kafka
    from streambayes.stream.clients import Kafka
    from streambayes.stream.inputs import Inputs, check_mappings
    from streambayes.stream.peek import Peek, judge
    from streambayes.stream.rights import needs
    from streambayes.stream.topics import Topics

    services, running, outside, mappings = (
        config[Services],
        config[Running],
        config[Outside],
        config[Mappings],
    )
    with findings.trying():
        for warning in check_mappings(outside, mappings):
            findings.note(warning)
    read: list[Inputs[Any]] = []
    for role in running.roles:
        with findings.trying():
            kind: Any = Statement if role == "learner" else Article
            read.append(Inputs(kind, services, outside, mappings))

    kafka, seen = Kafka(services), []
    with closing(Topics(kafka, services.group(running.roles[0]))) as topics:
        usable = check_kafka(kafka, topics, needs(services, running, outside), findings)
        for inputs in read:
            for topic in inputs.topics:
                if topic in usable and (peek or topic != inputs.own):
                    with findings.trying():
                        latest = Peek(kafka, topics, counting).at(
                            inputs, topic, max(peek or 0, _RECORDS_TRIED)
                        )
                        judge(inputs, topic, latest, findings)
                        seen += latest[-peek:] if peek else []
    return seen


def _line(seen: "Seen") -> str:
    fields = dict(seen.fields)
    if len(text := fields.get("text", "")) > _TEXT_SHOWN:
        fields["text"] = f"{text[:_TEXT_SHOWN]}… ({len(text):,} characters)"
    return f"{seen.kind:8} {seen.place} {json.dumps(fields, ensure_ascii=False) if fields else ''}".rstrip()
