"""The dashboard's file. tests/roles/monitoring/test_prometheus.py runs its queries."""

import json
import re
from collections import Counter
from itertools import product

import pytest
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.generate import generated
from tests.roles.monitoring.prometheus import DASHBOARD, PANELS


def through_grafanas_models(board: dict) -> dict:
    """The SDK's classes are generated from Grafana's schema, and keep only what it defines."""
    register_default_plugins()
    return json.loads(JSONEncoder().encode(Dashboard.from_json(board)))


def test_generated_files_are_current():
    for path, text in generated().items():
        assert path.read_text() == text, "run: python -m deploy.generate"


def test_the_dashboard_holds_only_what_grafanas_schema_defines():
    assert through_grafanas_models(DASHBOARD) == DASHBOARD


@pytest.mark.parametrize("field", ["graphMode", "legendFormat", "fillOpacity", "allValue"])
def test_a_misspelt_field_fails_the_schema(field):
    board = json.loads(json.dumps(DASHBOARD).replace(field, field.lower()))
    assert through_grafanas_models(board) != board


def test_the_rows_ask_the_four_questions_in_order():
    rows = [panel["title"] for panel in DASHBOARD["panels"] if panel["type"] == "row"]
    assert rows == ["Is it keeping up?", "Is it right?", "Is it drifting?", "Is it running out of room?"]


def test_every_panel_has_a_unit_and_a_description_and_follows_the_selectors():
    variables = {variable["name"] for variable in DASHBOARD["templating"]["list"]}
    for panel in PANELS.values():
        assert panel["description"]
        assert panel["fieldConfig"]["defaults"]["unit"]
        for target in panel["targets"]:
            assert panel["datasource"]["uid"] == target["datasource"]["uid"] == "${datasource}"
            assert set(re.findall(r"\$(\w+)", target["expr"])) <= {*variables, "__rate_interval"}
            assert target["expr"].count('model="$model"') == target["expr"].count("streambayes_") > 0


def test_panels_fill_the_grid_with_no_gap_or_overlap():
    places = [panel["gridPos"] for panel in DASHBOARD["panels"]]
    cells = Counter(
        (at["x"] + x, at["y"] + y) for at in places for x, y in product(range(at["w"]), range(at["h"]))
    )
    assert cells == Counter(product(range(24), range(max(at["y"] + at["h"] for at in places))))
