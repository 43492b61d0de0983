"""No label covers another."""

import numpy as np
import pytest

from flowfuse import Tracks
from flowfuse.io.media.drawing import Mark, Painter, mark_colour
from flowfuse.io.media.labels import Labels


@pytest.mark.parametrize("seed", range(3))
def test_a_label_changes_no_pixel_of_an_earlier_one(seed):
    rng, canvas = np.random.default_rng(seed), np.zeros((200, 300, 3), np.uint8)
    labels, placed = Labels(canvas), []
    for number in range(120):
        before, (x, y) = canvas.copy(), rng.integers(-30, 320, 2).tolist()
        place = labels.place_caption if number % 10 == 0 else labels.place
        placed.append(place(f"{number} gypsy", (x, y, x + 20, y + 50), (255, number + 1, 255)))
        changed = (canvas != before).any(axis=2)
        assert changed.any() == placed[-1]
        assert not before[changed].any()
    assert 20 < sum(placed) < 120


def test_a_crowd_leaves_the_counts_readable():
    image, marks = np.zeros((240, 320, 3), np.uint8), [Mark(np.array([[60.0, 80], [260, 80]]), "door: 3 in, 2 out")]
    ids = np.arange(1, 9)
    crowd = Tracks(ids, np.array([(50.0 + 9 * n, 70, 90 + 9 * n, 170) for n in ids]), ids, ids, ids, (240, 320), 0)
    nobody = Tracks(*(np.empty((0, 4))[:, 0], np.empty((0, 4)), ids[:0], ids[:0], ids[:0]), (240, 320), 0)
    alone, crowded = (Painter().draw(image, tracks, ["person"] * len(tracks), marks) for tracks in (nobody, crowd))
    caption = np.s_[66:78, 62:180]
    assert (alone[caption] == mark_colour(0)).all(axis=2).mean() > 0.4
    assert (alone[caption] == crowded[caption]).all()
    assert (alone[95, 160] == mark_colour(0)).all()  # the arrow points down, which is in
