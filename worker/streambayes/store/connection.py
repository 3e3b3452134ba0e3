"""Reaching Redis in each of its set-ups, and sorting its errors by what to do about them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from streambayes.credentials import masked
from streambayes.errors import Denied, Loss, Misconfigured, Outage
from streambayes.settings import Services
from streambayes.store.url import Url

START_OVER = (
    "Restore Redis from a backup, `streambayes import` an export, or run `streambayes recover --start-over` "
    "to learn anew from what the topics still hold"
)
IN_A_CLUSTER = "is part of a cluster; start --redis with redis+cluster://"

_TIMEOUTS = {"socket_timeout": 10, "socket_connect_timeout": 3}
_FIXED = {
    "protocol": 2,
    "decode_responses": False,
    "retry": Retry(NoBackoff(), 0),
    "socket_read_size": 1 << 20,
}
# Replies that no waiting will change, and what they say about the server.
_MISTAKES = {
    "CERTIFICATE_VERIFY_FAILED": (
        "has an untrusted certificate, or one for another host; check the host and ?ssl_ca_certs=PATH in --redis"
    ),
    "CERTIFICATE_REQUIRED": "wants a client certificate; add ?ssl_certfile=PATH&ssl_keyfile=PATH to --redis",
    "cluster support disabled": "is not a cluster; start --redis with redis://",
    "DB index is out of range": "has no database of the number in --redis",
    "SELECT is not allowed": IN_A_CLUSTER,
    "unknown command 'SENTINEL'": "is not a sentinel; list the sentinels in --redis",
    "unknown command": "lacks a command; if it is a sentinel, start --redis with redis+sentinel://",
    "Error compiling script": "is too old; Redis 7.0 or later, or Valkey, is needed",
}


class Connection:
    """Connects on first use, and never repeats a request by itself. Thread-safe."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._made: Any = None
        self.url = Url.of(services)
        self.address = self.url.address

    @contextmanager
    def __call__(self) -> Iterator[Any]:
        """The client. Its errors leave the block as `Misconfigured`, `Loss` or `Outage`."""
        try:
            yield self._client
        except (exceptions.RedisError, exceptions.RedisClusterException) as error:
            raise self._sorted(error) from None

    def run(self, script: str, keys: Sequence[str], *args: bytes | str | int, when_full: bool = False) -> Any:
        """Run a `.lua` file of this package. `when_full` is for scripts that take next to no memory, or free some.

        The source goes along each time. It is short, and so a flushed script cache cannot matter.
        """
        with self() as client:
            return client.eval(_source(script, when_full), len(keys), *keys, *args)

    def node(self, key: str) -> Any:
        """A client of the one server that holds this key, for commands that name no key."""
        client = self._client
        if self.url.setup == "cluster":
            client.exists(key)  # follows the slot if it has moved
            return client.get_redis_connection(client.get_node_from_key(key))
        return client

    @property
    def _client(self) -> Any:
        if (client := self._made) is None:
            self.url = Url.of(self._services)
            client = self._made = _client_for(self.url)
        return client

    def _sorted(self, error: BaseException) -> Exception:
        while isinstance(error, exceptions.RedisClusterException) and (error.__cause__ or error.__context__):
            error = error.__cause__ or error.__context__ or error
        where, text = f"Redis at {self.address}", str(error).partition(" script: ")[0]
        text = masked(text.partition(", with args beginning")[0].rstrip("."), self.url.secrets)
        if isinstance(error, exceptions.AuthenticationError) or "without any password configured" in text:
            self._made = None  # the password's file may have been replaced, so read it again
            return Misconfigured(
                f"{where} refused the user name or password; check --redis and --redis-password-file"
            )
        if (
            isinstance(error, exceptions.NoPermissionError)
            or "ACL failure" in text
            or "user executing" in text
        ):
            return Denied(
                f"{where} denied a permission: {text}. `streambayes check` lists those that are needed"
            )
        if isinstance(error, exceptions.AskError):
            if self.url.setup == "cluster":
                return Outage(f"{where} is moving the model's slot; try again once it has moved")
            return Misconfigured(f"{where} {IN_A_CLUSTER}")
        if isinstance(error, exceptions.ReadOnlyError):  # as a former primary is for a moment in a failover
            return Outage(
                f"{where} is a read only replica; to learn, give --redis the primary or its sentinels"
            )
        for sign, meaning in _MISTAKES.items():
            if sign in text:
                return Misconfigured(f"{where} {meaning} ({text})")
        if "WRONGTYPE" in text:
            return Loss(f"a key of the model in {where} was overwritten. {START_OVER}")
        return Outage(f"{where} is unavailable: {text}")


def _client_for(url: Url) -> Any:
    options: dict[str, Any] = _TIMEOUTS | _unannounced(url.options) | _FIXED
    if not url.setup:
        if url.nodes:
            options["host"], options["port"] = url.nodes[0]
        return redis.Redis(connection_pool=redis.ConnectionPool(**options))
    options.pop("connection_class", None)
    options["ssl"] = url.tls
    if url.setup == "cluster":
        seeds = [redis.cluster.ClusterNode(*node) for node in url.nodes]  # type: ignore[no-untyped-call]
        # With the seeds kept, a name still finds the cluster after all of its nodes have changed address.
        return redis.RedisCluster(
            startup_nodes=seeds, require_full_coverage=False, dynamic_startup_nodes=False, **options
        )
    own = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    shared = {name: options[name] for name in options if name.startswith(("ssl", "socket", *_FIXED))}
    return _Sentinels(url.nodes, sentinel_kwargs=shared | _unannounced(own)).master_for(
        url.service, **options
    )


def _unannounced(options: dict[str, Any]) -> dict[str, Any]:
    """An ACL user may not announce the library, and each refusal would go to the ACL log.

    With no login, the announcement must stay. A first reply clears TLS's session tickets from the socket, which
    the library would otherwise take for stray data.
    """
    return options | {"driver_info": None} if options.get("username") or options.get("password") else options


class _Sentinels(redis.Sentinel):
    """Tells a wrong name or password from a failover. The library reports them all as "no master found"."""

    def discover_master(self, service_name: str) -> Any:
        try:
            return super().discover_master(service_name)
        except MasterNotFoundError:
            raise self._why_not(service_name) from None

    def _why_not(self, service: str) -> Exception:
        watched: set[str] = set()
        failures = []
        for sentinel in self.sentinels:
            try:
                watched.update(map(str, sentinel.sentinel_masters()))
            except exceptions.RedisError as error:
                failures.append(error)
        if service in watched:
            return MasterNotFoundError("the sentinels know of no working primary")
        if not failures:
            names = ", ".join(sorted(watched)) or "none"
            return Misconfigured(
                f"the sentinels watch no primary of the name in --redis; they watch: {names}"
            )
        if any(isinstance(error, exceptions.AuthenticationError) for error in failures):
            return Misconfigured(
                "the sentinels refused the user name or password; give theirs in --redis, as "
                "?sentinel_username=NAME&sentinel_password_file=PATH"
            )
        return failures[0]


@cache
def _source(script: str, when_full: bool) -> str:
    # With this first line, Redis refuses a script as a whole when it is full or a replica, not at its first write.
    flags = " flags=allow-oom" if when_full else ""
    return f"#!lua{flags}\n" + files(__package__).joinpath("scripts", f"{script}.lua").read_text("utf-8")
