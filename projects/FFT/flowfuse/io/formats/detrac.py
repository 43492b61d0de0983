"""UA-DETRAC's XML annotations. Frames and corners count from 1."""

from itertools import pairwise, product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...boxes import areas, intersection
from ...errors import InputError
from ...structures import group_rows
from ..rows import BoxRows, GroundTruth, corners, number_names

FPS = 25.0
MAX_REGIONS = 100


def read_ground_truth(path: Path) -> GroundTruth:
    try:
        root = ElementTree.parse(path).getroot()
        regions = corners(np.array([_box(box) for box in root.iterfind("ignored_region/box")]).reshape(-1, 4)) - 1
        targets = [(frame, target) for frame in root.iterfind("frame") for target in frame.iter("target")]
        numbers = [[float(f.attrib["num"]), float(t.attrib["id"]), *_box(t.findall("box")[0])] for f, t in targets]
        types = [target.findall("attribute")[0].attrib["vehicle_type"] for _, target in targets]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (KeyError, IndexError) as error:
        missing = error if isinstance(error, KeyError) else "a target's box or attribute"
        raise InputError(f"{path}: not UA-DETRAC's XML: {missing} is missing") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: not UA-DETRAC's XML: {error}") from None
    if root.tag != "sequence":
        raise InputError(f"{path}: not UA-DETRAC's XML: it starts with <{root.tag}>, not <sequence>")
    if len(regions) > MAX_REGIONS or not np.isfinite(regions).all():
        raise InputError(f"{path}: the ignored regions must be finite, and at most {MAX_REGIONS}")
    table = np.array(numbers).reshape(-1, 6)
    frames, ids, boxes = table[:, 0], table[:, 1], corners(table[:, 2:]) - 1
    rows = BoxRows(
        path, np.arange(len(ids)) + 1, frames, ids, boxes, np.ones(len(ids)), *number_names(types), unit="target"
    )
    rows = rows.checked().check_tracks()
    # The toolkit trims both ends of a trajectory to where it is outside the ignored regions.
    outside, considered = ~in_regions(rows.boxes, regions), np.zeros(len(rows), bool)
    for track in group_rows(rows.ids).values():
        if len(seen := rows.frames[track[outside[track]]]):
            considered[track] = (rows.frames[track] >= seen.min()) & (rows.frames[track] <= seen.max())
    rows = rows[considered]
    return GroundTruth(rows, np.ones(len(rows), bool), np.zeros(len(rows), bool), None, {0: regions}, "UA-DETRAC")


def _box(element: ElementTree.Element) -> list[float]:
    return [float(element.attrib[name]) for name in ("left", "top", "width", "height")]


def in_regions(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Which boxes the regions, taken together, cover by half or more."""
    covered = np.zeros(len(boxes))
    columns, rows = pairwise(np.unique(regions[:, ::2])), pairwise(np.unique(regions[:, 1::2]))
    for (left, right), (top, bottom) in product(columns, rows):  # cells between the edges, so overlaps count once
        cell = np.array([left, top, right, bottom])
        if intersection(regions, cell).any():
            covered += intersection(boxes, cell)
    return covered >= 0.5 * np.maximum(areas(boxes), 1e-9)
