"""Each build of Redis under TLS, with users that have just the rights that `check` prints."""

import pytest

from streambayes.demo.processes import LOOPBACK, free_port
from streambayes.settings import Services
from streambayes.store.store import Store
from tests.admin.helpers import command, samples, state
from tests.live import Live
from tests.services.checking import check
from tests.services.redis import SLOTS, RedisServer, SentinelServer, TlsRedisServer
from tests.services.serving import assert_goes_on, assert_serves, started
from tests.services.waiting import eventually
from tests.services.workers import Worker

PASSWORD = "redis-Secret/77@"


def add_user(server, name, rules):
    server.client().execute_command("ACL", "SETUSER", name, "reset", "on", f">{PASSWORD}", *rules.split())


@pytest.fixture
def secret(tmp_path):
    (path := tmp_path / "password").write_text(PASSWORD + "\n")
    return path


@pytest.mark.parametrize("build", ["redis-7.0", "redis-8", "valkey"])
def test_workers_with_just_the_printed_rights_serve_under_tls(kafka, model, secret, build):
    with TlsRedisServer(build=build) as server:
        urls = {
            role: f"rediss://{role}@{server.address}?ssl_ca_certs={server.ca_file}&password_file={secret}"
            for role in ("learner", "classifier")
        }
        for role, url in urls.items():
            (rules,) = check(kafka, url, model, "--role", role).lines("redis")
            assert "config" not in rules
            assert rules.startswith("%R~" if role == "classifier" else "~")
            add_user(server, role, rules)
            check(kafka, url, model, "--role", role).passes()
        assert server.client().dbsize() == 0
        server.client().acl_log_reset()

        with Live(kafka, urls["learner"], model, server.client()) as live:
            workers = [
                live.enter_context(Worker(kafka, url, model, role, "--log-level", "debug"))
                for role, url in urls.items()
            ]
            workers[0].wait_ready()
            assert_serves(live)
            live.learn([{"id": "x", "class": "odd", "text": "odd"}, {"id": "x", "class": "sport"}])
            live.learn([{"id": "x", "forget": True}])
            assert_goes_on(live)
            assert not any("Secret" in worker.log() + worker.get("/metrics")[1] for worker in workers)
            assert [worker.stop() for worker in workers] == [0, 0]
        assert [entry["object"] for entry in server.client(protocol=2).acl_log()] == []


def test_a_learners_printed_rights_serve_every_command(kafka, model, secret, tmp_path):
    with RedisServer() as server:
        url = f"redis://app@{server.address}?password_file={secret}"
        add_user(server, "app", check(kafka, url, model).lines("redis")[0])
        server.client().acl_log_reset()
        with Live(kafka, url, model, server.client()) as live:
            started(live)
            live.learn(samples("a", 30, time=lambda number: number))
            eventually(lambda: state(live, "scale"), 90)
            live.send("articles", [{"id": "odd", "text": "goal", "tags": 5}])
            live.rejects(1)
            for line in [
                ("replay", "--map", "tags="),
                ("status",),
                ("verify",),
                ("forget", "--id", "a1"),
                ("merge", "law", "--into", "politics"),
                ("window", "--samples", 20, "--age", "9999w"),
                ("export", tmp_path / "model"),
                ("drop", "--yes"),
                ("import", tmp_path / "model"),
                ("recover",),
                ("recover", "--start-over", "--yes"),
            ]:
                command(live, *line)
        assert [entry["object"] for entry in server.client(protocol=2).acl_log()] == []


@pytest.fixture(scope="module")
def server():
    with RedisServer() as server:
        yield server


def test_check_names_each_right_that_is_missing(kafka, server, model, secret):
    arguments = (kafka, f"redis://app@{server.address}", model, "--redis-password-file", secret)
    keys, *commands = check(*arguments).lines("redis")[0].split()
    assert len(commands) > 20
    for right in commands:
        add_user(server, "app", " ".join([keys, *commands, right.replace("+", "-")]))
        assert right.lstrip("+") in " ".join(check(*arguments).lines("problem")), right


def test_learner_with_a_classifiers_rights_stops_and_names_the_permission(kafka, server, model, secret):
    url = f"redis://reader@{server.address}?password_file={secret}"
    add_user(server, "reader", check(kafka, url, model, "--role", "classifier").lines("redis")[0])
    with Worker(kafka, url, model, "learner") as worker:
        assert worker.wait(120) == 1
        assert "denied a permission" in worker.log()


def test_replaced_password_is_read_again_with_no_restart(kafka, server, model, secret):
    add_user(server, "rotated", "~* +@all")
    with Live(kafka, f"redis://rotated@{server.address}/1", model, server.client(db=1)) as live:
        worker = started(live, "both", "--redis-password-file", secret)
        assert_serves(live)
        secret.write_text("new-Secret")
        live.redis.execute_command("ACL", "SETUSER", "rotated", "resetpass", ">new-Secret")
        assert live.redis.client_kill_filter(user="rotated")
        assert_goes_on(live)
        assert "Secret" not in worker.log()


def test_check_names_a_wrong_or_missing_password_without_showing_it(kafka, model):
    with RedisServer("requirepass right-Secret") as server:
        for login in ":wrong-Secret@", "nobody:right-Secret@", "":
            checked = check(kafka, f"redis://{login}{server.address}", model)
            assert "refused the user name or password" in checked.problem
            assert "Secret" not in checked.output
        check(kafka, f"redis://:right-Secret@{server.address}", model).passes()


def test_check_names_each_fault_of_tls(kafka, server, model):
    assert "use redis://" in check(kafka, f"rediss://{server.address}?socket_timeout=1", model).problem
    with TlsRedisServer() as secure:
        assert "ssl_ca_certs" in check(kafka, secure.url, model).problem
        assert "use rediss://" in check(kafka, f"redis://{secure.address}", model).problem
        secure.client().config_set("tls-auth-clients", "yes")
        url = f"{secure.url}?ssl_ca_certs={secure.ca_file}"
        assert "client certificate" in check(kafka, url, model).problem
        check(kafka, f"{url}&ssl_certfile={secure.folder / 'server.pem'}", model).passes()


def test_sentinel_is_reached_under_tls(kafka, model):
    with TlsRedisServer() as primary:
        sentinel, identity = SentinelServer(), primary.folder / "server.pem"
        sentinel.options += [
            *("port 0", f"tls-port {sentinel.port}", "tls-replication yes", "tls-auth-clients no"),
            *(f"tls-cert-file {identity}", f"tls-key-file {identity}", f"tls-ca-cert-file {primary.ca_file}"),
            f"sentinel monitor main {LOOPBACK} {primary.port} 1",
        ]
        with sentinel:
            url = f"rediss+sentinel://{sentinel.address}/main"
            assert "ssl_ca_certs" in check(kafka, url, model).problem
            check(kafka, f"{url}?ssl_ca_certs={primary.ca_file}", model).passes()


def test_cluster_is_reached_under_tls(kafka, model):
    with TlsRedisServer("cluster-enabled yes", f"cluster-port {free_port()}", "tls-cluster yes") as node:
        node.client().execute_command("CLUSTER", "ADDSLOTSRANGE", 0, SLOTS - 1)
        eventually(lambda: node.client().cluster("INFO")["cluster_state"] == "ok")
        url = f"rediss+cluster://{node.address}"
        assert "ssl_ca_certs" in check(kafka, url, model).problem
        check(kafka, f"{url}?ssl_ca_certs={node.ca_file}", model).passes()


def test_tls_with_no_login_connects_every_time(model):
    """The server's session tickets come after the handshake, and the client can take them for a stray reply."""
    with TlsRedisServer() as server:
        services = Services(redis=f"{server.url}?ssl_ca_certs={server.ca_file}", model=model)
        assert [Store(services).state() for _ in range(40)] == [None] * 40
