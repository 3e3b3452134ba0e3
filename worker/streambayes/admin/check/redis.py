"""Trying Redis as a worker would use it, without changing anything."""

from collections.abc import Collection

from streambayes.admin.check.findings import Findings
from streambayes.admin.check.redis_rights import missing_rights
from streambayes.errors import Outage
from streambayes.model.settings import Counting, ModelOverrides
from streambayes.settings import Role
from streambayes.store.connection import IN_A_CLUSTER
from streambayes.store.store import Store


def check_store(
    store: Store, roles: Collection[Role], overrides: ModelOverrides, findings: Findings
) -> Counting | None:
    """Gives the settings that the stored model counts by, if there is one. Raises if Redis is out of reach."""
    where = f"Redis at {store.redis.address}"
    try:
        with store.redis():
            store.redis.node(store.keys.state)
        store.state_fields()
    except Outage as outage:
        raise Outage(f"{outage}. {_advice(store, str(outage))}") from None
    findings.ok(f"{where} answers")
    with findings.trying():
        if missing := missing_rights(store, roles):
            rights = " ".join(f"+{command}" for command in missing)
            findings.problem(f"{where} denies the user a permission on the model's keys: {rights}")
        else:
            findings.ok("the Redis user has the rights that are needed")
    with findings.trying(), store.redis() as client:
        # It holds the model's slot, or it would have refused above. That lasts until the slot moves.
        if not store.redis.url.setup and client.info("cluster").get("cluster_enabled"):
            findings.problem(f"{where} {IN_A_CLUSTER}")
    with findings.trying():
        findings.ok(f"the eviction policy, {store.check_policy().policy}, leaves the model alone")
        if "learner" in roles:
            store.check_room(0)
    with findings.trying():
        return _check_model(store, roles, overrides, findings)
    return None


def _advice(store: Store, outage: str) -> str:
    """A server that turns a client down in TLS may hang up before its reason can be read."""
    signs = "Timeout", "reset", "closed", "pipe", "EOF", "SSL"
    if "refused" in outage or not any(sign in outage for sign in signs):
        return "Check the address in --redis"
    if not store.redis.url.tls:
        return "Check the address in --redis. If the server speaks TLS, use rediss://"
    return (
        "Check the address in --redis. If the server does not speak TLS, use redis://. If it wants a client "
        "certificate, add ?ssl_certfile=PATH&ssl_keyfile=PATH"
    )


def _check_model(
    store: Store, roles: Collection[Role], overrides: ModelOverrides, findings: Findings
) -> Counting | None:
    state = store.state()
    if state is None:
        maker = (
            "`run` will create it" if "learner" in roles else "articles will wait until a learner creates it"
        )
        findings.note(f"model {store.name!r} does not exist yet; {maker}")
    elif state.dropped:
        findings.problem(
            f"model {store.name!r} was dropped, so workers idle; `import` or `recover --start-over` makes a new one"
        )
    else:
        counting = state.settings_for(overrides).counting
        findings.ok(
            f"model {store.name!r} ({counting.name}, {state.samples:,} samples) agrees with the settings"
        )
        return counting
    return None
