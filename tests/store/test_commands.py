"""Commands that write straight to Redis, while Redis fails over or moves the model."""

from signal import SIGCONT, SIGSTOP

import pytest

from streambayes.admin.drop import drop_model
from streambayes.errors import Outage
from streambayes.learning.batch import PreparedBatch
from streambayes.learning.operations import Learn
from streambayes.learning.rules import ModelSummary
from streambayes.model.metadata import Window
from streambayes.model.samples import Sample
from streambayes.settings import Services
from streambayes.store import durability
from streambayes.store.store import Store
from streambayes.store.window import Trimmer
from tests.services.redis import RedisCluster, RedisServer
from tests.services.waiting import eventually


def filled(url, model):
    store = Store(Services(redis=url, model=model))
    store.create()
    state = store.live_state()
    operations = [Learn(class_, 5, Sample(text="goal", spelling=class_, weight=1000)) for class_ in "ab"]
    store.commit(state, PreparedBatch(operations, state.settings.counting).settle({}, ModelSummary())[0])
    return store


def narrow(store):
    Trimmer(store).change(Window(samples=1), lambda done, total: None)


@pytest.mark.parametrize("command", [narrow, drop_model])
def test_a_command_succeeds_only_once_a_failover_cannot_undo_it(command, model, monkeypatch):
    with RedisServer() as primary, RedisServer(f"replicaof 127.0.0.1 {primary.port}") as replica:
        eventually(lambda: primary.client().info("replication").get("slave0", {}).get("state") == "online")
        store = filled(primary.url, model)
        replica.signal(SIGSTOP)
        with monkeypatch.context() as patch, pytest.raises(Outage, match="a failover could undo it"):
            patch.setattr(durability, "_PATIENCE", 0.5)
            command(store)
        replica.signal(SIGCONT)
        command(store)
        expected = store.state()
        primary.kill()
        assert Store(Services(redis=replica.url, model=model)).state() == expected


def test_a_restart_during_a_command_is_reported(model):
    with RedisServer("appendonly no") as server:
        store = filled(server.url, model)
        with pytest.raises(Outage, match="may have lost the change"), durability.replicated(store):
            server.kill()
            server.start()


def test_keys_that_are_moving_to_another_node_are_never_overlooked(model):
    with RedisCluster() as cluster:
        store = filled(cluster.url, model)
        with cluster.migrating(store.keys.state) as move:
            assert move(100)
            with pytest.raises(Outage, match="is moving the model's slot"):
                store.counted_classes()
            with pytest.raises(Outage, match="is moving the model's slot"):
                drop_model(store)
        assert store.counted_classes() == {"a", "b"}
        drop_model(store)
        assert cluster.primary(store.keys.state).client().keys() == [store.keys.state.encode()]
