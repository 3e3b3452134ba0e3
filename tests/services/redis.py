"""Redis servers to break: alone, under TLS, behind Sentinel and as a cluster."""

import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from redis import Redis

from streambayes.demo.conda import conda_program
from streambayes.demo.processes import LOOPBACK, free_port
from streambayes.demo.redis_server import RedisProcess, any_redis, redis_8
from tests.services.certificates import write_certificates
from tests.services.needs import require
from tests.services.waiting import eventually

SLOTS = 16384


def _redis_7() -> Path:
    program = shutil.which("redis-server")
    version = subprocess.check_output([program, "--version"], text=True) if program else ""
    require("Redis server v=7.0." in version, "needs Redis 7.0 on the PATH")
    return Path(program)


BUILDS = {
    "default": any_redis,
    "redis-7.0": _redis_7,
    "redis-8": redis_8,
    "valkey": lambda: conda_program("valkey-server 9.*", "valkey-server"),
}


class RedisServer(RedisProcess):
    """A Redis of one's own, from one of `BUILDS`, with `options` as lines of redis.conf.

    After `kill` or `stop`, `start` brings it back with its port and its data. With "appendonly no" it comes
    back as of its last SAVE, or empty.
    """

    def __init__(self, *options: str, build: str = "default") -> None:
        defaults = ("appendonly yes", "appendfsync no", "repl-diskless-sync-delay 0")
        super().__init__(*defaults, *options, program=BUILDS[build]())

    def client(self, **options: object) -> Redis:
        return Redis.from_url(self.url, **options)


class TlsRedisServer(RedisServer):
    """Speaks only TLS, with a certificate that `ca_file` vouches for."""

    def __init__(self, *options: str, build: str = "default") -> None:
        super().__init__(*options, build=build)
        self.url = f"rediss://{self.address}"

    @property
    def ca_file(self) -> Path:
        return self.folder / "ca.pem"

    def client(self, **options: object) -> Redis:
        return super().client(ssl_ca_certs=str(self.ca_file), **options)

    def prepare(self) -> list[str]:
        identity = str(self.folder / "server.pem")
        write_certificates(self.ca_file, Path(identity))
        ports = ["--port", "0", "--tls-port", str(self.port)]
        tls = ["--tls-cert-file", identity, "--tls-key-file", identity, "--tls-auth-clients", "no"]
        return [*super().prepare(), *ports, *tls, "--tls-ca-cert-file", str(self.ca_file)]


class SentinelServer(RedisServer):
    ready_line = "+monitor"

    def prepare(self) -> list[str]:
        return [*super().prepare(), "--sentinel"]


class _Deployment(ABC):
    """Several servers that start together and end together."""

    servers: list[RedisServer]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    @abstractmethod
    def _start(self, stack: ExitStack) -> None:
        """Starts the servers on `stack`, and blocks until the loss of a primary would be survived."""

    def _server_on(self, port: int) -> RedisServer:
        return next(server for server in self.servers if server.port == port)


def _is_primary(server: RedisServer) -> bool:
    return server.client().info("replication")["role"] == "master"


def _is_in_sync(replica: RedisServer) -> bool:
    return replica.client().info("replication").get("master_link_status") == "up"


class RedisSentinel(_Deployment):
    """A primary and a replica, watched as `service` by three sentinels that fail over in seconds."""

    service = "streambayes"

    def __init__(self, *options: str, build: str = "default") -> None:
        primary = RedisServer(*options, build=build)
        self.servers = [primary, RedisServer(f"replicaof {LOOPBACK} {primary.port}", *options, build=build)]
        watch = (
            f"sentinel monitor {self.service} {LOOPBACK} {primary.port} 2",
            f"sentinel down-after-milliseconds {self.service} 1000",
            f"sentinel failover-timeout {self.service} 3000",
        )
        self.sentinels = [SentinelServer(*watch, build=build) for _ in range(3)]

    @property
    def addresses(self) -> list[str]:
        """The sentinels' "host:port"."""
        return [sentinel.address for sentinel in self.sentinels]

    @property
    def url(self) -> str:
        return f"redis+sentinel://{','.join(self.addresses)}/{self.service}"

    def primary(self) -> RedisServer:
        """The server that the first sentinel now takes for the primary."""
        return self._server_on(self._view(self.sentinels[0])["port"])

    def _start(self, stack: ExitStack) -> None:
        for server in self.servers:
            stack.enter_context(server)
        eventually(lambda: _is_in_sync(self.servers[1]))
        for sentinel in self.sentinels:
            stack.enter_context(sentinel)
        eventually(lambda: all(map(self._knows_everyone, self.sentinels)))

    def _knows_everyone(self, sentinel: RedisServer) -> bool:
        view = self._view(sentinel)
        return (view["num-slaves"], view["num-other-sentinels"]) == (1, 2)

    def _view(self, sentinel: RedisServer) -> dict:
        return sentinel.client(protocol=2).sentinel_master(self.service)


class RedisCluster(_Deployment):
    """Three primaries with a replica each, which takes over in seconds."""

    def __init__(self, *options: str, build: str = "default") -> None:
        cluster = ("cluster-enabled yes", "cluster-node-timeout 1500", "repl-ping-replica-period 1")
        # A replica that lost its link for ten timeouts would otherwise never stand for election.
        cluster += ("cluster-replica-validity-factor 0",)
        self._bus_ports = [free_port() for _ in range(6)]
        self.servers = [
            RedisServer(*cluster, f"cluster-port {port}", *options, build=build) for port in self._bus_ports
        ]

    @property
    def addresses(self) -> list[str]:
        return [server.address for server in self.servers]

    @property
    def url(self) -> str:
        return f"redis+cluster://{','.join(self.addresses)}"

    @contextmanager
    def migrating(self, key: str) -> Iterator[Callable[[int], bool]]:
        """Moves the slot of `key` to another primary, as `redis-cli --cluster reshard` does.

        Inside the block the move is under way, and the function given moves so many keys.
        """
        source = self.primary(key)
        target = next(s for s in self.servers if s is not source and s.running and _is_primary(s))
        slot = _cluster(source, "KEYSLOT", key)

        def move(count: int) -> bool:
            if keys := _cluster(source, "GETKEYSINSLOT", slot, count):
                source.client().migrate(LOOPBACK, target.port, keys, 0, 10_000)
            return bool(keys)

        _cluster(target, "SETSLOT", slot, "IMPORTING", _cluster(source, "MYID"))
        _cluster(source, "SETSLOT", slot, "MIGRATING", _cluster(target, "MYID"))
        yield move
        while move(100):
            pass
        for server in target, source:
            _cluster(server, "SETSLOT", slot, "NODE", _cluster(target, "MYID"))
        eventually(lambda: self.primary(key) is target)

    def primary(self, key: str) -> RedisServer:
        """The server that now holds `key`, as the first running server sees it."""
        witness = next(server for server in self.servers if server.running)
        slot = _cluster(witness, "KEYSLOT", key)
        owners = (owner for first, last, owner, *_ in _cluster(witness, "SLOTS") if first <= slot <= last)
        return self._server_on(next(owners)[1])

    def _start(self, stack: ExitStack) -> None:
        primaries, replicas = self.servers[:3], self.servers[3:]
        for epoch, server in enumerate(self.servers, start=1):
            _cluster(stack.enter_context(server), "SET-CONFIG-EPOCH", epoch)
        for third, primary in enumerate(primaries):
            _cluster(primary, "ADDSLOTSRANGE", SLOTS * third // 3, SLOTS * (third + 1) // 3 - 1)
        for server in self.servers[1:]:
            _cluster(server, "MEET", LOOPBACK, self.servers[0].port, self._bus_ports[0])
        eventually(lambda: self._all_report("NODES", "master", times=6))
        for primary, replica in zip(primaries, replicas, strict=True):
            _cluster(replica, "REPLICATE", _cluster(primary, "MYID"))
        eventually(lambda: all(map(_is_in_sync, replicas)))
        eventually(lambda: self._all_report("NODES", "slave", times=3))
        eventually(lambda: self._all_report("INFO", "cluster_state:ok", times=1))

    def _all_report(self, subcommand: str, text: str, times: int) -> bool:
        return all(_cluster(server, subcommand).count(text) == times for server in self.servers)


def _cluster(server: RedisServer, *arguments: object):
    """The unparsed reply to a CLUSTER subcommand."""
    return server.client(protocol=2, decode_responses=True).execute_command("CLUSTER", *arguments)
