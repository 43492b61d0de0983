"""``flowfuse eval --report``: one page, with no script and nothing to fetch."""

import os
from collections.abc import Iterator
from html import escape
from pathlib import Path

from ..errors import InputError
from ..io import outputs
from .loading import load_runs
from .metrics import AGAINST, COMBINED, DIFFERENCE, Figures, combine_runs, format_figures, split_runs
from .sections import RUN_LETTERS, section
from .tallies import tally

_LOWER_IS_BETTER = ("ML", "FP", "FN", "IDSW", "Frag")
_LINE_NAMES = {"": RUN_LETTERS[0], AGAINST: RUN_LETTERS[1], DIFFERENCE: " &minus; ".join(RUN_LETTERS)}

_HEAD = '<!doctype html><html lang="en"><meta charset="utf-8"><title>'
_TITLE = "Tracking report: "
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; max-width: 1200px; margin: 2em auto; padding: 0 1em }
h1, h2 { overflow-wrap: anywhere } h2 { margin-top: 2em; border-bottom: 1px solid #ccd }
p, figcaption, .axis, .timeline > i { color: #566 }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100% }
td, th { padding: .3em .6em; text-align: right; white-space: nowrap }
th[rowspan], thead th:first-child { text-align: left }
thead, tbody { border-bottom: 1px solid #dde } tbody:last-child { font-weight: 600 }
.better { color: #0a6b35; background: #e6f5ec } .worse { color: #b3261e; background: #fbeae9 }
.timeline { display: grid; grid-template-columns: auto auto 1fr; gap: 2px 4px; font-size: 11px; line-height: 14px }
.timeline > b { text-align: right } .timeline > i { font-style: normal }
.axis { display: flex; justify-content: space-between }
.lane { position: relative; height: 14px; background: #f3f4f7 } .lane + .lane { margin: 1px 0 5px }
.lane > * { position: absolute; height: 14px; min-width: 1px; overflow: hidden; text-indent: 3px }
.lane > .missed { height: 4px; top: 5px; background: #788 } .lane > a { width: 3px; background: #000 }
.runs { display: flex; flex-wrap: wrap; gap: 12px 32px }
.figures { flex: 1 1 356px; display: flex; flex-wrap: wrap; align-content: start; gap: 12px }
.figures > h4 { width: 100%; margin: 0; border-bottom: 1px solid #dde } .figures > p { margin: 0 }
figure { margin: 0; width: min-content; white-space: nowrap; font-size: 13px } figcaption { white-space: normal }
figure img + img { margin-left: 4px } figure:target { outline: 3px solid #d33 }
"""
_GUIDE = """
<p>In a timeline, each row is one true identity. A colour and its number are the id that followed it, a grey line is a
miss, and a black mark is a switch, which links to its pictures.</p>
<p>In a picture, the true box is white. A false track or a miss is a stretch of one id's boxes without a match, shown
at its middle. A switch shows the last match before it and the first after.</p>
"""


def write_report(
    gt: Path, results: Path, page: Path, class_name: str | None = None, against: Path | None = None
) -> Figures:
    """Write the page, and give the figures that ``evaluate`` would."""
    if page.suffix.lower() not in (".html", ".htm"):  # which also keeps it off the inputs
        raise InputError(f"--report {page}: the name must end in .html")
    if page.is_file() and not page.read_bytes().startswith((_HEAD + _TITLE).encode()):
        raise InputError(f"--report {page}: that file is not an earlier report; move it away, or choose another name")
    runs, tallies = [results, against] if against else [results], {}
    sections: list[str] = []
    for index, (sequence, comparisons) in enumerate(load_runs(gt, runs, class_name)):
        tallies[sequence.name] = list(map(tally, comparisons))
        sections += section(f"s{index}", sequence, comparisons)
    figures = combine_runs(tallies)
    title = escape(_TITLE + _name_runs(runs))
    head = f"{_HEAD}{title}</title><style>{_STYLE}</style>"
    with outputs.writing(page):
        page.parent.mkdir(parents=True, exist_ok=True)
        text = "\n".join([head, f"<h1>{title}</h1>", *_table(figures), _GUIDE, *sections])
        outputs.partial(page).write_text(text, encoding="utf-8", errors="replace")
    outputs.complete([page])
    return figures


def _name_runs(runs: list[Path]) -> str:
    """By as little of their paths as tells them apart, since a page gets passed on."""
    if len(runs) == 1:
        return runs[0].resolve().name
    paths = [Path(os.path.abspath(run)).parts for run in runs]
    depth = next((n for n in range(1, len(paths[0])) if paths[0][-n:] != paths[1][-n:]), 1)
    return " against ".join(
        f"{'/'.join(path[-depth:])} ({each})" for path, each in zip(paths, RUN_LETTERS, strict=True)
    )


def _table(figures: Figures) -> Iterator[str]:
    has_two = AGAINST in figures[COMBINED]
    headings = ["Sequence", *["Run"] * has_two, *split_runs(figures[COMBINED])[""]]
    yield '<div class="scroll"><table><thead><tr>' + "".join(f"<th>{name}" for name in headings)
    for index, (name, row) in enumerate(figures.items()):
        lines, label = split_runs(row), name if name == COMBINED else f'<a href="#s{index}">{escape(name)}</a>'
        for kind, line in lines.items():
            yield "<tr>" if kind else f'<tbody><tr><th rowspan="{len(lines)}">{label}'
            yield f"<th>{_LINE_NAMES[kind]}" * has_two + "".join(_cells(line, kind == DIFFERENCE))
    yield "</table></div>"
    if has_two:
        yield "<p>A difference is green where A is better, and red where B is.</p>"


def _cells(line: dict[str, float], is_difference: bool) -> Iterator[str]:
    for metric, cell in zip(line, format_figures(line, signed=is_difference), strict=True):
        verdict = "better" if (float(cell) < 0) == (metric in _LOWER_IS_BETTER) else "worse"
        yield f'<td class="{verdict}">{cell}' if is_difference and float(cell) else f"<td>{cell}"
