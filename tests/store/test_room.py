"""What a learner makes of Redis's memory."""

import pytest
from redis import Redis

from streambayes.settings import Services
from streambayes.store.store import Full, Store
from tests.admin.helpers import command, holds, samples, started
from tests.commands import jsonl
from tests.live import BASE, Live
from tests.services.redis import RedisServer


def test_a_server_that_does_not_tell_its_memory_has_room(redis_url, model, monkeypatch):
    monkeypatch.setattr(Redis, "info", lambda *_: {})
    assert Store(Services(redis=redis_url, model=model)).check_policy().used == 0


def test_others_keys_that_redis_may_evict_do_not_pause_learning_and_those_it_may_not_do(
    kafka, model, tmp_path
):
    options = "appendonly no", "maxmemory 30mb", "maxmemory-policy volatile-lru"
    with RedisServer(*options) as server, Live(kafka, server.url, model) as live:
        started(live, role="learner")
        for number in range(400):
            live.redis.set(f"cache:{number}", bytes(100_000), ex=3600)
        live.learn(held := samples("a", 500))
        holds(live, held)

        for key in live.redis.keys("cache:*"):
            live.redis.persist(key)
        with pytest.raises(Full):
            Store(Services(redis=server.url, model=model)).check_room(0)
        said = command(live, "learn", jsonl(tmp_path / "more.jsonl", BASE), code=1)
        assert "Raise maxmemory" in said and "Start one" not in said
