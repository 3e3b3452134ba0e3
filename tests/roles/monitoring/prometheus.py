"""A real Prometheus, and the dashboard's queries as Grafana would send them."""

import json
import math
import re
import shutil
import urllib.request
from collections.abc import Iterable
from string import Template
from urllib.error import HTTPError
from urllib.parse import urlencode

import yaml

from deploy.generate import DEPLOY
from streambayes.demo.processes import LOOPBACK, Server
from tests.services.needs import require

DASHBOARD = json.loads((DEPLOY / "grafana/streambayes.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
ALERTS = DEPLOY / "prometheus/alerts.yml"
RULES = {
    rule["alert"]: rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]
}

MINUTE_MS = 400
"""How long the alert rules' minute lasts in `Prometheus`."""


def program(name: str) -> str:
    require(shutil.which(name), f"needs {name} on the PATH")
    return name


class Prometheus(Server):
    """Scrapes these ports five times a second, and runs the project's alert rules on a quick clock."""

    ready_line = "Server is ready to receive web requests"

    def __init__(self, ports: Iterable[int]) -> None:
        super().__init__("Prometheus")
        self.url = f"http://{self.address}"
        self._targets = [f"{LOOPBACK}:{port}" for port in ports]

    def prepare(self) -> list[str]:
        def quick(duration: re.Match) -> str:
            return f"{int(duration[1]) * {'m': 1, 'h': 60}[duration[2]] * MINUTE_MS}ms"

        (self.folder / "alerts.yml").write_text(re.sub(r"\b(\d+)([mh])\b", quick, ALERTS.read_text()))
        job = {"job_name": "streambayes", "static_configs": [{"targets": self._targets}]}
        config = {
            "global": {"scrape_interval": "200ms"},
            "rule_files": ["alerts.yml"],
            "scrape_configs": [job],
        }
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        return [
            program("prometheus"),
            f"--config.file={self.folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={self.folder / 'data'}",
            f"--web.listen-address={self.address}",
        ]


class Queries:
    """The dashboard with one model selected. `window` stands for both of its ranges."""

    def __init__(self, url: str, model: str, window: str) -> None:
        self._url = url
        self._variables = {"namespace": ".*", "model": model, "window": window, "__rate_interval": window}

    def get(self, path: str, **parameters: str) -> dict:
        try:
            with urllib.request.urlopen(
                f"{self._url}/api/v1/{path}?{urlencode(parameters)}", timeout=30
            ) as reply:
                return json.load(reply)["data"]
        except HTTPError as error:
            raise RuntimeError(f"{parameters}: {error.read().decode()}") from None

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        found = self.get("query", query=Template(expression).substitute(self._variables))["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def panel(self, title: str) -> dict[str, float]:
        """What a panel shows now, by legend. A single figure's legend is empty."""
        return {
            re.sub(r"{{(\w+)}}", r"{\1}", target.get("legendFormat", "")).format(**labels): value
            for target in PANELS[title]["targets"]
            for labels, value in self.query(target["expr"])
        }

    def all_have_data(self) -> bool:
        for title, panel in PANELS.items():
            for target in panel["targets"]:
                values = [value for _, value in self.query(target["expr"])]
                assert values, f"{title}: no data from {target['expr']}"
                assert all(map(math.isfinite, values)), f"{title}: {values}"
        return True

    def firing(self) -> set[str]:
        return {labels["alertname"] for labels, _ in self.query('ALERTS{alertstate="firing"}')}
