"""The manifests: built by Kustomize, checked against their schemas, and their containers run as processes."""

import copy
import pkgutil
import shutil

import kubernetes_validate
import pytest
import yaml

from deploy.generate import DEPLOY
from streambayes.demo.conda import conda_program
from streambayes.settings import Services
from tests.deploy.containers import IMAGE_PORT, Container, manifests, output, tool
from tests.live import BASE, Live
from tests.services.java import has_java
from tests.services.kafka import SecureKafkaServer
from tests.services.needs import require
from tests.services.redis import TlsRedisServer

OLDEST_KUBERNETES = "1.31"
CUSTOM_MODELS = {"keda.sh": "keda", "monitoring.coreos.com": "prometheus_operator"}


def validate(resource: dict) -> None:
    """Raises on a wrong type, a missing field or an unknown one."""
    group, _, version = resource["apiVersion"].partition("/")
    if group in CUSTOM_MODELS:
        model = pkgutil.resolve_name(f"cloudcoil.models.{CUSTOM_MODELS[group]}.{version}:{resource['kind']}")
        model.model_validate(resource, extra="forbid")
    else:
        kubernetes_validate.validate(resource, OLDEST_KUBERNETES, strict=True)


def of_kind(kind: str, folder: str = "example") -> list[dict]:
    found = [resource for resource in manifests(folder) if resource["kind"] == kind]
    assert found
    return found


def variables_of(deployment: dict, folder: str = "example") -> dict[str, str]:
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    maps = {each["metadata"]["name"]: each["data"] for each in of_kind("ConfigMap", folder)}
    variables = {}
    for source in container["envFrom"]:
        variables |= maps[source["configMapRef"]["name"]]
    return variables | {each["name"]: each["value"] for each in container.get("env", ())}


@pytest.mark.parametrize(
    ("folder", "resources"),
    [("base", 5), ("example", 8), pytest.param("monitoring", 3, marks=pytest.mark.long)],
)
def test_every_resource_passes_its_schema(folder, resources):
    assert len(manifests(folder)) == resources
    for resource in manifests(folder):
        validate(resource)


@pytest.mark.parametrize(
    ("kind", "folder"), [("Deployment", "base"), ("ScaledObject", "example"), ("PodMonitor", "monitoring")]
)
def test_a_misspelt_field_fails_the_schema(kind, folder):
    resource = copy.deepcopy(of_kind(kind, folder)[0])
    resource["spec"]["replicsa"] = 1
    with pytest.raises(Exception, match="replicsa"):
        validate(resource)


def test_keda_scales_each_deployment_on_its_own_group_at_the_workers_kafka():
    (login,) = of_kind("TriggerAuthentication")
    triggers = {
        each["spec"]["scaleTargetRef"]["name"]: each["spec"]["triggers"] for each in of_kind("ScaledObject")
    }
    for deployment in of_kind("Deployment"):
        (trigger,) = triggers[deployment["metadata"]["name"]]
        role = deployment["spec"]["template"]["spec"]["containers"][0]["args"][-1]
        assert trigger["metadata"]["consumerGroup"] == Services(model="news").group(role)
        assert trigger["metadata"]["bootstrapServers"] == variables_of(deployment)["STREAMBAYES_KAFKA"]
        # With no topic named and no offsets, KEDA's scaler takes all topics, and under `earliest` all their records.
        assert trigger["metadata"]["offsetResetPolicy"] == "latest"
        assert trigger["metadata"]["scaleToZeroOnInvalidOffset"] == "true"
        assert trigger["authenticationRef"]["name"] == login["metadata"]["name"]
        assert "replicas" not in deployment["spec"]


def test_the_kustomize_of_an_older_kubectl_builds_the_same_example():
    current = manifests("example")  # skips if conda-forge is out of reach
    kubectl = conda_program("kubernetes-client 1.30.*", "kubectl")  # with Kustomize 5.0
    built = output(kubectl, "kustomize", DEPLOY / "kubernetes/example")
    assert list(yaml.safe_load_all(built)) == current


def test_keda_is_not_given_the_default_address_which_holds_only_in_the_workers_namespace(tmp_path):
    assert variables_of(of_kind("Deployment", "base")[0], "base")["STREAMBAYES_KAFKA"] == "kafka:9092"
    shutil.copytree(DEPLOY / "kubernetes", tmp_path, dirs_exist_ok=True)
    (tmp_path / "kustomization.yaml").write_text("{resources: [base], components: [keda]}")
    with pytest.raises(AssertionError, match="STREAMBAYES_KAFKA` is missing"):
        output(tool("kustomize", 5), "build", tmp_path)


def test_the_pod_monitor_selects_every_worker_at_the_images_port():
    (monitor,) = (each["spec"] for each in of_kind("PodMonitor", "monitoring"))
    for deployment in of_kind("Deployment"):
        pod = deployment["spec"]["template"]
        assert monitor["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        port = {"name": monitor["podMetricsEndpoints"][0]["port"], "containerPort": IMAGE_PORT}
        assert pod["spec"]["containers"][0]["ports"] == [port]


@pytest.mark.long
def test_the_examples_containers_log_in_pass_their_probes_and_stop_in_their_grace_period(stack, tmp_path):
    require(has_java(), "needs Java 17 and Maven")
    kafka = stack.enter_context(SecureKafkaServer({"worker": "kafka-secret"}))
    kafka.allow("worker", "topic", "news.*", "All")
    kafka.allow("worker", "group", "streambayes.news.*", "All")
    redis = stack.enter_context(TlsRedisServer("requirepass redis-secret"))
    secret = {
        "kafka-username": "worker",
        "kafka-password": "kafka-secret",
        "kafka-ca.pem": kafka.ca_file.read_text(),
        "redis-password": "redis-secret",
    }
    for key, value in secret.items():
        (tmp_path / key).write_text(value)
    (login,) = of_kind("TriggerAuthentication")
    assert {entry["key"] for entry in login["spec"]["secretTargetRef"]} <= secret.keys()

    pods = {}
    for deployment in of_kind("Deployment"):
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        (mount,) = (each["mountPath"] for each in container["volumeMounts"] if each["name"] == "credentials")
        variables = variables_of(deployment)
        stand_ins = {
            "kafka.example.org:9093": kafka.address,
            "redis.example.org:6379": f"{redis.address}?ssl_ca_certs={redis.ca_file}",
            mount: tmp_path,
        }
        pods[stack.enter_context(Container(["streambayes", *container["args"]], variables, stand_ins))] = pod

    live = Live(kafka.internal_address, redis.url, "news", redis.client(password="redis-secret"))
    next(worker for worker in pods if "learner" in worker.command).wait_ready()
    live.learn(BASE)
    assert live.ask({"text": "goal"})["class"] == "sport"
    for worker, pod in pods.items():
        worker.wait_ready()
        for probe in "startupProbe", "livenessProbe", "readinessProbe":
            assert worker.get(pod["containers"][0][probe]["httpGet"]["path"])[0] == 200
        assert worker.stop(pod["terminationGracePeriodSeconds"]) == 0
        assert "-secret" not in worker.log()
