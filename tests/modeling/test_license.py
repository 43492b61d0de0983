"""The licence belongs to the weights: it is stated when they load, and follows them into whatever is made of them."""

import logging

import pytest
from detectron2.modeling import build_model

from flowfuse import FFTPredictor, get_config
from flowfuse.engine.checkpoint import Checkpointer
from flowfuse.modeling.build import load_network
from flowfuse.modeling.export import export
from flowfuse.runtime.networks import open_network, state_license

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


def opening(weights, kind="FlowTracker"):
    return lambda: open_network(kind, str(weights), "cpu", 1)


def test_it_is_said_once_and_only_where_weights_are_loaded(said):
    assert said(lambda: [FFTPredictor(), FFTPredictor()]) == [NOTICE]
    assert said(lambda: FFTPredictor(get_config("flow"))) == []
    assert said(lambda: FFTPredictor(detector=lambda frame: [])) == []


@pytest.mark.parametrize("suffix", ["", ".safetensors"])
def test_each_restricted_file_states_it(suffix, said):
    assert said(opening(f"flowfuse://fuse_tracker{suffix}", "FuseTracker")) == [NOTICE]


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


def test_export_can_name_one(said, tmp_path):
    export(SHIPPED, tmp_path / "mine", license="CC-BY-NC-SA-3.0")
    assert said(opening(tmp_path / "mine")) == [NOTICE]
