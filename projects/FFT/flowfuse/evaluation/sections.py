"""One sequence's part of the report: timelines, and pictures of what went wrong, for one run or two."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from pathlib import Path

from ..errors import InputError
from ..io.media.drawing import id_colour
from ..io.sequences import Sequence
from .clear import clear_matches
from .close_ups import close_ups
from .identities import Sighting, Span, Switch, follow_identities
from .rules import Comparison
from .streaks import Streak, longest_false_tracks, longest_misses

LONGEST = 6  # how many false tracks, and how many misses, are shown
RUN_LETTERS = "AB"


class _Findings:
    """What one run did in one sequence."""

    def __init__(self, comparison: Comparison, anchor: str, letter: str) -> None:
        matches = clear_matches(comparison)
        histories = follow_identities(comparison, matches)
        self.letter, self.spans = letter, histories.spans
        self.switches = {f"{anchor}{letter}-{index}": switch for index, switch in enumerate(histories.switches)}
        self.false_tracks = longest_false_tracks(comparison, matches, LONGEST)
        self.misses = longest_misses(comparison, matches, LONGEST)

    def sightings(self) -> Iterator[Sighting]:
        yield from (streak.middle for streak in self.false_tracks + self.misses)
        yield from (each for switch in self.switches.values() for each in (switch.before, switch.after))


def section(anchor: str, sequence: Sequence, comparisons: list[Comparison]) -> Iterator[str]:
    letters = RUN_LETTERS if len(comparisons) > 1 else [""]
    runs = [_Findings(each, anchor, letter) for each, letter in zip(comparisons, letters, strict=True)]
    yield f'<h2 id="{anchor}">{escape(sequence.name)}</h2>'
    yield from _timelines(runs)
    images = _images(sequence, comparisons[0].truth.frames)
    pictures = close_ups((each for run in runs for each in run.sightings()), images)
    if pictures and not images:
        yield "<p>The sequence's frames were not found, so the boxes stand alone.</p>"

    def figure(caption: str, *sightings: Sighting, anchor: str = "") -> str:
        shown = "".join(f'<img alt="frame {each.frame}" src="{pictures[each]}">' for each in sightings)
        return f"<figure{anchor and f' id={anchor}'}>{shown}<figcaption>{caption}</figcaption></figure>"

    yield from _side_by_side(
        "Longest false tracks",
        {run: [figure(_tell_streak("id", "false", each), each.middle) for each in run.false_tracks] for run in runs},
    )
    yield from _side_by_side(
        "Longest misses",
        {run: [figure(_tell_streak("Identity", "missed", each), each.middle) for each in run.misses] for run in runs},
    )
    yield from _side_by_side(
        "Identity switches: " + " against ".join(str(len(run.switches)) for run in runs),
        {
            run: [figure(_tell(each), each.before, each.after, anchor=key) for key, each in run.switches.items()]
            for run in runs
        },
    )


def _images(sequence: Sequence, labelled: range | None) -> list[Path]:
    with suppress(InputError):
        images = sequence.list_images()
        if not labelled or len(images) >= labelled[-1]:  # a part exported with its images has only its own
            return images
    return []


def _side_by_side(heading: str, figures: dict[_Findings, list[str]]) -> Iterator[str]:
    yield f'<h3>{heading}</h3><div class="runs">'
    for run, own in figures.items():
        yield f'<div class="figures">{run.letter and f"<h4>{run.letter}</h4>"}'
        yield from own or ["<p>None.</p>"]
        yield "</div>"
    yield "</div>"


def _timelines(runs: list[_Findings]) -> Iterator[str]:
    """The runs are scored on the same true boxes, so each identity has a lane in each."""
    length = max((spans[-1].last for spans in runs[0].spans.values()), default=1)
    marks = defaultdict(list)
    for run in runs:
        for anchor, switch in run.switches.items():
            left = 100 * (switch.after.frame - 1) / length
            link = f'<a href="#{anchor}" style="left:{left:.3f}%" title="{_tell(switch)}"></a>'
            marks[run, switch.identity].append(link)
    yield f'<div class="timeline"><b></b><i></i><div class="axis"><span>frame 1</span><span>{length}</span></div>'
    for identity in sorted(runs[0].spans):
        yield f"<b>{identity}</b><i>{'<br>'.join(run.letter for run in runs)}</i><div>"
        for run in runs:
            bars = [_bar(span, length) for span in run.spans[identity]]
            yield f'<div class="lane">{"".join(bars + marks[run, identity])}</div>'
        yield "</div>"
    yield "</div>"


def _bar(span: Span, length: int) -> str:
    place = f"left:{100 * (span.first - 1) / length:.3f}%;width:{100 * (span.last - span.first + 1) / length:.3f}%"
    frames = f"frames {span.first} to {span.last}"
    if span.reported is None:
        return f'<span class="missed" style="{place}" title="missed, {frames}"></span>'
    colour = bytes(id_colour(span.reported)[::-1]).hex()
    label = span.reported if span.last - span.first > length / 40 else ""
    return f'<span style="{place};background:#{colour}" title="id {span.reported}, {frames}">{label}</span>'


def _tell(switch: Switch) -> str:
    before, after = (f"id {each.reported} in frame {each.frame}" for each in (switch.before, switch.after))
    return f"Identity {switch.identity}: {before}, {after}"


def _tell_streak(noun: str, fault: str, streak: Streak) -> str:
    return (
        f"{noun} {streak.owner} in frame {streak.middle.frame}: <br><b>{streak.length} {fault}</b> of {streak.total}, "
        f"<br>frames {streak.first} to {streak.last}"
    )
