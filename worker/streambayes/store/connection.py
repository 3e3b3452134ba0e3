"""Reaching Redis in each of its set-ups, and sorting its errors by what to do about them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from streambayes.errors import Loss, Misconfigured, Outage
from streambayes.settings import Services, read_secret

_SCHEMES = ("redis", "rediss", "redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster", "unix")
_SENTINEL_PORT = 26379


class Connection:
    """Connects on first use, and never repeats a request by itself. Thread-safe."""

    def __init__(self, services: Services) -> None:
        try:
            self._url = urlsplit(services.redis)
        except ValueError:
            raise Misconfigured("--redis is not a URL; percent-encode any special characters in it") from None
        if self._url.scheme not in _SCHEMES:
            raise Misconfigured(f"--redis must start with one of {', '.join(f'{s}://' for s in _SCHEMES)}")
        if "@" in self._url.path + self._url.query + self._url.fragment and "@" not in self._url.netloc:
            raise Misconfigured("--redis has an unescaped /, ? or # in its password; percent-encode it")
        self._password_file = services.redis_password_file
        self.address = self._url.netloc.rpartition("@")[2] or self._url.path
        """Safe to show: it has no credentials."""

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
        if self._url.scheme.endswith("cluster"):
            client.exists(key)  # follows the slot if it has moved
            return client.get_redis_connection(client.get_node_from_key(key))
        return client

    @cached_property
    def _client(self) -> Any:
        scheme, _, setup = self._url.scheme.partition("+")
        credentials, _, hosts = self._url.netloc.rpartition("@")
        service, _, database = self._url.path.strip("/").partition("/")
        try:
            # The credentials, database and options are read as for one server, whatever the set-up.
            path = f"/{database}" if setup == "sentinel" else self._url.path
            options = parse_url(f"{scheme}://{credentials}@{hosts.partition(',')[0]}{path}?{self._url.query}")  # type: ignore[no-untyped-call]
            nodes = [
                (node.hostname or "", node.port)
                for node in (urlsplit(f"//{host}") for host in hosts.split(","))
            ]
            if self._password_file:
                options["password"] = read_secret(self._password_file)
            options = {"socket_timeout": 10, "socket_connect_timeout": 3, **options}
            options |= {"protocol": 2, "retry": Retry(NoBackoff(), 0), "socket_read_size": 1 << 20}
            if not setup:
                pool = redis.ConnectionPool(**options)
                pool.make_connection()  # does not connect, but refuses an unknown option now
                return redis.Redis(connection_pool=pool)
            options = {
                name: value
                for name, value in options.items()
                if name not in ("host", "port", "connection_class")
            }
            options["ssl"] = scheme == "rediss"
            return _cluster(nodes, options) if setup == "cluster" else _sentinel(nodes, service, options)
        except (ValueError, TypeError):
            raise Misconfigured(
                "--redis has a bad port, database or option; percent-encode any special characters in a password"
            ) from None

    def _sorted(self, error: BaseException) -> Exception:
        if isinstance(error, exceptions.RedisClusterException) and error.__cause__:
            error = error.__cause__
        where, text = f"Redis at {self.address}", str(error).partition(" script: ")[0].rstrip(".")
        if isinstance(error, exceptions.AuthenticationError) or "without any password configured" in text:
            return Misconfigured(
                f"{where} refused the user name or password; check --redis and --redis-password-file"
            )
        if (
            isinstance(error, exceptions.NoPermissionError)
            or "ACL failure" in text
            or "user executing" in text
        ):
            return Misconfigured(
                f"{where} denied a permission: {text}. `streambayes check` lists those that are needed"
            )
        if "CERTIFICATE_VERIFY_FAILED" in text:
            return Misconfigured(
                f"{where} has an untrusted certificate; add ?ssl_ca_certs=PATH to --redis. {text}"
            )
        if isinstance(error, exceptions.MovedError) and "cluster" not in self._url.scheme:
            return Misconfigured(f"{where} is part of a cluster; start --redis with redis+cluster://")
        if "Cluster mode is not enabled" in text or "cluster support disabled" in text:
            return Misconfigured(f"{where} is not a cluster; start --redis with redis://")
        if "WRONGTYPE" in text:
            return Loss(f"a key of the model in {where} was overwritten. {START_OVER}")
        return Outage(f"{where} is unavailable: {text}")


START_OVER = (
    "Restore Redis from a backup, `streambayes import` an export, or run `streambayes recover --start-over` "
    "to learn anew from what the topics still hold"
)


def _cluster(nodes: list[tuple[str, int | None]], options: dict[str, Any]) -> Any:
    seeds = [redis.cluster.ClusterNode(host, port or 6379) for host, port in nodes]  # type: ignore[no-untyped-call]
    return redis.RedisCluster(startup_nodes=seeds, require_full_coverage=False, **options)


def _sentinel(nodes: list[tuple[str, int | None]], service: str, options: dict[str, Any]) -> Any:
    if not service:
        raise Misconfigured("--redis must name the primary: redis+sentinel://HOST:PORT,HOST:PORT/NAME")
    own = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    shared = {
        name: value
        for name, value in options.items()
        if name.startswith(("ssl", "socket", "retry", "protocol"))
    }
    sentinels = [(host, port or _SENTINEL_PORT) for host, port in nodes]
    return redis.Sentinel(sentinels, sentinel_kwargs=shared | own).master_for(service, **options)


@cache
def _source(script: str, when_full: bool) -> str:
    # With this first line, Redis refuses a script as a whole when it is full or a replica, not at its first write.
    flags = " flags=allow-oom" if when_full else ""
    return f"#!lua{flags}\n" + files(__package__).joinpath(f"{script}.lua").read_text("utf-8")
