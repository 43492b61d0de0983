#!/usr/bin/env python3
"""Draw the README's chart, of HOTA in each cell, from the suite's table in docs/accuracy.md."""

import argparse
import re
import sys
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from flowfuse.errors import InputError

DOCS = Path(__file__).resolve().parents[1] / "docs"
HEADING = ["cell", "best peer", "its figures", "fast", "flow"]
BARS = {  # by column, the label and the colour
    "fast": ("flowfuse, default", "#14508c"),
    "flow": ("flowfuse, flow", "#6fb1e4"),
    "its figures": ("the best peer in that cell", "#f09a3e"),
}


def read_hota(page: Path) -> dict[str, list[float]]:
    """For each cell, the HOTA of each of ``BARS``."""
    lines = page.read_text(encoding="utf-8").splitlines()
    rows = ([text.strip(" `*") for text in line.split("|")[1:]][: len(HEADING)] for line in lines)
    table = list(takewhile(bool, dropwhile(lambda row: row != HEADING, rows)))[2:]
    if not table:
        raise InputError(f"{page}: no table whose columns start with | {' | '.join(HEADING)} |")
    hota: dict[str, list[float]] = {}
    for row in table:
        for column in BARS:
            text = dict(zip(HEADING, row, strict=False)).get(column, "")
            if not (match := re.fullmatch(r"(\d+\.?\d*)\**( */[^/]+){3}", text)):
                raise InputError(f"{page}: in {row[0]}, `{column}` is not HOTA / MOTA / IDF1 / switches")
            hota.setdefault(row[0], []).append(float(match[1]))
    return hota


def draw(hota: dict[str, list[float]]) -> Figure:
    figure = Figure((11, 3.8), layout="constrained")
    axes = figure.subplots()
    domains = np.array([cell.partition("-")[0] for cell in hota])
    places = np.arange(len(hota)) + 0.35 * np.cumsum(domains != np.roll(domains, 1))  # a gap between domains
    for index, (label, colour) in enumerate(BARS.values()):
        heights = [each[index] for each in hota.values()]
        bars = axes.bar(places + 0.29 * (index - 1), heights, 0.29, color=colour, label=label)
        axes.bar_label(bars, fmt="%.0f", fontsize=7, padding=1)
    axes.set_xticks(places, [cell.replace("-", "\n") for cell in hota], fontsize=9)
    axes.set(ylabel="HOTA", ylim=(0, 100))
    axes.margins(x=0.01)
    axes.tick_params("x", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(BARS), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", nargs="?", type=Path, default=DOCS / "accuracy.md", help="default: docs/accuracy.md")
    parser.add_argument("--out", type=Path, default=DOCS / "suite.svg", help=".svg or .png; default: docs/suite.svg")
    args = parser.parse_args()
    try:
        with rc_context({"svg.hashsalt": "suite"}):  # with no date either, the same table gives the same file
            draw(read_hota(args.page)).savefig(args.out, dpi=130, metadata={"Date": None})
    except (ValueError, OSError) as error:
        sys.exit(f"plot_suite: {error}")
    print(f"wrote {args.out}")


if __name__ == "__main__":
    main()
