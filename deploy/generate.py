"""Write the files that are made from others. In the project's folder, run `python -m deploy.generate`."""

import textwrap
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana import dashboard

DEPLOY = Path(__file__).parent

_RULE = """\
# Made from deploy/prometheus/alerts.yml by `python -m deploy.generate`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: streambayes
spec:
"""


def generated() -> dict[Path, str]:
    alerts = (DEPLOY / "prometheus/alerts.yml").read_text()
    groups = alerts[alerts.index("\ngroups:") + 1 :]
    return {
        DEPLOY / "grafana/streambayes.json": JSONEncoder(indent=1).encode(dashboard.build()) + "\n",
        DEPLOY / "kubernetes/monitoring/prometheusrule.yaml": _RULE + textwrap.indent(groups, "  "),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
