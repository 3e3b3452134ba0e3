"""The compose stack itself, wherever a Docker engine answers. It has ports and volumes of its own."""

import json
import urllib.request
import uuid

import pytest

from streambayes.demo.processes import LOOPBACK, free_port
from tests.deploy.containers import compose
from tests.live import Live
from tests.roles.monitoring.prometheus import PANELS, Queries
from tests.services.containers import has_docker
from tests.services.waiting import eventually


@pytest.mark.timeout(2400)
def test_the_stack_scales_classifies_and_fills_its_dashboard(stack):
    if not has_docker():
        pytest.skip("needs a Docker engine")
    ports = {name: free_port() for name in ("KAFKA", "REDIS", "PROMETHEUS", "GRAFANA")}
    variables = {f"{name}_PORT": str(port) for name, port in ports.items()}
    variables |= {"COMPOSE_PROJECT_NAME": f"streambayes-{uuid.uuid4().hex[:8]}", "STREAMBAYES_MODEL": "smoke"}
    stack.callback(compose, "down", "--volumes", "--rmi", "local", variables=variables)
    compose("up", "--build", "--wait", "--scale", "classifier=3", variables=variables)

    live = Live(f"{LOOPBACK}:{ports['KAFKA']}", f"redis://{LOOPBACK}:{ports['REDIS']}", "smoke")
    assert any(result["class"] for result in live.results(200, timeout=180))
    compose("exec", "-T", "learner", "streambayes", "verify", variables=variables)
    assert "compiled again" not in compose("logs", variables=variables)

    grafana = f"http://{LOOPBACK}:{ports['GRAFANA']}"
    with urllib.request.urlopen(f"{grafana}/api/dashboards/uid/streambayes", timeout=30) as response:
        assert PANELS.keys() <= {panel["title"] for panel in json.load(response)["dashboard"]["panels"]}
    queries = Queries(f"{grafana}/api/datasources/proxy/uid/prometheus", "smoke", "1m")
    eventually(lambda: queries.panel("Replicas").get("classifiers") == 3, 180)
    eventually(queries.all_have_data, 180)
