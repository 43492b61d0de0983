import copy

import numpy as np
from detectron2.structures import Instances

from flowfuse.structures import Tracks


def instances(ids, scores):
    count = len(ids)
    boxes, zeros = np.tile([0.0, 0, 9, 9], (count, 1)), np.zeros(count, int)
    return Tracks(np.array(ids), boxes, np.array(scores), zeros, zeros, (20, 20), 0.0).to_instances()


def test_ids_key_a_dict_as_in_detectron2s_video_visualizer():
    colours = {3: "red", 7: "blue"}
    assert [colours[each] for each in instances([3, 7], [0.9, 0.2]).ID] == ["red", "blue"]


def test_ids_follow_their_boxes_through_filtering_and_joining():
    pair, single = instances([3, 7], [0.9, 0.2]), instances([8], [0.9])
    joined = Instances.cat([pair[pair.scores > 0.5], single[single.scores > 0.5], instances([], [])])
    assert set(copy.deepcopy(joined.to("cpu")).ID) == {3, 8}
    assert joined.track_ids.tolist() == [3, 8]
