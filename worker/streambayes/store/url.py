"""The value of `--redis`. No error quotes any of it: in a malformed URL, any part could be the password."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import redis
from redis.connection import parse_url

from streambayes.credentials import read_secret
from streambayes.errors import Misconfigured
from streambayes.settings import Services

_SCHEMES = ("redis", "rediss", "redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster", "unix")
_NODE = re.compile(r"(?:(?P<name>[\w.-]*)|\[(?P<ipv6>[\w:.%]+)\])(?::(?P<port>[0-9]{1,5}))?")
_PASSWORDS = ("password", "sentinel_password", "ssl_password")
_ENCODE = "percent-encode any special characters in a password"


@dataclass(frozen=True)
class Url:
    setup: str
    """Empty for one server, or "sentinel" or "cluster"."""
    tls: bool
    nodes: list[tuple[str, int]]
    service: str
    """The primary's name, under Sentinel."""
    address: str
    """Safe to show: it has no credentials."""
    options: dict[str, Any] = field(repr=False)
    """For the connections to a server, apart from where it is."""

    @property
    def secrets(self) -> list[str]:
        return [self.options[name] for name in _PASSWORDS if name in self.options]

    @classmethod
    def of(cls, services: Services) -> Url:
        """Reads the files that hold passwords. Raises `Misconfigured`."""
        parts = _split(services.redis)
        scheme, _, setup = parts.scheme.partition("+")
        credentials, _, hosts = parts.netloc.rpartition("@")
        if scheme == "unix":
            return cls("", False, [], "", parts.path, _options(services, services.redis))

        service, database = "", parts.path.strip("/")
        if setup == "sentinel":
            service, _, database = database.partition("/")
            if not service:
                raise Misconfigured(
                    "--redis must name the primary: redis+sentinel://HOST:PORT,HOST:PORT/NAME"
                )
        if not re.fullmatch("[0-9]*", database):
            raise Misconfigured(f"--redis must end with a database's number, or with none; {_ENCODE}")
        nodes = [_node(host, 26379 if setup == "sentinel" else 6379) for host in hosts.split(",")]
        if len(nodes) > 1 and not setup:
            raise Misconfigured("--redis lists several servers: use redis+sentinel:// or redis+cluster://")
        options = _options(services, f"{scheme}://{credentials}@host/{database}?{parts.query}")
        if setup == "cluster" and options.pop("db", 0):
            raise Misconfigured("--redis names a database, but a cluster has only database 0")
        return cls(setup, scheme == "rediss", nodes, service, hosts or "localhost", options)


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise Misconfigured(f"--redis is not a URL; {_ENCODE}") from None
    if parts.scheme not in _SCHEMES or not url.lower().startswith(f"{parts.scheme}://"):
        raise Misconfigured(f"--redis must start with one of {', '.join(f'{s}://' for s in _SCHEMES)}")
    if "#" in url or "@" in parts.path + parts.query:
        raise Misconfigured(f"--redis has a /, ?, # or @ out of place; {_ENCODE}")
    return parts


def _node(text: str, default_port: int) -> tuple[str, int]:
    node = _NODE.fullmatch(text)
    if node is None or not 0 < (port := int(node["port"] or default_port)) < 1 << 16:
        raise Misconfigured(f"--redis must have the form redis://USER:PASSWORD@HOST:PORT; {_ENCODE}")
    return node["name"] or node["ipv6"] or "localhost", port


def _options(services: Services, url: str) -> dict[str, Any]:
    """Credentials, database and options are read as for one server, whatever the set-up."""
    try:
        options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        options.pop("host", None)
        for name in _PASSWORDS:
            if path := options.pop(f"{name}_file", None):
                options[name] = read_secret(path, f"{name}_file in --redis")
        if services.redis_password_file:
            options["password"] = read_secret(services.redis_password_file, "--redis-password-file")
        for_sentinels = ("sentinel_username", "sentinel_password") if "+sentinel:" in services.redis else ()
        for_servers = {name: value for name, value in options.items() if name not in for_sentinels}
        # This refuses an unknown option, and does not connect.
        redis.ConnectionPool(**for_servers).make_connection()
    except ValueError, TypeError, AttributeError, redis.RedisError:
        raise Misconfigured(
            "--redis has an unknown or invalid option after its `?`. Those for TLS need rediss://"
        ) from None
    for name in "ssl_ca_certs", "ssl_certfile", "ssl_keyfile":
        if name in options and not Path(options[name]).is_file():
            raise Misconfigured(f"the file that {name} in --redis names does not exist")
    return options
