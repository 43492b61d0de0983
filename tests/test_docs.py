"""The docs' Python runs, and their links lead somewhere."""

import re
from contextlib import nullcontext

import pytest
from offline_ultralytics import ultralytics_offline
from scenes import ROOT

from flowfuse import Tracks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in (ROOT / "README.md", ROOT / "docs" / "python.md")
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]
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
    "street.mp4": """
from offline_ultralytics import write_video
write_video("street.mp4", frames)
""",
    "supervision_detections": """
import numpy, supervision
supervision_detections = [supervision.Detections(world.truth(n), confidence=numpy.ones(1)) for n in range(3)]
""",
}


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given, names = GIVEN + "".join(setup for word, setup in GIVEN_FOR.items() if word in code), {}
    with ultralytics_offline(tmp_path) if "ultralytics" in code else nullcontext():
        exec(f"{given}\n{code}", names)
    if "replace_tracker" in code:
        assert names["ids"] is not None and names["picture"].shape == (240, 320, 3)
    else:
        assert isinstance(names["tracks"], Tracks) and names["tracks"].image_size == (240, 320)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
