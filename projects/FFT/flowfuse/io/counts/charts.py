"""The report's bar charts, as SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 540, 190, 44, 34, 10, 24
COLOURS = ("#2563c9", "#e08214")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02} min" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02} h"


def round_step(least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)


def bar_chart(title: str, start: float, seconds: float, series: Mapping[str, Sequence[int]]) -> str:
    """Bars of up to two ``series``, side by side, in bins of so many ``seconds`` from ``start``."""
    bins = max(map(len, series.values()))
    highest = max(1, *(max(values) for values in series.values()))
    step = round(round_step(max(highest / 4, 1)))
    top, floor = math.ceil(highest / step) * step, _HEIGHT - _BOTTOM
    across, up = (_WIDTH - _LEFT - _RIGHT) / bins, (floor - _TOP) / top
    parts = []
    for value in range(0, top + 1, step):
        y = floor - value * up
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{_WIDTH - _RIGHT}" stroke="#dde"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{value}</text>')
    for index in range(0, bins + 1, math.ceil(bins / 6)):
        label = f'<text x="{_LEFT + index * across:.1f}" y="{_HEIGHT - 6}" text-anchor="middle">'
        parts.append(f"{label}{duration(start + index * seconds)}</text>")
    width, legend = 0.86 * across / len(series), ""
    for order, ((name, values), colour) in enumerate(zip(series.items(), COLOURS, strict=False)):
        legend += f' <span><i style="background:{colour}"></i>{escape(name)}</span>'
        for index, value in enumerate(values):
            if value:
                x, since = _LEFT + (index + 0.07) * across + order * width, start + index * seconds
                place = f'x="{x:.1f}" y="{floor - value * up:.1f}" width="{width:.1f}" height="{value * up:.1f}"'
                hint = f"{value} {escape(name)}, {duration(since)} to {duration(since + seconds)}"
                parts.append(f'<rect {place} fill="{colour}"><title>{hint}</title></rect>')
    svg = f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">{"".join(parts)}</svg>'
    return f"<figure><figcaption><b>{escape(title)}</b>{legend}</figcaption>{svg}</figure>"
