"""The compose file: checked by Compose, and its services' settings run as local processes."""

import re
from urllib.parse import urlsplit

import pytest
import yaml

from streambayes.demo.processes import LOOPBACK, free_port
from streambayes.settings import WorkerSettings
from tests.deploy.containers import DEPLOY, IMAGE_PORT, PATH, Container, output, replaced, services
from tests.live import Live
from tests.services.java import has_java
from tests.services.kafka import KafkaServer
from tests.services.needs import require
from tests.services.redis import RedisServer
from tests.services.waiting import eventually


@pytest.fixture(scope="module")
def defined() -> dict[str, dict]:
    return services()


def test_ports_are_published_on_loopback_only(defined):
    hosts = [port.get("host_ip") for service in defined.values() for port in service.get("ports", [])]
    assert hosts == [LOOPBACK] * 4


def test_images_are_pinned_and_have_a_health_check_and_a_volume(defined):
    servers = [service for service in defined.values() if "image" in service]
    assert len(servers) == 4
    for service in servers:
        assert re.fullmatch(r"[\w/]+:v?\d+\.\d+\.\d+", service["image"])
        assert service["healthcheck"]["test"]
        assert "volume" in [mount["type"] for mount in service["volumes"]]


def test_every_mounted_file_exists(defined):
    mounts = [mount for service in defined.values() for mount in service.get("volumes", [])]
    sources = [DEPLOY / mount["source"] for mount in mounts if mount["type"] == "bind"]
    assert sources
    assert [source for source in sources if not source.exists()] == []


def test_workers_can_be_scaled_and_are_the_services_that_prometheus_looks_up(defined):
    workers = {name: service for name, service in defined.items() if "run" in (service["command"] or [])}
    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    (lookup,) = job["dns_sd_configs"]
    assert sorted(lookup["names"]) == sorted(workers)
    assert lookup["port"] == IMAGE_PORT == WorkerSettings().metrics_port
    assert not any({"ports", "container_name"} & service.keys() for service in workers.values())


def test_grafana_has_no_account_and_is_pointed_at_prometheus_and_the_dashboard(defined):
    settings = defined["grafana"]["environment"]
    assert settings["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert settings["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"
    (source,) = yaml.safe_load((DEPLOY / "grafana/datasource.yml").read_text())["datasources"]
    address = urlsplit(source["url"])
    assert defined[address.hostname]["ports"][0]["target"] == address.port
    (provider,) = yaml.safe_load((DEPLOY / "grafana/provider.yml").read_text())["providers"]
    home = settings["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert home == f"{provider['options']['path']}/streambayes.json"
    assert home in [mount["target"] for mount in defined["grafana"]["volumes"]]


@pytest.mark.long
def test_the_services_own_commands_and_variables_learn_and_classify_the_sample_traffic(stack):
    require(has_java(), "needs Java 25 and Maven")
    kafka = KafkaServer()
    defined = services(STREAMBAYES_MODEL="news", KAFKA_PORT=str(kafka.port))
    addresses = {
        "//:9092": f"//{kafka.address}",
        "//:19092": f"//{kafka.internal_address}",
        "kafka:19092": kafka.internal_address,
        "localhost:19093": f"{LOOPBACK}:{free_port()}",
    }
    kafka.properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): replaced(value, addresses)
        for name, value in defined["kafka"]["environment"].items()
    }
    stack.enter_context(kafka)
    options = " ".join(defined["redis"]["command"]).split(" --")[1:]
    redis = stack.enter_context(RedisServer(*options))
    addresses["redis:6379"] = redis.address

    def start(name):
        service = defined[name]
        command = [*(service["entrypoint"] or ["streambayes"]), *(service["command"] or [])]
        return stack.enter_context(Container(command, service["environment"], addresses))

    traffic, learner, classifier = start("traffic"), start("learner"), start("classifier")
    classifier.wait_ready()
    results = Live(kafka.address, redis.url, "news").results(50)
    assert {result["model"] for result in results} == {"news"}
    assert {result["class"] for result in results} & {"sport", "politics", "business", "science"}
    eventually(lambda: learner.metric("streambayes_audits_total"))

    _, *check = defined["classifier"]["healthcheck"]["test"]
    output(*(replaced(part, {str(IMAGE_PORT): classifier.port}) for part in check), env={"PATH": PATH})
    assert [process.stop() for process in (traffic, learner, classifier)] == [0, 0, 0]
