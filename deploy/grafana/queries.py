"""PromQL for the selected model."""

SELECTED = 'namespace=~"$namespace", model="$model"'


def series(name: str, where: str = "") -> str:
    return f"streambayes_{name}{{{', '.join(filter(None, [SELECTED, where]))}}}"


def rate(name: str, where: str = "", by: str = "", over: str = "$__rate_interval") -> str:
    """A counter's rate, summed over replicas."""
    return f"sum {f'by ({by}) ' if by else ''}(rate({series(name, where)}[{over}]))"


def smooth(name: str, where: str = "", by: str = "") -> str:
    """Quality is a share of few records, so it is taken over a longer window than throughput."""
    return rate(name, where, by, "$window")


def share(part: str, whole: str) -> str:
    """Absent, rather than NaN, while there is nothing to take a share of."""
    return f"{part} / ({whole} > 0)"


def mix(name: str, by: str = "class") -> str:
    return f"{smooth(name, by=by)} / on () group_left () ({smooth(name)} > 0)"


def mean(histogram: str) -> str:
    return share(smooth(f"{histogram}_sum"), smooth(f"{histogram}_count"))


def quantile(rank: float, histogram: str, by: str = "le") -> str:
    return f"histogram_quantile({rank}, {rate(f'{histogram}_bucket', by=by)})"


def model_wide(name: str, where: str = "") -> str:
    """Every replica reports the whole figure, so a sum would multiply it."""
    return f"max({series(name, where)})"


def workers(query: str) -> str:
    """For the process's own metrics, which lack the label `model`."""
    return f"{query} and on (job, instance) {series('ready')}"
