"""The report as one HTML page, with no script and nothing to fetch."""

from collections.abc import Callable

import jinja2

from streambayes.evaluation.charts import charts, heat_map
from streambayes.evaluation.metrics import commonest_mistakes
from streambayes.evaluation.report import EvaluationReport, percent


def page(report: EvaluationReport, printable: Callable[[str], str]) -> str:
    """Markup is escaped here. `printable` spells out the characters in users' text that cannot be seen."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"printable": printable, "percent": percent, "number": "{:,}".format}
    return templates.get_template("report.html.j2").render(
        report=report, charts=charts, heat_map=heat_map, commonest_mistakes=commonest_mistakes
    )
