"""The licence belongs to the weights: it is stated when they load, and follows them into whatever is made of them."""

import logging

import pytest
from detectron2.modeling import build_model

from flowfuse import FFTPredictor
from flowfuse.config import PRESETS_DIR
from flowfuse.engine.checkpoint import Checkpointer
from flowfuse.modeling.build import load_network
from flowfuse.modeling.export import export
from flowfuse.runtime.networks import open_network, read_info, state_license

NOTICE = "The trained weights are under CC-BY-NC-SA-3.0: for non-commercial use only"
FREE = "The trained weights are under Apache-2.0"
SHIPPED = "flowfuse://flow_tracker.safetensors"


@pytest.fixture
def said(caplog, monkeypatch):
    """What a new process would log while it does something."""
    monkeypatch.setattr(logging.getLogger("flowfuse"), "propagate", True)

    def during(action):
        state_license.cache_clear()
        caplog.clear()
        with caplog.at_level(logging.INFO, "flowfuse"):
            action()
        return [record.getMessage() for record in caplog.records if "weights are under" in record.getMessage()]

    return during


def opening(weights):
    return lambda: open_network("FlowTracker", str(weights), "cpu", 1)


def test_the_shipped_weights_have_the_packages_own_which_needs_no_mention(said):
    terms = [read_info(path.parent)["license"] for path in PRESETS_DIR.glob("*/network.json")]
    assert terms == ["Apache-2.0"] * 3
    assert said(FFTPredictor) == []


@pytest.mark.parametrize(("start", "expected"), [(SHIPPED, [FREE]), ("", [])])
def test_training_and_export_pass_it_on(start, expected, said, tmp_path):
    _, cfg = load_network(SHIPPED)
    cfg.OUTPUT_DIR = str(tmp_path)
    checkpointer = Checkpointer(build_model(cfg), cfg)
    checkpointer.load(start)
    checkpointer.save("tuned")
    export(tmp_path / "tuned.pth", tmp_path / "mine")
    (tmp_path / "mine.safetensors").rename(tmp_path / "moved.safetensors")
    for name in ("tuned.pth", "mine", "moved.safetensors"):
        assert said(opening(tmp_path / name)) == expected


def test_export_can_name_one_and_a_restriction_is_said_once(said, tmp_path):
    export(SHIPPED, tmp_path / "mine", license="CC-BY-NC-SA-3.0")
    for name in ("mine", "mine.safetensors"):
        assert said(lambda name=name: [opening(tmp_path / name)() for _ in range(2)]) == [NOTICE]
