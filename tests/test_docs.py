"""The docs' Python runs, and their links lead somewhere."""

import re
from contextlib import nullcontext

import pytest
from offline_ultralytics import ultralytics_offline
from scenes import ROOT

from flowfuse import Tracks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GIVEN = """
from scenes import Walker, World
from flowfuse import FFTPredictor
world = World([Walker(20, speed=5)])
frames, predictor, weights = [world.picture(n) for n in range(3)], FFTPredictor(), "yolo26n.yaml"
frame, detections = frames[0], world.detections(0)
"""
GIVEN_FOR = {
    "DefaultPredictor": """
import torch
from flowfuse.modeling.build import load_network
network, cfg = load_network("flowfuse://fuse_tracker.safetensors")
torch.save({"model": network.state_dict()}, "detector.pth")
cfg.MODEL.WEIGHTS, cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = "detector.pth", 0.0
""",
    "my_reid": """
my_reid = lambda frame, boxes: [frame[y1:y2, x1:x2].mean(axis=(0, 1)) for x1, y1, x2, y2 in boxes.astype(int)]
""",
    "MOT17": """
import footage, pathlib
pathlib.Path("MOT17/train").mkdir(parents=True)
footage.write_sequence(pathlib.Path("MOT17/train/MOT17-02-FRCNN"))
footage.track("MOT17/train", "output")
history = [predictor(frame, detections)]
""",
    "street.mp4": """
from offline_ultralytics import write_video
write_video("street.mp4", frames)
""",
    "supervision_detections": """
import numpy, supervision
supervision_detections = [supervision.Detections(world.truth(n), confidence=numpy.ones(1)) for n in range(3)]
""",
}


def examples(*stems):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        if page.stem in stems
        for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.fixture
def names(code, tmp_path, monkeypatch):
    """What the example has defined, once it has run."""
    monkeypatch.chdir(tmp_path)
    given, names = GIVEN + "".join(setup for word, setup in GIVEN_FOR.items() if word in code), {}
    with ultralytics_offline(tmp_path) if "ultralytics" in code else nullcontext():
        exec(f"{given}\n{code}", names)
    return names


@pytest.mark.parametrize("code", examples("evaluation", "formats", "ops"))
def test_a_reference_pages_example_runs(code, names):
    assert {"figures", "footage", "error"} & set(names)


@pytest.mark.parametrize("code", examples("README", "python", "counting"))
def test_an_example_runs(code, names):
    if "replace_tracker" in code:
        assert names["ids"] is not None and names["picture"].shape == (240, 320, 3)
    else:
        assert isinstance(names["tracks"], Tracks) and names["tracks"].image_size == (240, 320)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
