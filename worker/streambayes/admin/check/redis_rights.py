"""The Redis rights that each role needs, and finding those that a user lacks."""

from collections.abc import Collection

from streambayes.errors import Denied
from streambayes.settings import Role
from streambayes.store.store import Store

# Each command with arguments that would do, where KEY is a key of the model.
_READS = (
    "exists KEY",
    "hget KEY field",
    "hgetall KEY",
    "hkeys KEY",
    "hlen KEY",
    "hmget KEY field",
    "hscan KEY 0",
    "info memory",
    "xread streams KEY 0",
)
# A learner's rights serve every command too. Only `replay` uses a set.
_LEARNS = (
    "del KEY",
    "eval script 0",
    "get KEY",
    "hdel KEY field",
    "hexists KEY field",
    "hincrby KEY field 0",
    "hset KEY field value",
    "sadd KEY member",
    "scan 0",
    "set KEY value",
    "smembers KEY",
    "srem KEY member",
    "unlink KEY",
    "xadd KEY * field value",
    "xlen KEY",
    "xtrim KEY minid 0",
    "zadd KEY 0 member",
    "zcard KEY",
    "zcount KEY 0 0",
    "zrange KEY 0 0",
    "zrem KEY member",
    "zscan KEY 0",
)
_CLUSTER = ("asking", "cluster|slots", "command")


def acl_rules(store: Store, roles: Collection[Role]) -> str:
    """What follows the user's name and password in `ACL SETUSER`."""
    learns, url = "learner" in roles, store.redis.url
    commands = [call.split()[0] for call in (*_READS, *(_LEARNS if learns else ()))]
    commands += _CLUSTER if url.setup == "cluster" else ["select"] if url.options.get("db") else []
    keys = ("~" if learns else "%R~") + store.keys.pattern
    return " ".join([keys, *(f"+{command}" for command in sorted(commands))])


def missing_rights(store: Store, roles: Collection[Role]) -> list[str]:
    """The commands that the user may not run on the model's keys. Writes nothing.

    Reads are tried on a key that does not exist. About the others, Redis is asked in a script.
    """
    key, missing = store.keys.lease("check"), []
    for call in _READS:
        command, *arguments = (key if word == "KEY" else word for word in call.split())
        try:
            with store.redis():
                store.redis.node(key).execute_command(command.upper(), *arguments)
        except Denied:
            missing.append(command)
    if "learner" in roles:
        try:
            missing += map(bytes.decode, store.redis.run("rights", [key], *_LEARNS, when_full=True))
        except Denied:
            missing.append("eval")
    return missing
