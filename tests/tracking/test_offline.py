from dataclasses import replace

import numpy as np
from scenes import Walker, World, config

from flowfuse.tracking.offline import link_offline

CFG = config("flow", OFFLINE__ENABLED=True, BACKTRACK__FRAMES=2)


def test_a_gap_is_linked_and_filled():
    world = World([Walker(10, speed=4, hidden=range(20, 35))])
    history = world.track(CFG, 55)
    assert world.ids(history, 0) == [1, 2]
    linked = link_offline(history, CFG.FFT.OFFLINE)
    assert [tracks.ids.tolist() for tracks in linked] == [[1]] * 55
    np.testing.assert_allclose(linked[27].boxes[0], world.walkers[0].box(27), atol=1)
    assert (linked[27].detection_index.tolist(), linked[40].detection_index.tolist()) == ([-1], [0])


def test_nothing_is_linked_across_a_cut():
    history = World([Walker(10, speed=4, hidden=range(20, 25))]).track(CFG, 45)
    linked = link_offline([replace(t, scene=int(frame > 22)) for frame, t in enumerate(history)], CFG.FFT.OFFLINE)
    assert [linked[frame].ids.tolist() for frame in (19, 22, 25)] == [[1], [], [2]]


def test_a_different_looking_walker_on_the_same_path_is_not_linked():
    world = World([Walker(10, speed=4, hidden=range(20, 99)), Walker(10, speed=4, hidden=range(35))])
    linked = link_offline(world.track(CFG, 55), CFG.FFT.OFFLINE)
    assert (world.ids(linked, 0), world.ids(linked, 1)) == ([1], [2])


def test_a_brief_false_track_is_dropped():
    world = World([Walker(10), Walker(200, hidden=[frame for frame in range(30) if frame not in (10, 11)])])
    history = world.track(CFG, 30)
    assert len(history[11]) == 2
    assert {len(tracks) for tracks in link_offline(history, CFG.FFT.OFFLINE)} == {1}


def test_one_frame_and_no_tracks():
    assert link_offline(World([Walker(10)]).track(CFG, 1), CFG.FFT.OFFLINE)[0].ids.tolist() == [1]
    assert [len(t) for t in link_offline(World([Walker(10, hidden=range(3))]).track(CFG, 3), CFG.FFT.OFFLINE)] == [
        0
    ] * 3


def test_weak_ends_are_trimmed_and_a_poor_box_is_interpolated():
    world = World([Walker(10, speed=4)])
    history = [replace(tracks, scores=np.ones(1)) for tracks in world.track(CFG, 30)]
    for frame in (0, 15, 28, 29):
        history[frame] = replace(history[frame], scores=np.array([0.3]), boxes=history[frame].boxes + 60)
    linked = link_offline(history, CFG.FFT.OFFLINE)
    assert [len(tracks) for tracks in linked] == [0] + [1] * 27 + [0, 0]
    np.testing.assert_allclose(linked[15].boxes[0], world.walkers[0].box(15), atol=1)
