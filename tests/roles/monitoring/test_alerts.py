import re

import yaml

from tests.deploy.containers import ROOT, output
from tests.roles.monitoring.prometheus import ALERTS, RULES, program

UNIT_TESTS = ALERTS.with_name("alerts_test.yml")


def test_prometheus_accepts_its_configuration_and_the_rules():
    output(program("promtool"), "check", "config", "--lint-fatal", ALERTS.with_name("prometheus.yml"))


def test_the_rules_pass_their_unit_tests():
    output(program("promtool"), "test", "rules", UNIT_TESTS)


def test_every_alert_fires_in_a_unit_test():
    cases = [
        case for test in yaml.safe_load(UNIT_TESTS.read_text())["tests"] for case in test["alert_rule_test"]
    ]
    assert {case["alertname"] for case in cases if case.get("exp_alerts")} == RULES.keys()


def test_every_alert_links_to_its_own_runbook_entry():
    assert re.findall(r"^### (Stream.*)", (ROOT / "docs/monitoring.md").read_text(), re.M) == list(RULES)
    for name, rule in RULES.items():
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"
