"""Sentinel and Redis Cluster."""

import pytest

from tests import reference
from tests.live import BASE, Live
from tests.services.checking import check
from tests.services.redis import RedisCluster, RedisSentinel
from tests.services.serving import LATER, assert_goes_on, assert_serves, started
from tests.services.waiting import eventually


@pytest.fixture(scope="module")
def sentinel():
    with RedisSentinel() as deployment:
        yield deployment


@pytest.fixture(scope="module")
def cluster():
    with RedisCluster() as deployment:
        yield deployment


def test_check_names_each_fault_of_a_sentinel_url(kafka, sentinel, model):
    check(kafka, sentinel.url, model).passes()
    assert f"they watch: {sentinel.service}" in check(kafka, f"{sentinel.url}-typo", model).problem
    assert "redis+sentinel://" in check(kafka, sentinel.sentinels[0].url, model).problem
    primary = sentinel.primary()
    assert "is not a sentinel" in check(kafka, f"redis+sentinel://{primary.address}/name", model).problem
    assert "is not a cluster" in check(kafka, f"redis+cluster://{primary.address}", model).problem
    replica = next(server for server in sentinel.servers if server is not primary)
    assert "replica" in check(kafka, replica.url, model).problem
    check(kafka, replica.url, model, "--role", "classifier").passes()


def test_sentinels_have_a_login_of_their_own(kafka, sentinel, model):
    first = sentinel.sentinels[0]
    url = f"redis+sentinel://{first.address}/{sentinel.service}?sentinel_username=app&sentinel_password="
    first.client().execute_command("ACL", "SETUSER", "app", "on", ">right-Secret", "+sentinel|masters")
    check(kafka, url + "right-Secret", model).passes()
    checked = check(kafka, url + "wrong-Secret", model)
    assert "the sentinels refused" in checked.problem
    assert "Secret" not in checked.output


def test_worker_follows_sentinel_to_a_new_primary(kafka, sentinel, model):
    old = sentinel.primary()
    with Live(kafka, sentinel.url, model, old.client()) as live:
        started(live)
        assert_serves(live)
        sentinel.sentinels[1].kill()
        old.kill()
        eventually(lambda: sentinel.primary() is not old, 120)
        live.redis = sentinel.primary().client()
        assert_goes_on(live)
        assert live.run("verify").returncode == 0


def test_check_names_a_cluster_node_that_is_taken_for_one_server(kafka, cluster, model):
    for server in cluster.servers[:3]:  # one of them holds the model's slot
        assert "redis+cluster://" in check(kafka, server.url, model).problem


def test_worker_with_just_the_printed_rights_outlives_a_migration_and_a_primary(kafka, cluster, model):
    url = cluster.url.replace("://", "://app:Secret@")
    (rules,) = check(kafka, cluster.url, model).passes().lines("redis")
    for server in cluster.servers:
        server.client().execute_command("ACL", "SETUSER", "app", "on", ">Secret", *rules.split())
    check(kafka, url, model).passes()
    with Live(kafka, url, model, cluster.primary(f"{{{model}}}").client()) as live:
        worker = started(live)
        assert_serves(live)

        with cluster.migrating(live.key("state")) as move:
            assert move(3)
            live.send("samples", LATER)
            worker.wait_until(lambda: not worker.is_ready(), "notice the migration", 60)
            live.send("articles", [{"id": "meanwhile", "text": "vote"}])
            eventually(lambda: worker.metric("streambayes_articles_total", outcome="classified") > 1)
        old = cluster.primary(live.key("state"))
        live.redis = old.client()
        assert_goes_on(live)
        assert "damaged" not in worker.log()

        eventually(lambda: live.redis.wait(1, 1000))
        old.kill()
        live.send("samples", [{"id": "b", "forget": True}])
        eventually(lambda: cluster.primary(live.key("state")) is not old, 120)
        live.redis = cluster.primary(live.key("state")).client()
        eventually(lambda: live.redis.cluster("INFO")["cluster_state"] == "ok", 60)
        live.wait_learned()
        assert live.counters() == reference.recount(BASE)
        assert live.ask({"text": "bank goal"})["class"] == "sport"
        assert live.run("verify").returncode == 0
