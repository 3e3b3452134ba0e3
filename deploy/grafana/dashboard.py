"""The dashboard: is it keeping up, is it right, is it drifting, is it running out of room?"""

from itertools import count

from grafana_foundation_sdk.builders import dashboard, stat, timeseries
from grafana_foundation_sdk.models.dashboard import (
    Dashboard,
    DashboardCursorSync,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

from deploy.grafana.panels import SOURCE, chart, figure
from deploy.grafana.queries import mean, mix, model_wide, quantile, rate, series, share, smooth, workers

Panels = list[stat.Panel | timeseries.Panel]
RATIO, PER_SECOND = "percentunit", "suffix:/s"
RIGHT_ON_NEW = share(smooth("audits_total", 'verdict="right"'), smooth("audits_total"))
ABSTENTIONS = share(
    smooth("articles_total", 'outcome="abstained"'),
    smooth("articles_total", 'outcome=~"classified|abstained"'),
)
LAG_COLOURS = [(None, "green"), (10_000, "orange")]


def keeping_up() -> Panels:
    return [
        figure(
            "Articles taken",
            "Articles taken from Kafka by all classifiers, whatever their outcome.",
            PER_SECOND,
            rate("articles_total"),
        ),
        figure(
            "Articles waiting",
            "Articles that are in Kafka and have no result yet.",
            "short",
            model_wide("lag_records", 'role="classifier"'),
            LAG_COLOURS,
        ),
        figure(
            "Samples taken",
            "Samples taken from Kafka by all learners, whatever their outcome.",
            PER_SECOND,
            rate("samples_total"),
        ),
        figure(
            "Samples waiting",
            "Samples that are in Kafka and not yet in the model.",
            "short",
            model_wide("lag_records", 'role="learner"'),
            LAG_COLOURS,
        ),
        chart(
            "Articles by outcome",
            "An abstention is a result with no class. Filtered articles did not pass --where.",
            PER_SECOND,
            {"{{outcome}}": rate("articles_total", by="outcome")},
            stacked=True,
        ),
        chart(
            "Samples by outcome",
            "Repeated, stale, filtered and rejected samples leave the model as it was.",
            PER_SECOND,
            {"{{outcome}}": rate("samples_total", by="outcome")},
            stacked=True,
        ),
        chart(
            "Lag",
            "Records that wait for each role. If it keeps growing, add replicas, up to the number of partitions.",
            "short",
            {"{{role}}": f"max by (role) ({series('lag_records')})"},
        ),
        chart(
            "End-to-end latency",
            "From a record's Kafka timestamp to its result or its commit. It includes the wait in Kafka.",
            "s",
            {
                "{{role}}, median": quantile(0.5, "latency_seconds", "role, le"),
                "{{role}}, 99%": quantile(0.99, "latency_seconds", "role, le"),
            },
        ),
        chart(
            "Replicas",
            "A replica with no partition is idle, or a classifier that waits for a model.",
            "none",
            {
                "{{role}}s": f"count by (role) ({series('partitions')})",
                "{{role}}s with partitions": f"sum by (role) ({series('partitions')} > bool 0)",
                "not ready": f"sum(1 - {series('ready')})",
            },
        ).decimals(0),
        chart(
            "Mirror staleness",
            "How long ago the worst worker's copy of the model was current. It grows while Redis is away.",
            "s",
            {"worst": f"max({series('mirror_staleness_seconds')})"},
        ),
        chart(
            "Commit time",
            "Redis serves nobody else during a commit. Lower --commit-counters to shorten them.",
            "s",
            {
                "median": quantile(0.5, "commit_duration_seconds"),
                "99%": quantile(0.99, "commit_duration_seconds"),
            },
        ).span(12),
        chart(
            "Commits, conflicts and mirror loads",
            "A conflict repeats a batch, and a load reads the whole model. Both are usual when replicas change.",
            PER_SECOND,
            {
                "commits": rate("commit_duration_seconds_count"),
                "conflicts": rate("commit_conflicts_total"),
                "mirror loads": rate("mirror_loads_total"),
            },
        ).span(12),
    ]


def right() -> Panels:
    confident = smooth("confidence_ratio_count")
    figures = [
        figure(
            "Held-out accuracy",
            "Stored samples that the model gets right as if it had not seen them. Only `weighted` measures it.",
            RATIO,
            model_wide("held_out_accuracy_ratio"),
        ),
        figure(
            "Refinement age",
            "Time since the refinement last changed. It grows while no sample does.",
            "s",
            model_wide("refinement_age_seconds"),
        ),
        figure(
            "Right on new samples",
            "New samples that the model got right before it learned them. This is not its accuracy if editors send "
            "mostly its mistakes. An abstention is not right.",
            RATIO,
            RIGHT_ON_NEW,
        ),
        figure(
            "New samples scored",
            "What that rests on. With 100 it is good to about 10 points, and with 10,000 to about 1.",
            "short",
            f"round(sum(increase({series('audits_total')}[$window])))",
        ),
        figure("Abstentions", "The share of results that name no class.", RATIO, ABSTENTIONS),
        figure(
            "Mean confidence",
            "The mean probability of the classes that results name. Far above accuracy, it is overconfident.",
            RATIO,
            mean("confidence_ratio"),
        ),
    ]
    return [
        *(each.span(4) for each in figures),
        chart(
            "Verdicts on new samples",
            "A sudden fall in `right` usually means samples in wrong classes, and a slow one a changing world.",
            RATIO,
            {"{{verdict}}": mix("audits_total", "verdict")},
        ).max(1),
        chart(
            "Recall by class",
            "Of each class's new samples, the share that the model got right before it learned them.",
            RATIO,
            {
                "{{class}}": share(
                    smooth("audits_total", 'verdict="right"', "class"), smooth("audits_total", by="class")
                )
            },
        ).max(1),
        chart(
            "Rejects by cause",
            "Each reject is on the rejects topic, with its reason in a header.",
            PER_SECOND,
            {
                "all": rate("rejects_total"),
                "{{role}}: {{cause}}": f"{rate('rejects_total', by='role, cause')} > 0",
            },
        ),
        chart(
            "Doubtful results",
            "The share of results with no class, and of the others, those at or under a probability.",
            RATIO,
            {
                "no class": ABSTENTIONS,
                **{
                    f"up to {bound:.0%}": share(smooth("confidence_ratio_bucket", f'le="{bound}"'), confident)
                    for bound in (0.5, 0.7, 0.9)
                },
            },
        ).span(24),
    ]


def drifting() -> Panels:
    return [
        chart(
            "Class mix of samples",
            "The classes of new samples. Past the 100 largest, classes share the series (Other).",
            RATIO,
            {"{{class}}": mix("class_samples_total")},
            stacked=True,
        ).max(1),
        chart(
            "Class mix of results",
            "The classes that results name. If it moves and the samples' mix does not, the articles have changed.",
            RATIO,
            {"{{class}}": mix("class_results_total")},
            stacked=True,
        ).max(1),
        chart(
            "Unknown features",
            "The share of articles' features that the model has never seen. A rise calls for fresh samples.",
            RATIO,
            {"unknown": mean("unknown_features_ratio")},
        ),
    ]


def room() -> Panels:
    sizes = {
        "samples": "Stored samples take most of Redis's memory. A window bounds them.",
        "classes": "The classes that results can name. A steady rise may be a producer's mistake.",
        "features": "The vocabulary: distinct words, tags and attribute values.",
        "counters": "Pairs of a feature and a class. Redis and every worker hold them all.",
    }
    return [
        *(
            figure(f"Model's {things}", meaning, "short", model_wide(f"model_{things}"))
            for things, meaning in sizes.items()
        ),
        chart(
            "Redis memory",
            "All of the Redis server's memory, other models included. The limit is `maxmemory`, at 90% of which "
            "learning pauses, or else the machine's memory.",
            "bytes",
            {
                "used": model_wide("redis_memory_used_bytes"),
                "limit": f"{model_wide('redis_memory_limit_bytes')} > 0",
            },
        ),
        chart(
            "Worker memory",
            "Resident memory of each worker. It grows with the model's counters.",
            "bytes",
            {"{{instance}}": workers("process_resident_memory_bytes")},
        ),
        chart(
            "Worker CPU",
            "100% is one core. A worker that stays near it is at its limit.",
            RATIO,
            {"{{instance}}": workers("rate(process_cpu_seconds_total[$__rate_interval])")},
        ),
    ]


def selector(label: str, among: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.title())
        .datasource(SOURCE)
        .query(f"label_values({among}, {label})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.ALPHABETICAL_ASC)
    )


def build() -> Dashboard:
    board = (
        dashboard.Dashboard("streambayes")
        .uid("streambayes")
        .tags(["streambayes"])
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        # Outside Kubernetes there is no such label, and `.*` matches that too.
        .with_variable(
            selector("namespace", "streambayes_ready")
            .include_all(True)
            .all_value(".*")
            .current(VariableOption(True, "All", "$__all"))
        )
        .with_variable(selector("model", 'streambayes_ready{namespace=~"$namespace"}'))
        .with_variable(
            dashboard.IntervalVariable("window")
            .label("Quality window")
            .values("1m,5m,15m,1h,6h,1d")
            .current(VariableOption(True, "5m", "5m"))
        )
    )
    rows = {
        "Is it keeping up?": keeping_up(),
        "Is it right?": right(),
        "Is it drifting?": drifting(),
        "Is it running out of room?": room(),
    }
    ids = count(1)
    for question, panels in rows.items():
        board.with_row(dashboard.Row(question).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return board.build()
