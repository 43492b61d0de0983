"""The names of an exported model's classes, where its file doesn't hold them."""

import logging
from pathlib import Path

from ...errors import InputError

logger = logging.getLogger(__name__)

_COCO = (
    "person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, stop sign, "
    "parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, backpack, umbrella, "
    "handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, "
    "surfboard, tennis racket, bottle, wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, "
    "broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, dining table, toilet, tv, "
    "laptop, mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, "
    "scissors, teddy bear, hair drier, toothbrush"
)
COCO = dict(enumerate(_COCO.split(", ")))
_UNUSED_IDS = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}  # COCO's own ids run to 90, with these gaps
_COCO_BY_ID = dict(zip(sorted(set(range(91)) - _UNUSED_IDS), COCO.values(), strict=True))


def default_names(count: int | None, model: Path) -> dict[int, str]:
    """COCO's if the model has as many classes, or doesn't show how many; otherwise the numbers."""
    if count is None:
        logger.warning("%s doesn't name its classes; assuming COCO's (FFT.DETECTOR.NAMES sets them)", model)
    if count is None or count == len(COCO):
        return COCO
    return _COCO_BY_ID if count == 91 else {number: str(number) for number in range(count)}


def read_names(path: Path, count: int | None) -> dict[int, str]:
    """One name to a line, from class 0."""
    try:
        names = [line.strip() for line in path.read_text(encoding="utf-8-sig").rstrip().splitlines()]
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"FFT.DETECTOR.NAMES {path}: not a readable text file: {error}") from None
    if not names or count not in (None, len(names)):
        raise InputError(f"{path}: it has {len(names)} names, but the model has {count or 'one or more'} classes")
    return {number: name or str(number) for number, name in enumerate(names)}
