"""Addresses, properties and secrets. Nothing here connects."""

import pytest

from streambayes.credentials import masked, read_secret
from streambayes.errors import Misconfigured
from streambayes.kafka.clients import Kafka
from streambayes.settings import Services
from streambayes.store.url import Url
from tests.services.checking import closed_port


@pytest.mark.parametrize(
    ("text", "setup", "tls", "nodes", "database"),
    [
        ("redis://a", "", False, [("a", 6379)], None),
        ("rediss://u:p@[::1]:7000/2", "", True, [("::1", 7000)], 2),
        ("redis+sentinel://a,b:1/name/3", "sentinel", False, [("a", 26379), ("b", 1)], 3),
        ("rediss+cluster://a:1,b:2/0", "cluster", True, [("a", 1), ("b", 2)], None),
        ("redis+cluster://[::1]:1,[::1]:2", "cluster", False, [("::1", 1), ("::1", 2)], None),
        ("unix:///tmp/redis.sock?db=1", "", False, [], 1),
    ],
)
def test_url_gives_the_setup_and_its_servers(text, setup, tls, nodes, database):
    url = Url.of(Services(redis=text))
    assert (url.setup, url.tls, url.nodes, url.options.get("db")) == (setup, tls, nodes, database)


def test_password_is_percent_decoded_and_no_part_of_the_address():
    url = Url.of(Services(redis="redis://app:Secret%2F%40@a:1"))
    assert (url.options["password"], url.address) == ("Secret/@", "a:1")
    assert "Secret" not in repr(url)


@pytest.mark.parametrize(
    "text",
    [
        "Secret",
        "app:Secret@a",
        "http://app:Secret@a",
        "redis://app:Secret",
        "redis://app:Secret/x@a",
        "redis://app:123/Secret@a",
        "redis://app:Secret?x@a",
        "redis://app:Secret#x@a",
        "redis://app:[Secret@a",
        "redis://:Secret@a,b",
        "redis://:Secret@a:99999",
        "redis://a?pasword=Secret",
        "redis://a?password_file=Secret",
        "redis://a?socket_timeout=Secret",
        "redis://:Secret@a?ssl_ca_certs=/",
        "rediss://:Secret@a?ssl_ca_certs=/no/such/file",
        "redis+sentinel://:Secret@a",
        "redis+cluster://:Secret@a/1",
    ],
)
def test_malformed_url_is_refused_without_being_quoted(text):
    with pytest.raises(Misconfigured, match="--redis") as raised:
        Url.of(Services(redis=text))
    assert "Secret" not in str(raised.value)


@pytest.mark.parametrize("saved", [b" p\xc3\xa4ss ", b" p\xc3\xa4ss \n", b"\xef\xbb\xbf p\xc3\xa4ss \r\n"])
def test_secret_is_the_same_however_an_editor_saved_it(tmp_path, saved):
    (path := tmp_path / "secret").write_bytes(saved)
    assert read_secret(str(path), "--x") == " päss "


@pytest.mark.parametrize(("saved", "cause"), [("pass".encode("utf-16"), "not UTF-8"), (b"\n", "is empty")])
def test_unusable_secret_is_refused_by_its_cause(tmp_path, saved, cause):
    (path := tmp_path / "secret").write_bytes(saved)
    with pytest.raises(Misconfigured, match=cause):
        read_secret(str(path), "--x")


def test_masking_hides_a_secret_and_spares_the_words_that_contain_it():
    assert (
        masked('bad value "a+b" for password: pass', ["a+b", "pass", ""])
        == 'bad value "***" for password: ***'
    )


@pytest.mark.parametrize(
    "name",
    [
        *("enable.auto.commit", "auto.offset.reset", "topic.auto.offset.reset", "isolation.level", "acks"),
        *("request.required.acks", "enable.idempotence", "group.id", "transactional.id", "bootstrap.servers"),
    ],
)
def test_property_that_the_guarantees_rest_on_is_refused(name):
    with pytest.raises(Misconfigured, match=f"{name} cannot be set"):
        Kafka(Services(kafka=closed_port(), kafka_property={name: "0"}))


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ({"sasl.pasword": "Secret"}, "sasl.pasword"),
        ({"sasl.jaas.config": 'Login required password="Secret";'}, "JAAS"),
        ({"sasl.password Secret": ""}, "NAME=VALUE"),
        ({"security.protocol": "SSL", "ssl.key.pem": "Secret"}, "ssl.key.pem"),
        ({"security.protocol": "SSL", "ssl.ca.location": "/no/such/file"}, "ssl.ca.location"),
        ({"ssl.key.location": "/no/such/Secret"}, "cannot read the file .* ssl.key.location"),
        ({"sasl.username": "app", "sasl.password": "Secret"}, "needs the property sasl.mechanism"),
        ({"socket.timeout.ms": "soon"}, "socket.timeout.ms"),
    ],
)
def test_wrong_property_is_named_without_its_secret(capfd, properties, cause):
    with pytest.raises(Misconfigured, match=cause) as raised:
        Kafka(Services(kafka=closed_port(), kafka_property=properties)).producer()
    assert "Secret" not in str(raised.value) + capfd.readouterr().err


def test_credentials_in_kafkas_address_are_refused_without_being_quoted():
    with pytest.raises(Misconfigured, match="--kafka-property") as raised:
        Kafka(Services(kafka=f"app:Secret@{closed_port()}"))
    assert "Secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("kafka", "properties", "protocol"),
    [
        ("a:1", {"linger.ms": "2"}, "PLAINTEXT"),
        ("a:1", {"ssl.ca.location": "probe"}, "SSL"),
        ("a:1", {"sasl.mechanism": "PLAIN", "sasl.password": "Secret"}, "SASL_SSL"),
        ("a:1", {"sasl.mechanism": "PLAIN", "security.protocol": "SASL_PLAINTEXT"}, "SASL_PLAINTEXT"),
        ("ssl://a:1", {}, "SSL"),
    ],
)
def test_a_login_or_a_certificate_means_tls_unless_a_protocol_is_named(kafka, properties, protocol):
    assert Kafka(Services(kafka=kafka, kafka_property=properties)).properties["security.protocol"] == protocol
