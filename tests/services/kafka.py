"""Apache Kafka as a local process: one node in KRaft mode."""

import re
from collections.abc import Mapping
from pathlib import Path

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from streambayes.demo.processes import LOOPBACK, Server, free_port
from tests.services.certificates import write_certificates
from tests.services.java import maven_classpath, run_tool
from tests.services.waiting import eventually

VERSION = "4.4.0"
LIBRARIES = (
    f"org.apache.kafka:kafka_2.13:{VERSION}",
    "org.slf4j:slf4j-simple:2.0.20",
    "org.slf4j:slf4j-api:2.0.20",
)

QUICK_START_JVM = ("-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
FULL_SPEED_JVM = ("-Xms1g", "-Xmx1g", "-XX:+UseParallelGC")
_ALWAYS = (
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # which says when it has started
)

PROPERTIES = {
    "node.id": 1,
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    # Short waits, so that tests of failures take seconds.
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "broker.heartbeat.interval.ms": 250,
    "broker.session.timeout.ms": 4000,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "group.consumer.min.session.timeout.ms": 1000,
    "group.consumer.session.timeout.ms": 6000,
    "group.consumer.min.heartbeat.interval.ms": 100,
    "group.consumer.heartbeat.interval.ms": 500,
}


def node_properties(
    *, client: str, internal: str, controller: str, protocol: str = "PLAINTEXT"
) -> dict[str, object]:
    """Every setting of a node that listens on these three addresses and speaks `protocol` to clients."""
    return PROPERTIES | {
        "listeners": f"CLIENT://{client},INTERNAL://{internal},CONTROLLER://{controller}",
        "advertised.listeners": f"CLIENT://{client},INTERNAL://{internal}",
        "listener.security.protocol.map": f"CLIENT:{protocol},INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "controller.quorum.voters": f"1@{controller}",
    }


class KafkaServer(Server):
    """A broker of one's own. After `kill` or `stop`, `start` brings it back with its port and its data."""

    ready_line = "Kafka Server started"
    protocol = "PLAINTEXT"

    def __init__(
        self, properties: Mapping[str, object] | None = None, *, jvm: tuple[str, ...] = QUICK_START_JVM
    ) -> None:
        super().__init__("Kafka")
        self._java = ["java", *jvm, *_ALWAYS, "-cp", maven_classpath(*LIBRARIES)]
        self.internal_address = f"{LOOPBACK}:{free_port()}"
        self.cluster_id = f"streambayes-test-{self.port}"
        self.properties = node_properties(
            client=self.address,
            internal=self.internal_address,
            controller=f"{LOOPBACK}:{free_port()}",
            protocol=self.protocol,
        ) | dict(properties or {})

    def add_listener(self, name: str, protocol: str, address: str, advertised: str) -> None:
        """Call it before the start."""
        self.properties["listeners"] += f",{name}://{address}"
        self.properties["advertised.listeners"] += f",{name}://{advertised}"
        self.properties["listener.security.protocol.map"] += f",{name}:{protocol}"

    def prepare(self) -> list[str]:
        data, config = self.folder / "data", self.folder / "server.properties"
        properties = self.properties | {"log.dirs": data}
        config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        if not data.exists():
            run_tool(
                *self._java, "kafka.tools.StorageTool", "format", f"--config={config}", *self._formatting()
            )
        return [*self._java, "kafka.Kafka", str(config)]

    def _formatting(self) -> list[str]:
        return [f"--cluster-id={self.cluster_id}"]


class KafkaController(KafkaServer):
    """A node that holds no topics, so that any of its brokers can be killed."""

    def __init__(self, properties: Mapping[str, object]) -> None:
        super().__init__({**properties, "process.roles": "controller"})
        address = self.properties["controller.quorum.voters"].removeprefix("1@")
        self.properties |= dict.fromkeys(["listeners", "advertised.listeners"], f"CONTROLLER://{address}")


class KafkaBroker(KafkaServer):
    """A further broker in the cluster of `first`, which is its controller and whose settings it takes."""

    def __init__(self, first: KafkaServer, number: int) -> None:
        shared = {name: value for name, value in first.properties.items() if not name.endswith("listeners")}
        super().__init__(shared | {"node.id": number, "process.roles": "broker"})
        self.properties["listeners"] = self.properties["advertised.listeners"]
        self.cluster_id = first.cluster_id


class SecureKafkaServer(KafkaServer):
    """A broker whose `address` needs TLS and SCRAM or PLAIN, and whose users may do only what `allow` grants.

    `users` maps names to passwords. At `mutual_address` they show a certificate instead.
    `internal_address` is plain and has every right: set tests up through it.
    """

    protocol = "SASL_SSL"
    mechanism = "SCRAM-SHA-512"

    def __init__(self, users: Mapping[str, str], properties: Mapping[str, object] | None = None) -> None:
        scram = "org.apache.kafka.common.security.scram.ScramLoginModule required"
        plain = "org.apache.kafka.common.security.plain.PlainLoginModule required"
        passwords = " ".join(f'user_{user}="{password}"' for user, password in users.items())
        security = {
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "sasl.enabled.mechanisms": f"{self.mechanism},PLAIN",
            f"listener.name.client.{self.mechanism.lower()}.sasl.jaas.config": f"{scram};",
            "listener.name.client.plain.sasl.jaas.config": f"{plain} {passwords};",
            "listener.name.mutual.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:.*CN=([^,]+).*/$1/",
            "ssl.keystore.type": "PEM",
            "ssl.truststore.type": "PEM",
        }
        super().__init__(security | dict(properties or {}))
        self.users = dict(users)
        self.mutual_address = f"{LOOPBACK}:{free_port()}"
        self.add_listener("MUTUAL", "SSL", self.mutual_address, self.mutual_address)

    @property
    def ca_file(self) -> Path:
        return self.folder / "ca.pem"

    def client_properties(self, user: str) -> dict[str, str]:
        """What a librdkafka client needs, besides the address, to connect as `user`."""
        return {
            "security.protocol": self.protocol,
            "ssl.ca.location": str(self.ca_file),
            "sasl.mechanism": self.mechanism,
            "sasl.username": user,
            "sasl.password": self.users[user],
        }

    def certificate_properties(self, user: str) -> dict[str, str]:
        """Likewise at `mutual_address`."""
        return {
            "security.protocol": "SSL",
            "ssl.ca.location": str(self.ca_file),
            "ssl.certificate.location": str(self.folder / f"{user}.crt"),
            "ssl.key.location": str(self.folder / f"{user}.key"),
        }

    def allow(self, user: str, resource: str, name: str, *operations: str) -> None:
        """Grants operations on a name, or with `*` on a prefix: allow("app", "topic", "news.*", "Read")."""
        pattern = ResourcePatternType.PREFIXED if name.endswith("*") else ResourcePatternType.LITERAL
        scope = (ResourceType[_constant(resource)], name.removesuffix("*"), pattern, f"User:{user}", "*")
        grants = [
            AclBinding(*scope, AclOperation[_constant(each)], AclPermissionType.ALLOW) for each in operations
        ]
        admin = AdminClient({"bootstrap.servers": self.internal_address})
        for granted in admin.create_acls(grants).values():
            granted.result()
        granting = AclBindingFilter(*scope, AclOperation.ANY, AclPermissionType.ALLOW)
        eventually(lambda: set(grants) <= set(admin.describe_acls(granting).result()))

    def prepare(self) -> list[str]:
        identity = self.folder / "server.pem"
        write_certificates(self.ca_file, identity, self.users)
        self.properties |= {"ssl.keystore.location": identity, "ssl.truststore.location": self.ca_file}
        return super().prepare()

    def _formatting(self) -> list[str]:
        logins = (f"[name={user},password={password}]" for user, password in self.users.items())
        return [*super()._formatting(), *(f"--add-scram={self.mechanism}={login}" for login in logins)]


def _constant(name: str) -> str:
    """DescribeConfigs is DESCRIBE_CONFIGS, and transactional-id is TRANSACTIONAL_ID."""
    return re.sub("(?<=[a-z])(?=[A-Z])|-", "_", name).upper()
