"""Still images, and folders of them."""

import io
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import numpy as np

from ...errors import InputError
from .levels import Levels, find_levels, sample, to_8_bits

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
MAX_PIXELS = 8192 * 8192  # twice an 8K frame
MAX_SIDE = 32_000  # OpenCV's remap takes no longer side
_LEVELS_IMAGES = 16


def check_frame_size(width: int, height: int, origin: object) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{origin}: a frame of {width}x{height} is past the limit of {MAX_PIXELS:,} pixels")
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{origin}: a frame of {width}x{height} is past the limit of {MAX_SIDE:,} pixels a side")


def read_image(path: str | Path) -> np.ndarray:
    """An image as BGR uint8, turned as its EXIF orientation says. A folder's deeper images share their levels."""
    image, folder = _decode(path), Path(path).absolute().parent
    if image.dtype == np.uint8:
        return image
    return to_8_bits(
        image, _folder_levels(folder, folder.stat().st_mtime_ns, image.dtype) or find_levels(sample(image))
    )


@lru_cache
def _folder_levels(folder: Path, _modified: int, dtype: np.dtype) -> Levels | None:
    """Levels from images spread over the folder. Each image's own would flicker."""
    paths, samples = list_images(folder), []
    for path in paths[:: max(len(paths) // _LEVELS_IMAGES, 1)]:
        with suppress(InputError):  # a damaged image is reported when its turn comes
            if (image := _decode(path)).dtype == dtype:
                samples.append(sample(image))
    return find_levels(np.concatenate(samples)) if samples else None


def _decode(path: str | Path) -> np.ndarray:
    import cv2  # these are slow to import, and evaluation reads no image
    from PIL import Image

    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    try:  # only the header, so that a huge image is refused before it takes any memory
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = Image.open(io.BytesIO(data)).size
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the image is past the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError):
        raise InputError(f"{path}: not a readable image") from None
    check_frame_size(*size, path)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise InputError(f"{path}: the image is damaged or cut short")
    return image if image.ndim == 3 else cv2.merge([image] * 3)


def list_images(folder: Path) -> list[Path]:
    """A folder's images in natural order: 2.jpg before 10.jpg."""
    images = [p for p in folder.glob("*") if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith(".")]
    return sorted(images, key=lambda p: (re.sub(r"\d+", lambda m: m[0].zfill(24), p.name.lower()), p.name))


def frame_numbers(names: Sequence[str], images: Sequence[Path], origin: Path) -> np.ndarray:
    """The frame numbers of images that ``origin`` names by path, file name or stem."""
    numbers = {key: number for number, image in enumerate(images, 1) for key in (image.stem, image.name)}
    try:
        return np.array([numbers[PureWindowsPath(name).name] for name in names], float)  # splits at either slash
    except KeyError as error:
        raise InputError(f"{origin}: the source has no image named {error}") from None
