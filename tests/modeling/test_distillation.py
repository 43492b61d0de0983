"""FuseTracker's teacher, and the loss that makes it imitate one."""

import numpy as np
import pytest
import torch
from detectron2.utils.events import EventStorage
from exports import YoloxNetwork, save_image_model
from footage import write_sequence

from flowfuse.data.datasets import load_records, register_mot_sequences
from flowfuse.data.detection_mapper import DetectionMapper
from flowfuse.data.teacher import Teacher
from flowfuse.errors import InputError
from flowfuse.modeling.build import load_network
from flowfuse.modeling.distillation import distillation_loss, unexplained_variance


def test_the_teacher_gives_what_its_heads_read_at_any_size(tmp_path):
    network = YoloxNetwork()
    image = np.random.default_rng(0).integers(256, size=(90, 150, 3), dtype=np.uint8)
    padded = torch.full((1, 3, 96, 160), 114.0)
    padded[0, :, :90, :150] = torch.from_numpy(image).permute(2, 0, 1)
    maps = Teacher(str(save_image_model(network, tmp_path / "yolox.onnx")))(image)
    assert list(maps) == ["p3", "p4", "p5"]
    for found, expected in zip(maps.values(), network.stems(padded), strict=True):
        torch.testing.assert_close(found, expected[0], atol=1e-3, rtol=1e-3)


def test_any_other_teacher_is_refused(tmp_path):
    (tmp_path / "text.onnx").write_text("not a model")
    other = save_image_model(torch.nn.Conv2d(3, 4, 1), tmp_path / "other.onnx")
    for path in (other, tmp_path / "text.onnx", tmp_path / "absent.onnx"):
        with pytest.raises(InputError, match=f"{path.name}: not a YOLOX export"):
            Teacher(str(path))


def test_the_loss_and_its_gradient_are_those_of_a_least_squares_fit():
    torch.manual_seed(0)
    student = torch.randn(5, 200, dtype=torch.float64, requires_grad=True)
    teacher = torch.randn(3, 5, dtype=torch.float64) @ student.detach() + 2 * torch.randn(3, 200) + 7
    design = torch.cat([student, torch.ones(1, 200)]).T
    residuals = design @ torch.linalg.pinv(design) @ teacher.T - teacher.T
    expected, found = (
        residuals.square().mean() / teacher.var(1, correction=0).mean(),
        unexplained_variance(student, teacher),
    )
    assert 0.2 < found.item() == pytest.approx(expected.item(), rel=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(each, student) for each in (found, expected)), atol=1e-5, rtol=0)


def test_the_padding_of_a_batch_is_left_out():
    torch.manual_seed(0)
    features = {level: torch.randn(2, 4, 12, 12) for level in ("p3", "p4", "p5")}
    taught = [
        {level: 3 * maps[index, :2, :rows, :columns] for level, maps in features.items()}
        for index, (rows, columns) in enumerate([(12, 7), (5, 12)])
    ]
    assert distillation_loss(features, taught) < 1e-4
    assert distillation_loss({level: maps.flip(0) for level, maps in features.items()}, taught) > 0.9


def test_fusetracker_learns_to_imitate_its_teacher(tmp_path):
    torch.manual_seed(0)
    np.random.seed(0)
    model, cfg = load_network("flowfuse://fuse_tracker.safetensors")
    cfg.DISTILLATION.TEACHER = str(save_image_model(YoloxNetwork(), tmp_path / "yolox.onnx"))
    cfg.INPUT.PERSON_CROP.ENABLED, cfg.INPUT.PERSON_CROP.SIZES = True, [[96, 128]] * 2
    register_mot_sequences("taught", write_sequence(tmp_path / "clip", length=3))
    records = load_records("taught", ["person"])
    batch, losses = list(map(DetectionMapper(cfg, records), records)), []
    optimizer = torch.optim.Adam(model.train().backbone.parameters(), 3e-4)
    with EventStorage():
        for _ in range(12):
            optimizer.zero_grad()
            losses.append(model(batch)["loss_distillation"])
            losses[-1].backward()
            optimizer.step()
    assert losses[-1] < 0.7 * losses[0]
