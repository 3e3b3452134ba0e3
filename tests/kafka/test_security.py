"""A broker with TLS, SCRAM, PLAIN, client certificates and ACLs."""

import pytest
from confluent_kafka.admin import AdminClient

from tests import reference
from tests.live import BASE, Live
from tests.services.checking import check, closed_port
from tests.services.kafka import SecureKafkaServer
from tests.services.redis import RedisServer
from tests.services.serving import assert_serves, started
from tests.services.topics import create_topic, send
from tests.services.waiting import eventually
from tests.services.workers import SLOW_CHECKS, Worker

PASSWORD = "kafka-Secret-4417"
LISTENING, ADVERTISED = closed_port(), closed_port()
KINDS = ("samples", "articles", "results", "rejects")


@pytest.fixture(scope="module")
def broker():
    server = SecureKafkaServer({"app": PASSWORD})
    server.add_listener("ASTRAY", "PLAINTEXT", LISTENING, ADVERTISED)
    with server:
        # A new JVM's first login can take longer than `check` waits.
        login = {"bootstrap.servers": server.address, **server.client_properties("app")}
        AdminClient(login).list_topics(timeout=120)
        yield server


def flags(broker, **changes):
    """`changes` have underscores for dots. None leaves a property out."""
    properties = broker.client_properties("app") | {n.replace("_", "."): v for n, v in changes.items()}
    return as_flags(properties)


def as_flags(properties):
    return [f"--kafka-property={name}={value}" for name, value in properties.items() if value is not None]


def grant(broker, lines):
    for line in lines:
        resource, name, *operations = line.replace(":", "").replace(",", "").split()
        broker.allow("app", resource, name, *operations)


def test_worker_with_just_the_printed_rights_serves_and_shows_no_secret(broker, redis_url, model, tmp_path):
    (secret := tmp_path / "password").write_text(f"{PASSWORD}\r\n")
    create_topic(broker.internal_address, outside := f"cms-{model}")
    args = [*flags(broker, sasl_password=None), f"--kafka-property-file=sasl.password={secret}"]
    args += ["--samples-from", outside, "--learner-group", f"team.{model}.l", "--exactly-once"]
    args += ["--classifier-group", f"team.{model}.c", "--transactional-id-prefix", f"tx.{model}"]
    refused = check(broker.address, redis_url, model, *args)
    rights = refused.lines("kafka")
    assert (len(refused.lines("problem")), len(rights)) == (8, 9), refused.output
    assert f"topic {outside}: DescribeConfigs, Read" in rights
    assert rights[-3:] == [
        f"group team.{model}.l: Read",
        f"group team.{model}.c: Read",
        f"transactional-id tx.{model}.*: Write",
    ]

    grant(broker, rights)
    allowed = check(broker.address, redis_url, model, *args).passes()
    with (
        Live(broker.internal_address, redis_url, model) as live,
        Worker(broker.address, redis_url, model, "both", *args, "--log-level", "debug") as worker,
    ):
        worker.wait_ready()
        assert_serves(live)
        send(live.kafka, outside, [{"text": "a private letter"}], partition=1)
        live.rejects(1)
        live.wait_learned(outside)
        metrics = worker.get("/metrics")[1]
        assert worker.stop() == 0
        log = worker.log()
    assert f'"topic":"{outside}","partition":1,"offset":0' in log
    assert "denied" not in log
    for text in log, metrics, refused.output, allowed.output:
        assert PASSWORD not in text
        assert "private letter" not in text


@pytest.mark.parametrize("login", ["PLAIN", "certificate"])
def test_worker_serves_with_another_login_and_no_protocol_named(broker, redis_url, model, login):
    if login == "PLAIN":
        address, args = broker.address, flags(broker, sasl_mechanism="PLAIN", security_protocol=None)
    else:
        properties = broker.certificate_properties("app") | {"security.protocol": None}
        address, args = broker.mutual_address, as_flags(properties)
    grant(broker, check(address, redis_url, model, *args).lines("kafka"))
    with Live(broker.internal_address, redis_url, model) as live:
        live.enter_context(Worker(address, redis_url, model, "both", *args)).wait_ready()
        assert_serves(live)


def test_check_names_a_missing_client_certificate(broker, redis_url, model):
    args = as_flags({"ssl.ca.location": broker.ca_file})
    assert "wants a client certificate" in check(broker.mutual_address, redis_url, model, *args).problem


def test_nothing_goes_in_the_clear_to_a_plain_listener_when_a_login_is_given(broker, redis_url, model):
    args = flags(broker, security_protocol=None)
    assert "security.protocol=SASL_SSL" in check(broker.internal_address, redis_url, model, *args).problem


@pytest.mark.parametrize(
    ("withheld", "protocol"),
    [
        ("classifier:", "classic"),
        pytest.param("classifier:", "consumer", marks=pytest.mark.long),
        pytest.param("articles:", "classic", marks=pytest.mark.long),
        ("results:", "classic"),
    ],
)
def test_classifier_that_lacks_a_right_stays_unready_until_it_has_it(
    broker, redis_url, model, withheld, protocol
):
    args = ["--no-create-topics", *flags(broker, group_protocol=protocol)]
    rights = check(broker.address, redis_url, model, "--role", "classifier", *args).lines("kafka")
    grant(broker, [f"{r.partition(':')[0]}: Describe" if withheld in r else r for r in rights])
    with Live(broker.internal_address, redis_url, model) as live:
        started(live, "learner", "--partitions", 1)
        # Of two that are kept out of the group, one will be let in with no partition to show for it.
        workers = [
            live.enter_context(Worker(broker.address, redis_url, model, "classifier", *SLOW_CHECKS, *args))
            for _ in range(2 if withheld == "classifier:" else 1)
        ]
        live.send("articles", [{"text": "goal"}])
        live.learn(BASE)
        eventually(lambda: all("denied access" in worker.log() for worker in workers), 90)
        stuck = workers[0]
        with pytest.raises(AssertionError):
            eventually(stuck.is_ready, 5)
        assert "`streambayes check`" in stuck.get("/readyz")[1]
        assert stuck.metric("streambayes_position_records", role="classifier") == 0

        grant(broker, rights)
        assert live.results(1)[0]["class"] == "sport"
        for worker in workers:
            worker.wait_ready(60)


def test_wiped_redis_is_refilled_only_once_the_topic_is_known_not_to_be_compacted(broker, model):
    with RedisServer() as redis, Live(broker.internal_address, redis.url, model) as live:
        rights = check(broker.address, redis.url, model, "--role", "learner", *flags(broker)).lines("kafka")
        grant(broker, [right.replace("DescribeConfigs, ", "") for right in rights])
        worker = live.enter_context(Worker(broker.address, redis.url, model, "learner", *flags(broker)))
        worker.wait_ready()
        live.learn(BASE)
        live.redis.flushall()
        worker.wait_until(lambda: "grant DescribeConfigs" in worker.log(), "refuse", 90)
        assert live.counters() == ({}, {})
        grant(broker, rights)
        live.wait_learned()
        assert live.counters() == reference.recount(BASE)


def test_classifier_that_creates_no_topics_needs_nothing_of_the_samples(broker, redis_url, model):
    args = [*flags(broker), "--no-create-topics"]
    rights = check(broker.address, redis_url, model, "--role", "classifier", *args).lines("kafka")
    assert not any("samples" in right or "Create" in right for right in rights)
    grant(broker, rights)
    with Live(broker.internal_address, redis_url, model) as live:
        started(live, "learner")
        live.enter_context(Worker(broker.address, redis_url, model, "classifier", *args))
        assert_serves(live)


@pytest.mark.parametrize(
    ("withheld", "instead", "expected"),
    [
        ("samples:", "Describe", "permission Read on topic"),
        ("results:", "Read", "permission Write on topic"),
        ("learner:", "Describe", "permission Read on group"),
    ],
)
def test_check_names_the_one_right_that_is_missing(broker, redis_url, model, withheld, instead, expected):
    for kind in KINDS:
        create_topic(broker.internal_address, f"{model}.{kind}", 1)
    rights = check(broker.address, redis_url, model, *flags(broker)).lines("kafka")
    grant(broker, [f"{r.partition(':')[0]}: {instead}" if withheld in r else r for r in rights])
    problem = check(broker.address, redis_url, model, *flags(broker)).problem
    assert expected in problem
    assert withheld[:-1] in problem


def test_check_names_a_topic_that_may_not_be_created(broker, redis_url, model):
    rights = check(broker.address, redis_url, model, *flags(broker)).lines("kafka")
    grant(broker, [right.replace("Create, ", "") if "rejects" in right else right for right in rights])
    assert (
        f"refused to create topic '{model}.rejects'"
        in check(broker.address, redis_url, model, *flags(broker)).problem
    )


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"sasl_password": "wrong-Secret-99"}, "refused the credentials"),
        ({"sasl_mechanism": "SCRAM-SHA-256"}, "SCRAM-SHA-512"),
        ({"ssl_ca_location": None}, "untrusted certificate"),
        ({"security_protocol": "SSL"}, "security.protocol=SSL"),
        ({"security_protocol": "PLAINTEXT"}, "security.protocol=PLAINTEXT"),
        ({"sasl_mechanism": "PLAIN", "sasl_password": "wrong-Secret-99"}, "refused the credentials"),
    ],
)
def test_check_names_a_fault_of_the_login(broker, redis_url, model, changes, expected):
    checked = check(broker.address, redis_url, model, *flags(broker, **changes))
    assert expected in checked.problem
    assert "Secret" not in checked.output


def test_worker_with_a_wrong_password_stops_and_says_so(broker, redis_url, model):
    args = [*flags(broker, sasl_password="wrong-Secret-99"), "--log-level", "debug"]
    with Worker(broker.address, redis_url, model, "learner", *args) as worker:
        assert worker.wait(120) == 1
        assert "refused the credentials" in worker.log().splitlines()[-1]
        assert "Secret" not in worker.log()


def test_check_names_an_advertised_address_that_leads_nowhere(broker, redis_url, model):
    problem = check(LISTENING, redis_url, model).problem
    assert ADVERTISED in problem
    assert "advertised.listeners" in problem
