"""``--report``: one page of counts, with no script and nothing to fetch."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

import numpy as np

from ...analytics import Line, TrackCounter
from ...analytics.overview import Overview
from ...analytics.records import ENTER, EXIT, IN, LOST, OUT
from ..media.drawing import mark_colour
from ..outputs import writing
from .charts import bar_chart, duration, round_step
from .pictures import css, pictures

_DWELL_BINS = 20
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; max-width: 1200px; margin: 2em auto; padding: 0 1em;
  overflow-wrap: anywhere }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ccd } p, figcaption span { color: #566 } figure { margin: 0 }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 480px), 1fr)); gap: 1.5em;
  align-items: start }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100% }
td, th { padding: .3em .6em; text-align: right; border-bottom: 1px solid #dde; overflow-wrap: normal }
th:first-child { text-align: left; overflow-wrap: anywhere }
.class { color: #566 } .class th { font-weight: 400; padding-left: 2.4em }
i { display: inline-block; width: .75em; height: .75em; margin-right: .4em } figcaption span { margin-left: .8em }
svg { display: block; width: 100% } .chart text { font-size: 12px; fill: #566 } .view { max-height: 90vh }
.view polyline, .view path { fill: none; vector-effect: non-scaling-stroke; stroke-linejoin: round }
.view polyline { stroke-width: 1.5; opacity: .85 } .view polyline:hover { stroke-width: 4; opacity: 1 }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_COLUMNS = {
    "line": {"in": "In", "out": "Out"},
    "zone": {"entries": "Entries", "max_occupancy": "Most at once", "mean_dwell": "Mean dwell"},
}


def write_report(
    path: Path, name: str, counter: TrackCounter, overview: Overview, image: np.ndarray | None, size: tuple[int, int]
) -> None:
    """The page of a finished counter. ``size`` is the height and width of its pictures, where there is no ``image``."""
    title, tracks = escape(f"Counts: {name}"), overview.labels.total()
    classes = ", ".join(f"{label}: {number}" for label, number in overview.labels.most_common())
    paths, heat = pictures(overview, counter.shapes, image, size)
    sample = f", {len(overview.paths)} of {tracks:,} at random" if tracks > len(overview.paths) else ""
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><h1>{title}</h1>',
        f"<p>Length: {duration(overview.end - overview.start)}. Tracks: {tracks:,}",
        f"({escape(classes)})</p>" if classes else "</p>",
        *_section("Totals", list(_tables(counter))),
        *_section(f"Counts for every {duration(overview.bin_seconds)}", list(_timelines(counter, overview))),
        *_section("Dwell times", list(_dwell_charts(overview))),
        *_section(
            "Where they went",
            [
                f"<figure><figcaption><b>Paths</b>{sample}<span>an arrow points in</span></figcaption>{paths}</figure>",
                f"<figure><figcaption><b>Time spent</b><span>brighter is longer</span></figcaption>{heat}</figure>",
            ],
        ),
    ]
    with writing(path):
        path.write_text("\n".join(parts), encoding="utf-8", errors="replace")


def _section(title: str, items: Sequence[str]) -> list[str]:
    return [f'<h2>{title}</h2><div class="grid">', *items, "</div>"] if items else []


def _tables(counter: TrackCounter) -> Iterator[str]:
    totals, colours = counter.totals(by_class=True), {s.name: mark_colour(n) for n, s in enumerate(counter.shapes)}
    for kind, columns in _COLUMNS.items():
        rows = []
        for name, figures in totals[f"{kind}s"].items():
            rows.append(f'<tr><th><i style="background:{css(colours[name])}"></i>{escape(name)}{_cells(figures, kind)}')
            if len(classes := figures["classes"]) > 1:
                rows += [f'<tr class="class"><th>{escape(key)}{_cells(each, kind)}' for key, each in classes.items()]
        if rows:
            yield f"<table><tr><th>{'<th>'.join([kind.title(), *columns.values()])}{''.join(rows)}</table>"


def _cells(figures: dict, kind: str) -> str:
    values = (figures[key] for key in _COLUMNS[kind])
    return "".join(f"<td>{'' if v is None else duration(v) if isinstance(v, float) else v}" for v in values)


def _timelines(counter: TrackCounter, overview: Overview) -> Iterator[str]:
    seconds = overview.bin_seconds
    bins = range(int(overview.start // seconds), int(overview.end // seconds) + 1)
    for shape in counter.shapes:
        kinds = {"in": [IN], "out": [OUT]} if isinstance(shape, Line) else {"entered": [ENTER], "left": [EXIT, LOST]}
        series = {
            word: [sum(overview.bins[index, shape.name, kind] for kind in events) for index in bins]
            for word, events in kinds.items()
        }
        yield bar_chart(shape.name, bins[0] * seconds, seconds, series)


def _dwell_charts(overview: Overview) -> Iterator[str]:
    for name, dwells in overview.dwells.items():
        seconds = round_step(max(max(dwells) / _DWELL_BINS, 0.1))
        visits = np.bincount((np.array(list(dwells)) / seconds + 1e-9).astype(int), list(dwells.values()))
        yield bar_chart(name, 0, seconds, {"visits": visits.astype(int).tolist()})
