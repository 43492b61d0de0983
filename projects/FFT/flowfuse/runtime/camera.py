"""What the flow says about the whole frame: how the camera moved, and whether the scene changed."""

from functools import lru_cache

import cv2
import numpy as np

from .flow import DISFlow, FlowFrame

STILL = np.eye(2, 3)
_STEP = 8  # one flow vector per DIS patch
_STILL_PIXELS = 0.05  # of the shrunk frame: the flow's own noise, which a fit would only turn into drift
_CUT_PIXELS = 24_000
_CUT_STRIDE = 4  # a flow as coarse as tracking's would take a fast pan for a cut


def camera_motion(flow: np.ndarray, scale: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The background's 2x3 similarity transform, in full-frame pixels. ``targets`` are boxes to look past."""
    x, y, points = _lattice(*flow.shape[:2], *scale[:2])
    vectors = flow[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP].reshape(-1, 2) / scale[:2]
    in_rows, in_columns = (y > targets[:, 1]) & (y < targets[:, 3]), (x > targets[:, 0]) & (x < targets[:, 2])
    (clear,) = (~(in_rows @ in_columns.T)).ravel().nonzero()
    if len(clear) > len(points) / 4:
        points, vectors = points.take(clear, axis=0), vectors.take(clear, axis=0)
    return fit(points, points + vectors, scale)


def fit(points: np.ndarray, moved: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The similarity transform that most of the points agree on, to half a pixel of a frame shrunk by ``scale``."""
    is_still = (abs(moved - points) < _STILL_PIXELS / scale[0]).all(axis=1)
    if len(points) < 4 or 2 * np.count_nonzero(is_still) > len(points):
        return STILL
    transform, agree = cv2.estimateAffinePartial2D(
        points, moved, ransacReprojThreshold=0.5 / scale[0], maxIters=100, refineIters=2
    )
    # A few points agree by chance, even in pure noise, and any two always do.
    is_supported = transform is not None and np.count_nonzero(agree) > max(0.15 * len(points), 3)
    return transform if is_supported and 0.5 < np.hypot(*transform[0, :2]) < 2 else STILL


@lru_cache(maxsize=8)
def _lattice(height: int, width: int, x_scale: float, y_scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The full-frame x and y at which the flow is read, as columns, and all the points that they make."""
    x, y = ((np.arange(_STEP // 2, side, _STEP) + 0.5) / scale for side, scale in ((width, x_scale), (height, y_scale)))
    return x[:, None], y[:, None], np.dstack(np.meshgrid(x, y)).reshape(-1, 2)


def is_featureless(frame: FlowFrame) -> bool:
    """A black, white or flat frame, which says nothing about motion."""
    darkest, brightest, _, _ = cv2.minMaxLoc(frame.grey)
    return brightest - darkest < 12


def is_flash(first: FlowFrame, second: FlowFrame) -> bool:
    """Whether the brightness has jumped by more than a pan would change it."""
    darker, brighter = sorted((first.brightness, second.brightness))
    return brighter > 1.3 * darker


def is_cut(first: FlowFrame, second: FlowFrame) -> bool:
    """Whether the colours of most of the frame have changed, and in a way that neither motion nor lighting explains."""
    if cv2.norm(first.grey, second.grey, cv2.NORM_L1) < 4 * first.grey.size:  # most frames stop here
        return False
    before, after = (_thumbnail(frame.colour, (16, 12)) for frame in (first, second))
    if _correlation(before, after) > 0.6 or np.median(abs(before - after)) < 8:
        return False
    first, second = (FlowFrame.of(frame.colour, _CUT_PIXELS) for frame in (first, second))
    before, after = (cv2.Laplacian(frame.grey, cv2.CV_32F) for frame in (first, second))
    edges = np.maximum(abs(before), abs(after))
    if ((abs(before - after) < edges / 4) & (edges > 15)).sum() > 0.15 * (edges > 15).sum():
        return False  # a still camera's background shows past someone who fills the frame
    (flow,) = DISFlow(_CUT_STRIDE)([(first, second)])
    y, x = np.mgrid[: flow.shape[0], : flow.shape[1]].astype(np.float32)
    warped = cv2.remap(second.colour, x + flow[..., 0], y + flow[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    # Middling detail: most scenes share a bright top and a dark bottom, and the flow can force fine detail to fit.
    before, after = (_thumbnail(image, (40, 30)) for image in (first.colour, warped))
    return _correlation(before - cv2.blur(before, (7, 7)), after - cv2.blur(after, (7, 7))) < 0.52


def _thumbnail(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Averaging is many times faster by a whole factor.
    larger = cv2.resize(image, (8 * size[0], 8 * size[1]))
    return cv2.resize(larger, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    a, b = ((image - cv2.mean(image)[:3]).ravel() for image in (first, second))
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))
