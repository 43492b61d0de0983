#!/usr/bin/env python3
"""Plot the tracked and the missed true boxes by visibility and by size, as in the paper's Figure 6."""

import argparse
import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from flowfuse.errors import InputError
from flowfuse.evaluation.metrics import load_comparisons
from flowfuse.evaluation.misses import find_outcomes

CLEARLY_VISIBLE = 0.8  # the plot by size takes only these, to leave occlusion out of it
VISIBILITY_BINS = {f"{n / 10:.1f}-{(n + 1) / 10:.1f}": n / 10 for n in range(10)}  # by label, the lower edge
HEIGHT_BINS = {f"{n}-{n + 25}": float(n) for n in range(0, 250, 25)} | {"250+": 250.0}


def plot_counts(axes: Axes, title: str, bins: dict[str, float], values: np.ndarray, tracked: np.ndarray) -> None:
    """Draw the counts in each bin, and print them."""
    edges = [-np.inf, *list(bins.values())[1:], np.inf]
    found, missed = (np.histogram(values[mask], edges)[0] for mask in (tracked, ~tracked))
    shares = [f"{a / (a + b):.0%}" if a + b else "" for a, b in zip(found, missed, strict=True)]
    axes.bar(list(bins), found, color="#2b7bba", label="tracked")
    axes.bar_label(axes.bar(list(bins), missed, bottom=found, color="#f09a3e", label="missed"), shares, fontsize=8)
    axes.set(xlabel=title, ylabel="true boxes", ylim=(0, 1.1 * (found + missed).max(initial=1)))
    axes.tick_params("x", rotation=45)
    axes.legend()
    print(f"{title}\n{'':>9}  tracked   missed  share")
    for row in zip(bins, found, missed, shares, strict=True):
        print("{:>9} {:8} {:8} {:>6}".format(*row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gt", type=Path, help="a sequence with ground truth, or a folder of them")
    parser.add_argument("results", type=Path, help="a folder with <sequence>.txt for each")
    parser.add_argument("--class", dest="class_name", help="score only this class")
    parser.add_argument("--out", type=Path, default=Path("output/misses.png"), help="default: %(default)s")
    args = parser.parse_args()
    try:
        outcomes = [find_outcomes(each) for _, each in load_comparisons(args.gt, args.results, args.class_name)]
        tracked, visibility, height = (np.concatenate(column) for column in zip(*outcomes, strict=True))
        figure = Figure((11, 4.2), layout="constrained")
        left, right = figure.subplots(1, 2)
        clear = visibility > CLEARLY_VISIBLE
        plot_counts(left, "visibility", VISIBILITY_BINS, visibility, tracked)
        title = f"height in pixels, where visibility is above {CLEARLY_VISIBLE}"
        plot_counts(right, title, HEIGHT_BINS, height[clear], tracked[clear])
        args.out.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(args.out, dpi=130)
    except (InputError, OSError) as error:
        sys.exit(f"plot_misses: {error}")
    print(f"wrote {args.out}")


if __name__ == "__main__":
    main()
