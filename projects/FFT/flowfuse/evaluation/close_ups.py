"""The report's pictures, as addresses that hold the JPEG itself."""

import base64
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import cv2
import numpy as np

from ..boxes import centres, sizes
from ..io.media.drawing import draw_box, id_colour
from ..io.media.images import read_image
from .identities import Sighting

PICTURE_SIDE = 176  # pixels
_GREY = 60


def close_ups(sightings: Iterable[Sighting], images: list[Path]) -> dict[Sighting, str]:
    """Each frame is decoded once. Where ``images`` lacks it, the boxes stand on grey."""
    pictures, frame_of = {}, attrgetter("frame")
    for frame, in_frame in groupby(sorted(sightings, key=frame_of), frame_of):
        image = read_image(images[frame - 1]) if frame <= len(images) else np.full((1, 1, 3), _GREY, np.uint8)
        for sighting in in_frame:
            jpeg = cv2.imencode(".jpg", _close_up(image, sighting), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
            pictures[sighting] = f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
    return pictures


def _close_up(image: np.ndarray, sighting: Sighting) -> np.ndarray:
    scale = PICTURE_SIDE / max(1.6 * sizes(sighting.subject).max(), 1)
    shift = PICTURE_SIDE / 2 - scale * centres(sighting.subject)
    transform = np.column_stack([scale * np.eye(2), shift])
    picture = cv2.warpAffine(image, transform, (PICTURE_SIDE, PICTURE_SIDE), borderValue=(_GREY,) * 3)
    if sighting.true_box is not None:
        draw_box(picture, scale * sighting.true_box + np.tile(shift, 2), "", (255, 255, 255))
    if sighting.reported_box is not None and sighting.reported is not None:
        box = scale * sighting.reported_box + np.tile(shift, 2)
        draw_box(picture, box, str(sighting.reported), id_colour(sighting.reported))
    return picture
