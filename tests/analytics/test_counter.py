"""The counter against worked examples, and against a naive loop on random walks."""

import pickle
from collections import Counter
from itertools import pairwise

import cv2
import numpy as np
import pytest

from flowfuse import InputError, Tracks
from flowfuse.analytics import Event, Ground, IntervalCount, Line, TrackCounter, TrackSummary, Zone, overview

DOOR = Line("door", [100, 200, 300, 200])
ROOM = Zone("room", [100, 100, 300, 100, 300, 300, 100, 300])


def frame(time, feet, scene=0, classes=None):
    """Boxes of 40x100, whose margin is 15.8 pixels, from each id's feet."""
    boxes = np.array([(x - 20, y - 100, x + 20, y) for x, y in feet.values()], float).reshape(-1, 4)
    ids, zeros = np.array(list(feet), int), np.zeros(len(feet), int)
    return Tracks(ids, boxes, zeros + 1.0, np.array(classes or zeros), zeros - 1, (480, 640), time, scene)


def run(frames, *shapes, **settings):
    counter = TrackCounter(shapes, **settings)
    records = [record for each in frames for record in counter.update(each)] + counter.finish()
    return counter, {kind: [r for r in records if type(r) is kind] for kind in (Event, IntervalCount, TrackSummary)}


def walk(points, fps=1):
    return [frame(index / fps, {1: point} if point else {}) for index, point in enumerate(points)]


def vertical(*ys):
    return [y and (200, y) for y in ys]


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (vertical(150, 250), ["in"]),
        (vertical(250, 150), ["out"]),
        (vertical(150, 250, 150), ["in", "out"]),
        (vertical(150, *[190, 210] * 20, 250), ["in"]),
        (vertical(150, *[190, 210] * 20, 150), []),
        (vertical(150, 190, 205), ["in"]),  # the track ends just past it
        (vertical(150, 200, 200, 250), ["in"]),
        (vertical(250, 200), []),
        (vertical(150, 200), []),
        (vertical(200, 250), []),
        (vertical(150, *[None] * 40, 250), ["in"]),
        (vertical(150, *[None] * 70, 250), []),  # forgotten by then
        ([(301, 150), (301, 250)], []),
        ([(200, 150), (400, 150), (400, 250), (200, 250)], []),
        ([(200, 150), (400, 150), (400, 250), (200, 250), (200, 150)], ["out"]),
    ],
)
def test_crossings(points, expected):
    assert [event.event for event in run(walk(points), DOOR)[1][Event]] == expected


def test_in_is_to_the_right_on_screen():
    downwards = Line("gate", [200, 0, 200, 400])  # its right hand is the screen's left
    assert run(walk([(300, 100), (100, 100)]), downwards)[0].totals()["lines"] == {"gate": {"in": 1, "out": 0}}


def test_a_hidden_crossing_is_dated_and_placed_between_its_sightings():
    (event,) = run(walk([(120, 150), *[None] * 11, (280, 350)]), DOOR)[1][Event]
    assert (event.time, event.x, event.y) == pytest.approx((3, 160, 200))


def test_frames_further_apart_than_the_memory_still_count():
    assert len(run(walk(vertical(150, 250), fps=1 / 300), DOOR)[1][Event]) == 1


def test_a_cut_ends_tracks():
    _, records = run([frame(0, {1: (200, 150)}), frame(1, {1: (200, 250)}, scene=1)], DOOR, ROOM)
    assert [event.event for event in records[Event]] == ["enter", "lost", "enter", "lost"]
    assert len(records[TrackSummary]) == 2


def test_visits():
    # At 50 pixels a second, the first takes 4 s to cross the room. The second is in it from 2 s to the end.
    frames = [frame(t, {1: (25 + 50 * t, 200), **({2: (150, 150)} if t >= 2 else {})}) for t in range(9)]
    counter, records = run(frames, ROOM, interval=5)
    assert counter.totals()["zones"]["room"] == {"entries": 2, "max_occupancy": 2, "mean_dwell": 5, "total_dwell": 10}
    assert records[IntervalCount] == [(0, 5, "room", "0", 2, 0, 2, None), (5, 8, "room", "0", 0, 2, 2, 5)]


@pytest.mark.parametrize(
    ("ys", "entries"),
    [([50, *[95, 105] * 30, 50], 0), ([50, *[105] * 15, *[95, 105] * 30, 50], 1), ([50, 150, 50, 150], 2)],
)
def test_dithering_on_a_zones_edge(ys, entries):
    assert run(walk(vertical(*ys), fps=10), ROOM)[0].totals()["zones"]["room"]["entries"] == entries


def test_a_zone_narrower_than_the_margin_is_entered():
    strip = Zone("strip", [0, 200, 600, 200, 600, 210, 0, 210])
    assert run(walk(vertical(*range(150, 260, 2)), fps=20), strip)[0].totals()["zones"]["strip"]["mean_dwell"] == 0.25


def test_a_visit_keeps_its_class():
    frames = [frame(t, {1: (200, y)}, classes=[t]) for t, y in enumerate([50, 200, 400])]
    assert [event.label for event in run(frames, ROOM)[1][Event]] == ["1", "1"]


def stroll(*legs):
    """At 10 frames a second, for 12 s. Each leg is an id, its first and last second, and its x at those."""
    times = np.arange(121) / 10
    feet = [{n: (np.interp(t, span, xs), 200) for n, span, xs in legs if span[0] <= t <= span[1]} for t in times]
    return [(e.event, e.id, e.dwell and round(e.dwell, 6)) for e in run(map(frame, times, feet), ROOM)[1][Event]]


CROSSES = 1, (0, 5), (80, 180)  # it enters at 1 s


@pytest.mark.parametrize("start", [4.5, 5.1, 7])
def test_a_visit_outlasts_a_broken_track(start):
    assert stroll(CROSSES, (2, (start, 12), (80 + 20 * start, 320))) == [("enter", 1, None), ("exit", 2, 10)]


@pytest.mark.parametrize(
    "other",
    [
        (2, (9, 12), (260, 320)),  # too late
        (2, (5.1, 12), (280, 349)),  # too far
        (2, (6, 12), (180, 60)),  # out of a door that the first went in at
    ],
)
def test_a_visit_does_not_pass_to_a_stranger(other):
    assert sorted(event[:2] for event in stroll(CROSSES, other)) == [
        ("enter", 1),
        ("enter", 2),
        ("exit", 2),
        ("lost", 1),
    ]


def test_one_whose_visit_was_taken_enters_anew():
    events = stroll((1, (0, 2), (150, 150)), (2, (3, 12), (170, 170)), (1, (6, 12), (150, 150)))
    assert sorted(events, key=str) == [("enter", 1, None), ("enter", 1, None), ("lost", 1, 6), ("lost", 2, 12)]


@pytest.mark.parametrize(
    ("leg", "entries"),
    [
        ((1, (3, 3.5), (200, 210)), 0),
        ((1, (3, 3.5), (120, 280)), 1),  # fast
        ((1, (3, 3.5), (280, 330)), 1),  # it leaves
        ((1, (0, 0.5), (200, 210)), 1),  # the video cuts it short
        ((1, (11.5, 12), (200, 210)), 1),
    ],
)
def test_a_flicker_is_no_visit(leg, entries):
    assert len(stroll(leg)) == 2 * entries


def turn(a, b, c):
    return np.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]))


@pytest.mark.parametrize("seed", range(5))
def test_without_a_margin_it_agrees_with_a_naive_loop(seed):
    rng = np.random.default_rng(seed)
    feet = 200 + rng.normal(0, rng.uniform(8, 25), (200, 8, 2)).cumsum(axis=0)
    seen = rng.random((200, 8)) < 0.7
    frames = [frame(t / 5, {n: feet[t, n] for n in np.flatnonzero(seen[t])}) for t in range(200)]
    a, b = rng.uniform(50, 350, (2, 2))
    corners = np.float32([(100, 100), (300, 100), (200, 200), (300, 300), (100, 300)])
    counter, records = run(frames, Line("l", [a, b]), Zone("z", corners), margin=0, interval=7)
    inside = seen & [[cv2.pointPolygonTest(corners, tuple(p), False) > 0 for p in row] for row in feet]
    crossed, entries = Counter(), 0
    for n in range(8):
        for p, q in pairwise(feet[seen[:, n], n]):
            if turn(a, b, p) != turn(a, b, q) and turn(p, q, a) != turn(p, q, b):
                crossed["in" if turn(a, b, q) > 0 else "out"] += 1
        entries += sum(now and not before for before, now in pairwise([False, *inside[seen[:, n], n]]))
    totals = counter.totals()
    assert Counter(totals["lines"]["l"]) == crossed
    assert (totals["zones"]["z"]["entries"], totals["zones"]["z"]["max_occupancy"]) == (entries, inside.sum(1).max())
    by_interval = Counter((e.time // 7 * 7, e.name) for e in records[Event] if e.event in ("in", "enter"))
    assert Counter({(row.start, row.name): row.inward for row in records[IntervalCount]}) == by_interval


def test_an_object_parked_on_a_line_holds_no_interval_up():
    counter = TrackCounter([DOOR], interval=10)
    rows = [record for each in walk(vertical(150, *[205] * 100)) for record in counter.update(each)]
    assert [row.start for row in rows] == list(range(0, 90, 10))
    assert sum(row.inward for row in counter.finish() if isinstance(row, IntervalCount)) == 1


def test_jitter_adds_little_to_a_path():
    noise = np.random.default_rng(0).normal(0, 1.5, (501, 4))
    frames = [frame(t / 25, {1: (t + n[0], 200 + n[1]), 2: (50 + n[2], 50 + n[3])}) for t, n in enumerate(noise)]
    walker, stander = run(frames)[1][TrackSummary]
    assert (walker.length_px, walker.speed_px_s, walker.last_time) == pytest.approx((500, 25, 20), rel=0.02)
    assert stander.length_px < 10


def seen_at(x, y):
    """Where a level camera 3 m up sees a place on the ground."""
    return 320 + 500 * x / y, 100 + 500 * 3 / y


def test_four_ground_points_give_metres():
    places = [(-2, 5), (2, 5), (3, 12), (-3, 12)]
    ground = Ground([seen_at(*place) for place in places], places)
    (row,) = run(walk([seen_at(-3 + 0.6 * t, 6 + 0.8 * t) for t in range(11)], fps=2), ground=ground)[1][TrackSummary]
    assert (row.length_m, row.speed_km_h) == pytest.approx((10, 7.2))
    assert ground.place((320, 90)) is None
    with pytest.raises(InputError, match="swapped"):
        Ground([seen_at(*place) for place in places], [places[n] for n in (1, 0, 2, 3)])
    with pytest.raises(InputError, match="in a line"):
        Ground([(0, 0), (50, 50), (100, 100), (0, 90)], places)


def test_memory_stays_flat(monkeypatch):
    for name, limit in {"MAX_PATHS": 10, "MAX_CELLS": 200}.items():
        monkeypatch.setattr(overview, name, limit)
    seen, sizes = overview.Overview(), []
    counter = TrackCounter([DOOR, ROOM], overview=seen)
    for t in range(6000):  # one after another walks through, and one paces for ever
        counter.update(frame(t, {0: (400 + 30 * (t % 2), 50), 1 + t // 10: (200 + t // 10 % 50, 45 * (t % 10))}))
        if t in (1999, 5999):
            held = counter._tracks, counter.tallies, dict(counter._intervals._open), seen.paths, seen.heat, seen.bins
            sizes.append(len(pickle.dumps(held)))
    assert sizes[1] < 1.2 * sizes[0]
    counter.finish()
    assert counter.totals()["lines"]["door"]["in"] == sum(n for key, n in seen.bins.items() if key[2] == "in") == 600
    assert sum(seen.heat.values()) == pytest.approx(2 * 5999)


def test_time_cannot_run_backwards():
    with pytest.raises(InputError, match="its own counter"):
        run([frame(1, {}), frame(0, {})], DOOR)
