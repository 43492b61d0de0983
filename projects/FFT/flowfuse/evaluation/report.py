"""``flowfuse eval --report``: one page, with no script and nothing to fetch."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path

import cv2
import numpy as np

from ..boxes import centres, sizes
from ..errors import InputError
from ..io import outputs
from ..io.media.drawing import draw_box, id_colour
from ..io.media.images import read_image
from ..io.sequences import Sequence
from .identities import Histories, Sighting, Span, Switch, follow_identities
from .metrics import COMBINED, Figures, combine, format_figures, load_comparisons
from .tallies import tally

PICTURE_SIDE = 176  # pixels

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2330; max-width: 1200px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 2em; border-bottom: 1px solid #ccd } p, figcaption, .axis { color: #566 }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100% }
td, th { padding: .3em .6em; text-align: right; border-bottom: 1px solid #dde } th:first-child { text-align: left }
tr:last-child { font-weight: 600 }
.timeline { display: grid; grid-template-columns: auto 1fr; gap: 2px 8px; font-size: 11px; line-height: 14px }
.timeline > b { text-align: right } .axis { display: flex; justify-content: space-between }
.lane { position: relative; background: #f3f4f7 }
.lane > * { position: absolute; height: 14px; min-width: 1px; overflow: hidden; text-indent: 3px }
.lane > .missed { height: 4px; top: 5px; background: #788 } .lane > a { width: 3px; background: #000 }
.switches { display: flex; flex-wrap: wrap; gap: 12px } figure { margin: 0; width: 356px; font-size: 13px }
figure img + img { margin-left: 4px } figure:target { outline: 3px solid #d33 }
"""


def write_report(gt: Path, results: Path, page: Path, class_name: str | None = None) -> Figures:
    """Write the page, and give the figures that ``evaluate`` would."""
    if page.suffix.lower() not in (".html", ".htm"):  # which also keeps it off the inputs
        raise InputError(f"--report {page}: the name must end in .html")
    tallies = {}
    sections: list[str] = []
    for index, (sequence, comparison) in enumerate(load_comparisons(gt, results, class_name)):
        tallies[sequence.name] = tally(comparison)
        sections += _section(f"s{index}", sequence, follow_identities(comparison))
    figures = combine(tallies)
    title = escape(f"Tracking report: {results.resolve().name}")
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    with outputs.writing(page):
        page.parent.mkdir(parents=True, exist_ok=True)
        text = "\n".join([head, f"<h1>{title}</h1>", *_table(figures), *sections])
        outputs.partial(page).write_text(text, encoding="utf-8", errors="replace")
    outputs.complete([page])
    return figures


def _table(figures: Figures) -> Iterator[str]:
    yield '<div class="scroll"><table><tr><th>Sequence' + "".join(f"<th>{name}" for name in figures[COMBINED])
    for index, (name, row) in enumerate(figures.items()):
        label = name if name == COMBINED else f'<a href="#s{index}">{escape(name)}</a>'
        yield f"<tr><th>{label}" + "".join(f"<td>{cell}" for cell in format_figures(row))
    yield "</table></div>"
    yield (
        "<p>Below, each row is one true identity over time. A colour and its number are the id that followed it, "
        "a grey line is a miss, and a black mark is a switch, which links to its pictures.</p>"
    )


def _section(anchor: str, sequence: Sequence, histories: Histories) -> Iterator[str]:
    length = max((spans[-1].last for spans in histories.spans.values()), default=1)
    marks = defaultdict(list)
    for index, switch in enumerate(histories.switches):
        left = 100 * (switch.after.frame - 1) / length
        marks[switch.identity].append(
            f'<a href="#{anchor}-{index}" style="left:{left:.3f}%" title="{_tell(switch)}"></a>'
        )
    yield f'<h2 id="{anchor}">{escape(sequence.name)}</h2><div class="timeline">'
    yield f'<b></b><div class="axis"><span>frame 1</span><span>{length}</span></div>'
    for identity, spans in sorted(histories.spans.items()):
        bars = [_bar(span, length) for span in spans]
        yield f'<b>{identity}</b><div class="lane">{"".join(bars + marks[identity])}</div>'
    yield f"</div><h3>Identity switches: {len(histories.switches)}</h3>"
    if not histories.switches:
        return
    try:
        images, note = sequence.list_images(), ""
    except InputError:
        images, note = [], " The sequence's frames were not found, so the boxes stand alone."
    yield f"<p>The last match before each switch, and the first after it. The true box is white.{note}</p>"
    yield '<div class="switches">'
    pictures = _pictures(histories.switches, images)
    for index, switch in enumerate(histories.switches):
        pair = "".join(pictures[each.frame, switch.identity] for each in (switch.before, switch.after))
        yield f'<figure id="{anchor}-{index}">{pair}<figcaption>{_tell(switch)}</figcaption></figure>'
    yield "</div>"


def _tell(switch: Switch) -> str:
    before, after = (f"id {each.reported} in frame {each.frame}" for each in (switch.before, switch.after))
    return f"Identity {switch.identity}: {before}, {after}"


def _bar(span: Span, length: int) -> str:
    place = f"left:{100 * (span.first - 1) / length:.3f}%;width:{100 * (span.last - span.first + 1) / length:.3f}%"
    frames = f"frames {span.first} to {span.last}"
    if span.reported is None:
        return f'<span class="missed" style="{place}" title="missed, {frames}"></span>'
    colour = bytes(id_colour(span.reported)[::-1]).hex()
    label = span.reported if span.last - span.first > length / 40 else ""
    return f'<span style="{place};background:#{colour}" title="id {span.reported}, {frames}">{label}</span>'


def _pictures(switches: list[Switch], images: list[Path]) -> dict[tuple[int, int], str]:
    """An ``<img>`` for each frame and identity of the switches. Each frame is decoded once."""
    by_frame: dict[int, dict[int, Sighting]] = defaultdict(dict)
    for switch in switches:
        for sighting in (switch.before, switch.after):
            by_frame[sighting.frame][switch.identity] = sighting
    pictures = {}
    for frame, sightings in by_frame.items():
        image = read_image(images[frame - 1]) if frame <= len(images) else np.full((1, 1, 3), 60, np.uint8)
        for identity, sighting in sightings.items():
            jpeg = cv2.imencode(".jpg", _close_up(image, sighting), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
            source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
            pictures[frame, identity] = f'<img alt="identity {identity} in frame {frame}" src="{source}">'
    return pictures


def _close_up(image: np.ndarray, sighting: Sighting) -> np.ndarray:
    scale = PICTURE_SIDE / max(1.6 * sizes(sighting.true_box).max(), 1)
    shift = PICTURE_SIDE / 2 - scale * centres(sighting.true_box)
    transform = np.column_stack([scale * np.eye(2), shift])
    picture = cv2.warpAffine(image, transform, (PICTURE_SIDE, PICTURE_SIDE), borderValue=(60, 60, 60))
    true_box, reported_box = (scale * box + np.tile(shift, 2) for box in (sighting.true_box, sighting.reported_box))
    draw_box(picture, true_box, "", (255, 255, 255))
    draw_box(picture, reported_box, str(sighting.reported), id_colour(sighting.reported))
    return picture
