"""The dashboard's two kinds of panel."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models.common import (
    BigValueGraphMode,
    DataSourceRef,
    SortOrder,
    StackingMode,
    TooltipDisplayMode,
    VisibilityMode,
)
from grafana_foundation_sdk.models.dashboard import FieldColorModeId, Threshold, ThresholdsMode

SOURCE = DataSourceRef("prometheus", "${datasource}")


def figure(
    title: str, meaning: str, unit: str, query: str, colours: Sequence[tuple[float | None, str]] = ()
) -> stat.Panel:
    """The present value, large. Each of `colours` holds from its value up."""
    steps = [Threshold(value, colour) for value, colour in colours or [(None, "text")]]
    return (
        _described(stat.Panel(), title, meaning, unit)
        .with_target(prometheus.Dataquery().ref_id("A").datasource(SOURCE).expr(query).instant())
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(BigValueGraphMode.NONE)
        .span(6)
        .height(4)
    )


def chart(
    title: str, meaning: str, unit: str, queries: Mapping[str, str], *, stacked: bool = False
) -> timeseries.Panel:
    """`queries` maps legends to queries. A series keeps its colour from chart to chart."""
    panel = (
        _described(timeseries.Panel(), title, meaning, unit)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC_BY_NAME))
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI).sort(SortOrder.DESCENDING))
        .stacking(common.StackingConfig().mode(StackingMode.NORMAL if stacked else StackingMode.NONE))
        .fill_opacity(40 if stacked else 0)
        .show_points(VisibilityMode.AUTO)
        .min(0)
        .span(8)
        .height(8)
    )
    for name, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        panel.with_target(
            prometheus.Dataquery().ref_id(name).datasource(SOURCE).expr(query).legend_format(legend).range()
        )
    return panel


def _described[AnyPanel: (stat.Panel, timeseries.Panel)](
    panel: AnyPanel, title: str, meaning: str, unit: str
) -> AnyPanel:
    return panel.title(title).description(meaning).unit(unit).datasource(SOURCE)
