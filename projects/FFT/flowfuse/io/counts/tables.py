"""A counter's records as CSV files, written as they come, and its totals as text."""

import csv
import io
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from ...analytics import Event, IntervalCount, TrackSummary
from ...analytics.records import Record
from ..outputs import Appender, inert

KINDS: dict[type[Record], str] = {Event: "events", IntervalCount: "intervals", TrackSummary: "tracks"}
_HEADINGS = {"label": "class", "inward": "in", "outward": "out"}


class CountFiles:
    def __init__(self, paths: Mapping[str, Path]) -> None:
        with ExitStack() as stack:
            self._files = {record: stack.enter_context(closing(Appender(paths[KINDS[record]]))) for record in KINDS}
            for record, file in self._files.items():
                file.append(_csv([[_HEADINGS.get(field, field) for field in record._fields]]))
            self._stack = stack.pop_all()

    def write(self, records: list[Record]) -> None:
        for kind, file in self._files.items():
            if rows := [map(_cell, record) for record in records if type(record) is kind]:
                file.append(_csv(rows))

    def close(self) -> None:
        self._stack.close()


def _cell(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else inert(value) if isinstance(value, str) else value


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def describe(totals: Mapping[str, Mapping[str, dict[str, Any]]]) -> list[str]:
    """A line for each line and zone of ``totals``, and under it one for each class, if it has several."""
    lines = []
    for name, figures in {**totals["lines"], **totals["zones"]}.items():
        lines.append(f"{name}: {_words(figures)}")
        if len(classes := figures.get("classes", {})) > 1:
            lines += [f"  {label}: {_words(each)}" for label, each in classes.items()]
    return lines


def _words(figures: dict[str, Any]) -> str:
    if "in" in figures:
        return f"{figures['in']} in, {figures['out']} out"
    dwell = "" if figures["mean_dwell"] is None else f", mean dwell {figures['mean_dwell']:.1f} s"
    return f"{figures['entries']} entered, at most {figures['max_occupancy']} at once{dwell}"
