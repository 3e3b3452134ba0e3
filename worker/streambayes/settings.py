"""Settings of the services and the worker. Flags, variables and TOML keys are made from these fields."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from streambayes import limits
from streambayes.errors import Misconfigured

Role = Literal["learner", "classifier"]
_TOPIC = r"^[A-Za-z0-9._-]{1,200}$"


class Group(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Settings that belong together."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"  # some hold secrets


class Services(Group, frozen=True, kw_only=True):
    """Where a live model is."""

    kafka: Annotated[str, Meta(description="Kafka's bootstrap servers, as HOST:PORT.")] = "localhost:9092"
    redis: Annotated[
        str, Meta(description="Redis's URL: redis://, rediss://, redis+sentinel:// or redis+cluster://.")
    ] = "redis://localhost:6379"
    model: Annotated[str, Meta(pattern=_TOPIC, description="The model's name.")] = "default"
    samples_topic: Annotated[str | None, Meta(description="In place of MODEL.samples.")] = None
    articles_topic: Annotated[str | None, Meta(description="In place of MODEL.articles.")] = None
    results_topic: Annotated[str | None, Meta(description="In place of MODEL.results.")] = None
    rejects_topic: Annotated[str | None, Meta(description="In place of MODEL.rejects.")] = None
    notes_topic: Annotated[str | None, Meta(description="In place of MODEL.notes.")] = None
    create_topics: Annotated[bool, Meta(description="Create the model's own topics if they are missing.")] = (
        True
    )
    partitions: Annotated[int, Meta(ge=1, description="The partitions of each topic that is created.")] = 6
    learner_group: Annotated[str | None, Meta(description="In place of streambayes.MODEL.learner.")] = None
    classifier_group: Annotated[str | None, Meta(description="In place of streambayes.MODEL.classifier.")] = (
        None
    )
    kafka_property: Annotated[
        dict[str, str], Meta(description="A librdkafka property for every client.")
    ] = {}
    kafka_property_file: Annotated[
        dict[str, str], Meta(description="The same, with the value in a file: sasl.password=PATH.")
    ] = {}
    redis_password_file: Annotated[str | None, Meta(description="A file that holds Redis's password.")] = None

    def __post_init__(self) -> None:
        if len(set(self.own_topics)) < len(self.own_topics):
            raise Misconfigured(
                "the samples, articles, results and rejects topics must be four different topics"
            )
        if self.topic("notes") in self.own_topics:
            raise Misconfigured("the notes topic must be none of the model's other topics; set --notes-topic")
        if self.group("learner") == self.group("classifier"):
            raise Misconfigured("--learner-group and --classifier-group must differ")

    def topic(self, kind: Literal["samples", "articles", "results", "rejects", "notes"]) -> str:
        return getattr(self, f"{kind}_topic") or f"{self.model}.{kind}"

    @property
    def own_topics(self) -> list[str]:
        return [self.topic("samples"), self.topic("articles"), self.topic("results"), self.topic("rejects")]

    def group(self, role: Role) -> str:
        return getattr(self, f"{role}_group") or f"streambayes.{self.model}.{role}"


class InputMapping(Group, frozen=True, kw_only=True):
    """The mapping and filter of one topic or file, in place of `--map` and `--where`."""

    map: dict[str, str] = {}
    where: str | None = None


class Mappings(Group, frozen=True, kw_only=True):
    """How other people's records are read."""

    map: Annotated[
        dict[str, str], Meta(description="Fill a record's field from a column or a JMESPath expression.")
    ] = {}
    where: Annotated[
        str | None, Meta(description="Read only the records that pass this JMESPath filter.")
    ] = None
    inputs: dict[str, InputMapping] = {}

    def of(self, name: str) -> InputMapping:
        return self.inputs.get(name) or InputMapping(map=self.map, where=self.where)


class ExternalTopics(Group, frozen=True, kw_only=True):
    """Other people's topics, which are read beside the model's own and never written to."""

    samples_from: Annotated[tuple[str, ...], Meta(description="Also learn from this topic.")] = ()
    articles_from: Annotated[tuple[str, ...], Meta(description="Also classify this topic.")] = ()
    start: Annotated[
        str, Meta(description="Where such a topic is first read from: earliest, latest or an ISO 8601 time.")
    ] = "earliest"


class Answering(Group, frozen=True, kw_only=True):
    """What a result holds."""

    top: Annotated[int, Meta(ge=0, description="How many classes `probabilities` names; 0 is all.")] = 3
    explain: Annotated[bool, Meta(description="Add the deciding features to every result.")] = False


class WorkerSettings(Group, frozen=True, kw_only=True):
    """The worker."""

    role: Annotated[Literal["learner", "classifier", "both"], Meta(description="What this worker does.")] = (
        "both"
    )
    metrics_host: Annotated[str, Meta(description="The address for /metrics, /healthz and /readyz.")] = (
        "127.0.0.1"
    )
    metrics_port: Annotated[int, Meta(ge=0, le=65535, description="Their port; 0 takes any free one.")] = 9464
    exactly_once: Annotated[bool, Meta(description="Publish results in Kafka transactions.")] = False
    transactional_id_prefix: Annotated[
        str | None, Meta(description="In place of the classifiers' group id.")
    ] = None
    commit_counters: Annotated[
        int,
        Meta(ge=1, description="The counters that a commit aims for under backlog. Redis waits meanwhile."),
    ] = 150_000
    feed_bytes: Annotated[int, Meta(ge=1, description="How much of the change feed Redis keeps.")] = 32 << 20
    max_classes: Annotated[
        int, Meta(ge=2, description="Reject samples that would add a class past this.")
    ] = limits.CLASSES
    audit_rate: Annotated[
        int, Meta(ge=0, description="New samples a second to score before learning them, for live accuracy.")
    ] = 200
    check_interval: Annotated[
        float,
        Meta(ge=0.1, le=60, description="Seconds between checks of the topics, the cursors and the lag."),
    ] = 3.0
    set_aside: Annotated[
        tuple[str, ...],
        Meta(description="Send these records to the rejects topic unread: TOPIC:PARTITION@FIRST-LAST."),
    ] = ()
    one_by_one: Annotated[
        bool,
        Meta(description="Take one record at a time and log its offset, to find one that kills a worker."),
    ] = False
    log_format: Annotated[Literal["json", "text"], Meta(description="The form of log lines.")] = "json"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="What is logged.")
    ] = "info"

    @property
    def roles(self) -> tuple[Role, ...]:
        return ("learner", "classifier") if self.role == "both" else (self.role,)
