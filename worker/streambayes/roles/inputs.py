"""The topics that a role reads: the model's own, and other people's."""

import re
from pathlib import Path

from streambayes.errors import BadRecord, Misconfigured
from streambayes.kafka.topics import EARLIEST, LATEST, Topics
from streambayes.offsets import Partition
from streambayes.records.decoding import Decoder
from streambayes.records.mapping import FieldMapping
from streambayes.records.times import milliseconds
from streambayes.records.types import Article, Statement
from streambayes.settings import ExternalTopics, Mappings, Services

_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_FILE = re.compile(r".*(/.*|\.(jsonl?|ndjson|[ct]sv|tab|arff|txt|eml|mbo?x|gz|bz2|xz|zst))", re.IGNORECASE)
CONTENT = {"text", "tags", "features"}


class Inputs[Record: (Article, Statement)]:
    def __init__(
        self, kind: type[Record], services: Services, outside: ExternalTopics, mappings: Mappings
    ) -> None:
        self.learns = kind is Statement
        self.own = services.topic("samples" if self.learns else "articles")
        self.decoders: dict[str, Decoder[Record]] = {self.own: Decoder(kind)}
        for topic in outside.samples_from if self.learns else outside.articles_from:
            _check_name(topic, services)
            self.decoders[topic] = Decoder(kind, self._mapping(topic, mappings) or None)
        self.topics = list(self.decoders)
        self.start = start_time(outside.start)

    def first_offsets(self, topics: Topics, partitions: list[Partition]) -> dict[Partition, int]:
        """Where to start on partitions that have never been read. The model's own samples are read whole."""
        whole = [partition for partition in partitions if self.learns and partition.topic == self.own]
        return topics.offsets(whole, EARLIEST) | topics.offsets(set(partitions) - set(whole), self.start)

    def _mapping(self, topic: str, mappings: Mappings) -> FieldMapping:
        for_role = f"{'samples' if self.learns else 'articles'}:{topic}"
        entry = mappings.of(for_role if for_role in mappings.inputs else topic)
        mapping = FieldMapping(entry.map, entry.where, only_mapped=True)
        mapping = mapping if self.learns else mapping.for_articles()
        if mapping.fields and (
            lacking := self._lacking({f for f, source in mapping.fields.items() if source})
        ):
            raise Misconfigured(
                f"only mapped fields are read from topic {topic!r}, so map {lacking} too, even if it keeps its name"
            )
        return mapping

    def _lacking(self, mapped: set[str]) -> str | None:
        """A field without which no record could be used. An id with a class relabels, and with `forget` forgets."""
        if self.learns and "forget" in mapped and "id" not in mapped:
            return "`id`"
        if self.learns and not mapped & {"class", "forget"}:
            return "`class`"
        if not (mapped & CONTENT or (self.learns and "id" in mapped)):
            return "`text`, `tags` or `features`"
        return None


def check_mappings(outside: ExternalTopics, mappings: Mappings) -> list[str]:
    """Refuse a mapping that was meant for a topic and would not be used. Gives warnings about the doubtful ones.

    One TOML file can serve every command and role, so an entry of `inputs` may be for a file or another worker.
    """
    read = _read(outside)
    if (mappings.map or mappings.where) and not read:
        raise Misconfigured(
            "--map and --where apply to outside topics: name one with --samples-from or --articles-from"
        )
    names = {topic for _, topic in read} | {f"{kind}:{topic}" for kind, topic in read}
    stray = [n for n in mappings.inputs if not (n in names or _FILE.fullmatch(n) or Path(n).exists())]
    if stray and (bare := without_entry(outside, mappings)):
        raise Misconfigured(
            f"`inputs` has an entry for {stray[0]!r}, which is not read, and none for {bare[0]!r}, which is. "
            f'Correct the name; or if both are meant, add [inputs."{bare[0]}"]'
        )
    return [
        f"`inputs` has an entry for {name!r}, which no --samples-from or --articles-from names"
        for name in stray
    ]


def without_entry(outside: ExternalTopics, mappings: Mappings) -> list[str]:
    """The outside topics that `inputs` does not name, and which are therefore read by `--map` and `--where`."""
    return [
        topic for kind, topic in _read(outside) if not {topic, f"{kind}:{topic}"} & mappings.inputs.keys()
    ]


def _read(outside: ExternalTopics) -> list[tuple[str, str]]:
    read = [("samples", topic) for topic in outside.samples_from]
    return read + [("articles", topic) for topic in outside.articles_from]


def start_time(start: str) -> int:
    if start in ("earliest", "latest"):
        return EARLIEST if start == "earliest" else LATEST
    try:
        return max(milliseconds(start), 0)
    except BadRecord:
        raise Misconfigured(f"--start must be earliest, latest or an ISO 8601 time, not {start!r}") from None


def _check_name(topic: str, services: Services) -> None:
    if not _TOPIC.fullmatch(topic):  # to the client, a name that starts with ^ would be a pattern
        raise Misconfigured(f"{topic!r} is not a topic's name; for several topics, repeat the option")
    if topic == services.topic("results"):
        raise Misconfigured(
            f"{topic!r} holds the model's own results, and a model must not read its own answers"
        )
    if topic in services.own_topics:
        raise Misconfigured(f"{topic!r} is one of the model's own topics, so it cannot be an outside one too")
