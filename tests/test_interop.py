"""What a detector gives beside its boxes comes back on the right track."""

import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
import supervision as sv
import torch
from detectron2.structures import Boxes, Instances, RotatedBoxes
from scenes import Walker, World, config

from flowfuse import Detections, FFTPredictor, InputError, Tracks, boxes
from flowfuse.tracking.offline import link_offline

BOXES = np.array([[10.0, 20, 40, 90], [100, 20, 130, 90], [200, 120, 231, 200]])
TAKEN = [2, -1, 0]


def masks_of(rectangles):
    masks = np.zeros((len(rectangles), 240, 320), bool)
    for mask, (x1, y1, x2, y2) in zip(masks, rectangles.astype(int), strict=True):
        mask[y1:y2, x1:x2] = np.tri(y2 - y1, x2 - x1)
    return masks


def tracked(source):
    """Three tracks: on the last detection, on none, and on the first."""
    rows = np.array(TAKEN)
    tracks = Tracks(np.array([4, 5, 6]), BOXES[::-1] + 1, np.ones(3), np.array([7, 3, 3]), rows, (240, 320), 0.0)
    return tracks.matched_to(Detections.convert(source), rows)


def test_supervisions_fields_follow_their_detections():
    data = {
        "class_name": np.array(["car", "car", "bus"]),
        "depth": np.array([1.5, 2.5, 3.5]),
        "lane": np.array([1, 2, 3]),
        "plate": np.array(["A", "BB", "CCC"]),
        "notes": [{"n": 0}, {"n": 1}, {"n": 2}],
    }
    source = sv.Detections(BOXES, masks_of(BOXES), class_id=np.array([3, 3, 7]), data=data, metadata={"camera": 2})
    out = pickle.loads(pickle.dumps(tracked(source))).to_supervision()
    np.testing.assert_array_equal(out.mask, [source.mask[2], np.zeros((240, 320)), source.mask[0]])
    np.testing.assert_array_equal(out["depth"], [3.5, np.nan, 1.5])
    assert (out["lane"].tolist(), out["plate"].tolist()) == ([3, -1, 1], ["CCC", "", "A"])
    assert (out["notes"], out.metadata) == ([{"n": 2}, None, {"n": 0}], {"camera": 2})
    assert out["class_name"].tolist() == ["bus", "car", "car"]


def test_supervisions_compact_masks_serve_too():
    compact = sv.CompactMask.from_dense(masks_of(BOXES), BOXES, (240, 320))
    np.testing.assert_array_equal(tracked(sv.Detections(BOXES, compact)).to_supervision().mask[0], masks_of(BOXES)[2])


def test_detectron2s_fields_follow_their_detections():
    source = Instances(
        (240, 320),
        pred_boxes=Boxes(torch.tensor(BOXES)),
        pred_masks=torch.tensor(masks_of(BOXES)),
        pred_keypoints=torch.rand(3, 17, 3),
        heads=Boxes(torch.tensor(BOXES / 2)),
        features=torch.rand(3, 8, requires_grad=True),
        words=["a", "b", "c"],
        ID=[9, 9, 9],
    )
    tracks = tracked(source)
    out = tracks.to_instances()
    for name in ("pred_masks", "pred_keypoints", "features"):
        assert torch.equal(out.get(name)[[0, 2]], source.get(name)[[2, 0]])
    assert not out.pred_masks[1].any() and not out.pred_keypoints[1].any()
    assert torch.equal(out.heads[[0, 2]].tensor, source.heads[[2, 0]].tensor)
    assert (out.words, list(out.ID)) == (["c", None, "a"], [4, 5, 6])
    np.testing.assert_array_equal(tracks.to_supervision()["keypoints"], out.pred_keypoints)


def test_rotated_boxes_are_tracked_by_their_bounds_and_turn_the_right_way():
    rotated = torch.tensor([[50.0, 60, 40, 10, 30], [90, 60, 40, 10, 0], [200, 100, 40, 10, 90]])
    source = Instances((240, 320), pred_boxes=RotatedBoxes(rotated))
    np.testing.assert_allclose(Detections.convert(source).boxes[2], [195, 80, 205, 120])
    tracks = tracked(source)
    expected = [rotated[2], [116, 56, 30, 70, 0], rotated[0]]
    np.testing.assert_allclose(tracks.to_instances().rotated_boxes.tensor, np.array(expected), atol=1e-4)
    corners = tracks.to_supervision()["xyxyxyxy"][2]
    assert corners[corners[:, 0].argmax(), 1] < 60  # anticlockwise lifts the right end


def test_selecting_tracks_keeps_every_column_in_step():
    source = sv.Detections(BOXES, data={"lane": np.array([1, 2, 3])})
    tracks = replace(tracked(source), velocities=np.arange(6.0).reshape(3, 2))
    for rows in ([2, 0], slice(None, None, -2), np.array([2, 0])):
        out = tracks[rows].to_supervision()
        assert (out.tracker_id.tolist(), out["lane"].tolist()) == ([6, 4], [1, 3])
        assert out["velocities"].tolist() == tracks[rows].to_instances().velocities.tolist() == [[4, 5], [0, 1]]
    assert tracks[-1].ids.tolist() == tracks[tracks.ids > 5].ids.tolist() == [6]
    assert len(tracks[:0].to_supervision()) == len(tracks[:0].to_instances()) == 0


def test_masks_stay_on_their_tracks_through_the_offline_mode():
    world, cfg = World([Walker(20, speed=4), Walker(250, 140, -4)]), config("flow", OFFLINE__ENABLED=True)
    predictor, history = FFTPredictor(cfg, fps=10), []
    for frame in range(12):
        found = world.truth(frame)[:: (-1) ** frame]
        history.append(predictor(world.picture(frame), sv.Detections(found, masks_of(found), np.full(2, 0.95))))
    unsure = [replace(tracks, scores=np.array([0.1, 1])) for tracks in history]  # so the second moves up a row
    for tracks in link_offline(unsure, cfg.FFT.OFFLINE):
        assert (boxes.iou(sv.mask_to_xyxy(tracks.to_supervision().mask), tracks.boxes) > 0.7).tolist() == [True]


def test_tracks_are_small_and_share_nothing_with_the_caller():
    frame = np.zeros((240, 320, 3), np.uint8)
    data = {"crop": [frame[:2, :2]] * 3, "lane": np.array([1, 2, 3])}
    source = sv.Detections(BOXES, masks_of(BOXES), data=data, metadata={"source_image": frame, "matrix": np.eye(3)})
    tracks, alive = tracked(source), weakref.ref(frame)
    source["lane"][:] = tracks.to_supervision()["lane"][:] = 0
    del frame, data, source
    assert alive() is None and len(pickle.dumps(tracks)) < 4000
    assert (tracks.to_supervision()["lane"].tolist(), list(tracks.to_supervision().metadata)) == (
        [3, -1, 1],
        ["matrix"],
    )


def test_embeddings_are_copied_and_follow_their_rows():
    given = np.array([[1, 2], [np.nan, 4], [5, 6]])
    for source in (
        Detections(BOXES, np.ones(3), embeddings=torch.tensor(given)),
        sv.Detections(BOXES, data={"embeddings": given}),
    ):
        assert Detections.convert(source)[np.array([2, 1])].embeddings.tolist() == [[5, 6], [0, 0]]
    assert np.isnan(given[1, 0])
    assert Detections.convert(Detections([], [], embeddings=[])).embeddings is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"embeddings": np.ones((2, 8))}, r"embeddings of shape \(3, D\)"),
        ({"embeddings": np.ones(3)}, r"embeddings of shape \(3, D\)"),
        ({"embeddings": np.ones((3, 0))}, r"embeddings of shape \(3, D\)"),
        ({"embeddings": [[1], [1, 2], [1]]}, "embeddings: expected an array of numbers"),
        ({"scores": np.ones(2)}, "3 boxes, but scores"),
        ({"classes": np.ones(4)}, "3 boxes, but classes"),
        ({"boxes": np.ones((4, 3))}, "x1 y1 x2 y2"),
        ({"class_names": "car"}, "class_names"),
    ],
)
def test_fields_that_do_not_fit_are_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        Detections.convert(replace(Detections(BOXES, np.ones(3)), **fields))


def test_data_of_another_length_is_refused():
    source = sv.Detections(BOXES)
    source.data["lane"] = np.ones(2)
    with pytest.raises(InputError, match="2 rows of lane"):
        Detections.convert(source)
