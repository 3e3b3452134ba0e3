"""The Kafka properties that a user gives: which are allowed, which are secret, and what they imply."""

import os
import re
from collections.abc import Mapping

from streambayes.credentials import read_secret
from streambayes.errors import Misconfigured
from streambayes.settings import Services

FIXED_CONSUMER = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": False,
    "auto.offset.reset": "error",  # any other value skips or repeats records silently
    "isolation.level": "read_committed",
    "allow.auto.create.topics": False,
}
FIXED_PRODUCER = {"enable.idempotence": True, "acks": "all", "delivery.report.only.error": True}
_RESERVED = {
    *FIXED_CONSUMER,
    *FIXED_PRODUCER,
    *("request.required.acks", "auto.commit.enable", "group.id", "transactional.id", "bootstrap.servers"),
    *("metadata.broker.list", "partition.assignment.strategy"),
}
_SERVER = re.compile(r"\s*(\w+://)?([\w.-]+|\[[\w:.%]+\])(:[0-9]{1,5})?\s*")
_PROPERTY = re.compile(r"[a-z][a-z0-9._]*")
_SECRET_PROPERTY = re.compile(r"password|secret|passphrase|private|key\.pem|\.config$|user\.info")
_FILES = ("ssl.ca.location", "ssl.certificate.location", "ssl.key.location", "ssl.keystore.location")


def read_properties(services: Services) -> tuple[dict[str, str], list[str]]:
    """The properties, and the texts in them that no message may show. Raises `Misconfigured`."""
    _check_names(services)
    from_files = {
        name: read_secret(path, f"--kafka-property-file {name}")
        for name, path in services.kafka_property_file.items()
    }
    stated = services.kafka_property | from_files
    properties = {"security.protocol": _implied_protocol(services.kafka, stated)} | stated
    _check_files(properties)
    secrets = [
        part
        for name, value in stated.items()
        if name in from_files or _SECRET_PROPERTY.search(name)
        for part in (value, *re.findall(r"[^\s=]{4,}", value))  # a parser may quote from anywhere in it
    ]
    return properties, secrets


def _implied_protocol(servers: str, stated: Mapping[str, str]) -> str:
    """The client's own default ignores a login or a certificate, and sends every record in the clear."""
    if scheme := re.search(r"(\w+)://", servers):
        return scheme[1].upper()
    families = {name.partition(".")[0] for name in stated}
    return "SASL_SSL" if "sasl" in families else "SSL" if "ssl" in families else "PLAINTEXT"


def _check_files(properties: Mapping[str, str]) -> None:
    """The client would answer in OpenSSL's codes."""
    for name in _FILES:
        path = properties.get(name)  # `probe` means the system's authorities
        if path and path != "probe" and not os.access(path, os.R_OK):
            raise Misconfigured(f"cannot read the file that the Kafka property {name} names")


def _check_names(services: Services) -> None:
    """What is malformed is not quoted, since a password may have slipped into it."""
    if not all(map(_SERVER.fullmatch, services.kafka.rstrip(",").split(","))):
        raise Misconfigured(
            "--kafka must be HOST:PORT, or several with commas between. Credentials go in --kafka-property "
            "and --kafka-property-file"
        )
    for name in (*services.kafka_property, *services.kafka_property_file):
        if not _PROPERTY.fullmatch(name):
            raise Misconfigured("a Kafka property must be written NAME=VALUE, as in sasl.mechanism=PLAIN")
        if name.removeprefix("topic.") in _RESERVED:
            raise Misconfigured(f"--kafka-property {name} cannot be set: streambayes sets it itself")
