"""The data sets' layouts: MOTChallenge (which DanceTrack shares), KITTI tracking, UA-DETRAC and CVAT's exports."""

import configparser
import glob
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ..errors import InputError
from .formats import cvat_video, detrac, kitti, mot
from .formats.table import read_lines
from .media.images import list_images
from .rows import GroundTruth


@dataclass(frozen=True)
class Sequence:
    """Where one sequence's parts belong; any may be absent. What the layout doesn't say is None."""

    name: str
    benchmark: str
    folder: Path
    image_folder: Path
    ground_truth: Path
    detections: Path | None
    fps: float | None
    length: int | None = None
    size: tuple[int, int] | None = None  # width, height

    def list_images(self) -> list[Path]:
        """The frames in order. A missing one is an error, since it would shift every later frame's boxes."""
        found = list_images(self.image_folder)
        numbered = {path: int(match[1]) for path in found if (match := re.fullmatch(r"(?:img)?(\d+)", path.stem))}
        images = list(numbered) if 2 * len(numbered) > len(found) else found
        if not images:
            raise InputError(f"{self.image_folder}: no images")
        if self.length is not None and len(images) != self.length:
            raise InputError(f"{self.image_folder}: {len(images)} images, but the sequence has {self.length} frames")
        numbers = list(numbered.values())
        steps = {after - before for before, after in pairwise(numbers)}
        if self.length is None and 1 in steps and len(steps) > 1:
            last = next(before for before, after in pairwise(numbers) if after != before + 1)
            raise InputError(f"{self.image_folder}: the frame after number {last} is missing or there twice")
        return images

    def read_ground_truth(self) -> GroundTruth:
        if self.benchmark == "MOTChallenge":
            truth = mot.read_ground_truth(self.ground_truth, self.name)
        elif self.benchmark == "CVAT":
            truth = cvat_video.read_ground_truth(self.ground_truth)
        else:
            truth = (kitti if self.benchmark == "KITTI" else detrac).read_ground_truth(self.ground_truth)
        if self.length is not None:
            truth.rows.reject(truth.rows.frames > self.length, f"the sequence has only {self.length} frames")
        return replace(truth, length=self.length)


def find_sequences(path: Path) -> list[Sequence]:
    """The sequence that ``path`` is, or those that it holds, in order of name."""
    if path.name in ("", ".."):
        path = Path(os.path.abspath(path))  # for its name, which following links could change
    for find in (_find_mot, _find_kitti, _find_detrac):
        if sequences := sorted(find(path), key=lambda sequence: sequence.name):
            return sequences
    return []


def find_labelled(path: Path) -> list[Sequence]:
    """As ``find_sequences``, or else CVAT's video exports. Those often lie among videos, which are not sequences."""
    sequences = find_sequences(path)
    if any(each.ground_truth.is_file() and not cvat_video.is_cvat_video(each.ground_truth) for each in sequences):
        return sequences
    return sorted(_find_cvat(path), key=lambda sequence: sequence.name) or sequences


def _find_cvat(path: Path) -> Iterator[Sequence]:
    for name, file in cvat_video.find_files(path).items():
        folder = file.parent if file.name == cvat_video.EXPORT_NAME else file.parent / name
        images = folder / ("img1" if (folder / "img1").is_dir() else "images")
        yield Sequence(name, "CVAT", folder, images, file, None, None)


def _find_mot(path: Path) -> Iterator[Sequence]:
    def is_sequence(folder: Path) -> bool:
        return any(os.path.exists(folder / part) for part in ("seqinfo.ini", "img1", "gt/gt.txt"))

    if path.name == "gt.txt" and path.parent.name == "gt":
        path = Path(os.path.abspath(path)).parent.parent
    for folder in [path] if is_sequence(path) else filter(is_sequence, path.glob("[!.]*")):
        images, fps, length, size = _read_seqinfo(folder / "seqinfo.ini")
        truth, detections = folder / "gt" / "gt.txt", folder / "det" / "det.txt"
        yield Sequence(folder.name, "MOTChallenge", folder, folder / images, truth, detections, fps, length, size)


def _read_seqinfo(path: Path) -> tuple[str, float | None, int | None, tuple[int, int] | None]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    lines = [line.strip() for _, line in read_lines(path)] if path.exists() else []
    try:
        parser.read_file(lines, path.name)
        info = {key: value.strip('"') for section in parser.values() for key, value in section.items() if value}
        fps = float(info["framerate"].replace(",", ".")) if "framerate" in info else None
        length = int(info["seqlength"]) if "seqlength" in info else None
        size = int(info.get("imwidth", 0)), int(info.get("imheight", 0))
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:200]}") from None
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"{path}: frameRate must be above 0")
    return info.get("imdir", "img1"), fps, length, size if min(size) > 0 else None


def _find_kitti(path: Path) -> Iterator[Sequence]:
    parts, absolute = ("image_02", "label_02"), Path(os.path.abspath(path))
    if absolute.parent.name in parts:
        root, names = absolute.parent.parent, {path.stem} if path.exists() else set()
    else:
        root = absolute.parent if path.name in parts else path
        folders = [path] if path.name in parts else [root / part for part in parts]
        names = {each.stem for folder in folders for each in folder.glob("[0-9]*") if each.suffix in ("", ".txt")}
    for name in names:
        images, file = root / "image_02" / name, f"{name}.txt"
        yield Sequence(name, "KITTI", images, images, root / "label_02" / file, root / "det_02" / file, kitti.FPS)


def _find_detrac(path: Path) -> Iterator[Sequence]:
    """The images and the annotations come in separate archives, so each is looked for beside the other's folder."""
    home = Path(os.path.abspath(path))
    if path.suffix.lower() == ".xml" and path.is_file():
        found, home = [path], home.parent
    elif path.name.startswith("MVI_"):
        found, home = list(path.glob("img00001.*")), home.parent
    else:
        found = _glob_below([path], "MVI_*/img00001.*") or _glob_below([path], "MVI_*.xml")
        found = found or [each for each in path.glob("*.xml") if _starts_sequence(each)]
    for each in found:
        is_xml = each.suffix.lower() == ".xml"
        name = each.stem.removesuffix("_v3") if is_xml else each.parent.name
        patterns = ["/img00001.*"] if is_xml else [".xml", "_v3.xml"]
        others = (other for end in patterns for other in _glob_below([home, home.parent], glob.escape(name) + end))
        other = next(others, home / name / "img00001.jpg" if is_xml else home / f"{name}.xml")
        truth, images = (each, other.parent) if is_xml else (other, each.parent)
        yield Sequence(name, "UA-DETRAC", images, images, truth, None, detrac.FPS)


def _glob_below(roots: list[Path], pattern: str) -> list[Path]:
    """The matches in the first of ``roots``, or of their subfolders, that has any."""
    matches = (sorted(root.glob(depth + pattern)) for root in roots for depth in ("", "*/"))
    return next(filter(None, matches), [])


def _starts_sequence(xml: Path) -> bool:
    with xml.open("rb") as file:
        return b"<sequence" in file.read(1000)
