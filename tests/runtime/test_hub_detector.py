"""``--detector``, with a tiny model in a folder and with a real one from the hub."""

import csv
import json
import sys

import numpy as np
import pytest
import torch
import transformers
from footage import SHARED, flowfuse, needs_shared, read_rows, track, write_rows, write_sequence

from flowfuse.errors import InputError
from flowfuse.runtime.detectors.hub import HubDetector


@pytest.fixture
def model(tmp_path):
    """A YOLOS whose heads ignore the picture: it always sees a car in the middle."""
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.YolosConfig(
        **sizes, image_size=[32, 32], num_detection_tokens=1, id2label={0: "dog", 1: "car"}
    )
    network = transformers.YolosForObjectDetection(config)
    for head, bias in [(network.class_labels_classifier, [0.0, 5, 0]), (network.bbox_predictor, [0.0] * 4)]:
        head.layers[-1].weight.data.zero_()
        head.layers[-1].bias.data = torch.tensor(bias)
    network.save_pretrained(tmp_path / "model")
    transformers.YolosImageProcessor(size={"shortest_edge": 32, "longest_edge": 64}).save_pretrained(tmp_path / "model")
    return tmp_path / "model"


def test_it_replaces_a_sequences_detections_and_names_classes(model, tmp_path):
    sequence = write_sequence(tmp_path / "seq", 3)
    assert track(sequence, tmp_path, "--detector", model, "--classes", "Car", "--format", "csv").status == 0
    np.testing.assert_allclose(
        read_rows(tmp_path / "seq.txt")[:, :6], [(t, 1, 41, 31, 80, 60) for t in (1, 2, 3)], atol=3
    )
    assert {row["label"] for row in csv.DictReader((tmp_path / "seq.csv").read_text().splitlines())} == {"car"}
    assert track(sequence, tmp_path, "--detector", model, "--classes", "dog").status == 0
    assert (tmp_path / "seq.txt").read_text() == ""
    track(sequence, tmp_path, "--detector", model, "--classes", "cat").assert_refused("'cat'", "car, dog")


@pytest.mark.parametrize(("args", "boxes"), [((), 0), (("--conf", 0.1), 1), (("--conf", 0), 1), (("--conf", 0.25), 0)])
def test_conf_sets_the_floor(model, tmp_path, monkeypatch, args, boxes):
    network = transformers.YolosForObjectDetection.from_pretrained(model)
    network.class_labels_classifier.layers[-1].bias.data = torch.tensor([0.1, 0.2, 0.7]).log()  # the car scores 0.2
    network.save_pretrained(model)
    found, detect = [], HubDetector.__call__
    monkeypatch.setattr(HubDetector, "__call__", lambda *given: found.append(detect(*given)) or found[-1])
    assert track(write_sequence(tmp_path / "seq", 1), tmp_path, "--detector", model, *args).status == 0
    assert list(map(len, found)) == [boxes]


def test_pickled_weights_are_refused(model):
    torch.save(transformers.YolosForObjectDetection.from_pretrained(model).state_dict(), model / "pytorch_model.bin")
    (model / "model.safetensors").unlink()
    with pytest.raises(InputError, match="safetensors"):
        HubDetector(str(model))


def test_a_models_own_code_is_not_run(model):
    (model / "own.py").write_text(f"open({str(model / 'ran')!r}, 'w')")
    (model / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(InputError, match="custom code"):
        HubDetector(str(model))
    assert not (model / "ran").exists()


def test_untrained_heads_are_refused(model):
    transformers.YolosModel.from_pretrained(model).save_pretrained(model)
    with pytest.raises(InputError, match="no trained weights"):
        HubDetector(str(model))


def test_without_transformers(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    track(write_sequence(tmp_path / "seq", 1), tmp_path, "--detector", "a/b").assert_refused(
        "pip install", "transformers"
    )


@needs_shared
def test_detr_finds_the_people_in_a_real_frame(tmp_path):
    name, sequence = "facebook/detr-resnet-50", SHARED / "val/PETS09-S2L1"
    try:
        transformers.utils.cached_file(name, "model.safetensors")
    except OSError:
        pytest.skip("the model hub can't be reached")
    assert track(sequence / "img1/000001.jpg", tmp_path, "--detector", name, "--classes", "person").status == 0
    write_rows(tmp_path / "one/gt/gt.txt", [row for row in read_rows(sequence / "gt/gt.txt") if row[0] == 1])
    assert json.loads(flowfuse("eval", tmp_path / "one", tmp_path / "000001.txt", "--json").out)["one"]["FN"] == 0
