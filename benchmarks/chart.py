"""The README's chart: articles a second, as a panel of bars for each data set."""

from collections.abc import Mapping

from benchmarks.classify import OURS
from benchmarks.tables import rate

_PANEL, _NAMES, _LONGEST, _BAR = 380, 110, 200, 22


def chart(sets: Mapping[str, Mapping[str, float]]) -> str:
    """SVG. Each panel has its own scale."""
    height = 40 + _BAR * max(map(len, sets.values()))
    parts = [
        '<text x="10" y="22" font-size="15">Articles classified a second, Kafka to Kafka, by one process</text>'
    ]
    for panel, (data, rates) in enumerate(sets.items()):
        left, top = _PANEL * (panel % 2), 52 + height * (panel // 2)
        parts.append(f'<text x="{left + _NAMES}" y="{top}" font-weight="bold">{data}</text>')
        for row, (name, value) in enumerate(sorted(rates.items(), key=lambda pair: -pair[1])):
            x, y, length = left + _NAMES, top + 8 + _BAR * row, _LONGEST * value / max(rates.values())
            colour = "#1f6feb" if name == OURS else "#afb8c1"
            parts += [
                f'<text x="{x - 6}" y="{y + 13}" text-anchor="end">{name}</text>',
                f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{_BAR - 5}" fill="{colour}"/>',
                f'<text x="{x + length + 5:.1f}" y="{y + 13}">{rate(value)}</text>',
            ]
    size = f'width="{2 * _PANEL}" height="{30 + height * -(-len(sets) // 2)}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#1f2328">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
