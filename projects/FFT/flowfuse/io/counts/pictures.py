"""The report's pictures: the paths and the heat map over a frame, as SVG in the frame's own pixels."""

import base64
from collections.abc import Iterator, Sequence
from html import escape

import cv2
import numpy as np

from ...analytics import Line
from ...analytics.overview import Overview
from ...analytics.shapes import Shape
from ..media.drawing import id_colour, inward_arrow, mark_colour
from ..media.labels import Colour

_PICTURE_SIDE, _HEAT_SIDE = 1280, 320  # pixels, at most


def css(colour: Colour) -> str:
    return f"#{bytes(colour[::-1]).hex()}"


def pictures(
    overview: Overview, shapes: Sequence[Shape], image: np.ndarray | None, size: tuple[int, int]
) -> tuple[str, str]:
    """The paths and the heat map. Without an ``image``, they lie on a plain ground of that height and width."""
    height, width = size if image is None else image.shape[:2]
    if not (height and width):  # then the ground is as large as what lies on it
        drawn: list = [[(1, 1)], *(points for _, points in overview.paths), *(shape.points for shape in shapes)]
        width, height = np.ceil(np.concatenate(drawn).max(axis=0)).astype(int).tolist()
    whole = f'width="{width}" height="{height}" preserveAspectRatio="none"'
    ground = f'<rect width="{width}" height="{height}" fill="#2b3140"/>'
    if image is not None:
        small = cv2.resize(image, _fitted(width, height, _PICTURE_SIDE), interpolation=cv2.INTER_AREA)
        ground += f'<image {whole} opacity=".7" href="{_embedded(small, "jpeg")}"/>'
    paths = "".join(
        f'<polyline points="{_points(points)}" stroke="{css(id_colour(number))}"><title>id {number}</title></polyline>'
        for number, points in overview.paths
    )
    heat = f'<image {whole} href="{_embedded(_heat_map(overview, width, height), "png")}"/>'
    marks, tag = "".join(_marks(shapes, max(width, height))), f'<svg class="view" viewBox="0 0 {width} {height}">'
    return f"{tag}{ground}{paths}{marks}</svg>", f"{tag}{ground}{heat}{marks}</svg>"


def _fitted(width: int, height: int, side: int) -> tuple[int, int]:
    scale = min(1, side / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _embedded(image: np.ndarray, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(cv2.imencode(f'.{kind}', image)[1].tobytes()).decode()}"


def _points(points: Sequence | np.ndarray) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)


def _marks(shapes: Sequence[Shape], side: int) -> Iterator[str]:
    for index, shape in enumerate(shapes):
        outline = f"M{_points(shape.points)}Z"
        if isinstance(shape, Line):
            tail, tip = inward_arrow(shape.points, side / 35)
            back, wing = tip - 0.4 * (tip - tail), 0.3 * (tip - tail)[::-1] * (1, -1)
            outline += f"M{_points([tail, tip])}M{_points([back + wing, tip, back - wing])}"
        yield f'<path d="{outline}" stroke="#000" stroke-width="5"/>'
        yield f'<path d="{outline}" stroke="{css(mark_colour(index))}" stroke-width="3">'
        yield f"<title>{escape(shape.name)}</title></path>"


def _heat_map(overview: Overview, width: int, height: int) -> np.ndarray:
    """BGRA. The square root keeps the walkways in sight beside a place where someone stood for long."""
    columns, rows = _fitted(width, height, _HEAT_SIDE)
    x, y = ((np.array(list(overview.heat)).reshape(-1, 2) + 0.5) * overview.cell).T
    spent = np.histogram2d(y, x, (rows, columns), ((0, height), (0, width)), weights=list(overview.heat.values()))[0]
    blurred = cv2.GaussianBlur(spent, (0, 0), max(rows, columns) / 90)
    level = np.sqrt(blurred.clip(0) / (blurred.max() or 1))
    colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return np.dstack([colours, (230 * (3 * level).clip(0, 1)).astype(np.uint8)])
