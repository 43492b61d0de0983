"""Short real trainings, through the script."""

import json

import numpy as np
import pytest
import torch
from exports import YoloxNetwork, save_image_model
from footage import BLUE, RED, boxes_at, pictures, write_images, write_sequence
from scenes import Walker, World, config
from training import curves, reported, train_net

from flowfuse import FFTPredictor
from flowfuse.data.replay import collate
from flowfuse.data.rollouts import Rollout
from flowfuse.data.simulation.chance import Chance
from flowfuse.modeling.associator import Associator, examples
from flowfuse.modeling.build import load_network
from flowfuse.modeling.export import export
from flowfuse.modeling.weights import read_checkpoint
from flowfuse.runtime.build import build_associator


@pytest.fixture(scope="module")
def sequences(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sequences")
    write_sequence(folder / "a", length=16)
    write_sequence(folder / "b", length=9)
    return str(folder)


@pytest.fixture(scope="module")
def stage1(sequences, tmp_path_factory):
    out = tmp_path_factory.mktemp("stage1")
    settings = {"DATASETS__TRAIN": [sequences], "SOLVER__LR_SCHEDULER_NAME": "WarmupMultiStepLR", "SOLVER__STEPS": []}
    train_net("fuse_stage1.yaml", out, SOLVER__MAX_ITER=60, **settings)
    train_net("fuse_stage1.yaml", out, "--resume", SOLVER__MAX_ITER=100, **settings)
    return out


def assert_resumed_and_learned(out, loss, iterations, factor):
    assert_resumed(out, iterations)
    assert curves(out)[-1][loss] < factor * curves(out)[0][loss]


def assert_resumed(out, iterations):
    assert [row["iteration"] for row in curves(out)] == list(range(19, iterations, 20))
    optimizer = read_checkpoint(out / "model_final.pth")["trainer"]["_trainer"]["optimizer"]
    state = optimizer["state"][0]
    assert state["step"] == iterations if "step" in state else state["momentum_buffer"].any()  # Muon counts no steps
    assert list(out.glob("events.out.tfevents.*"))


def test_fusetracker_learns_and_resumes(stage1):
    assert_resumed_and_learned(stage1, "loss_rpn_cls", 100, factor=0.5)
    assert curves(stage1)[-1]["total_loss"] < curves(stage1)[0]["total_loss"]


def test_a_teacher_adds_a_loss_and_leaves_no_trace_in_the_checkpoint(stage1, sequences, tmp_path):
    teacher, start = save_image_model(YoloxNetwork(), tmp_path / "yolox.onnx"), stage1 / "model_final.pth"
    settings = {"DATASETS__TRAIN": [sequences], "DATALOADER__NUM_WORKERS": 1, "INPUT__PERSON_CROP__CROWDED": 0}
    settings |= {"MODEL__WEIGHTS": start, "DISTILLATION__TEACHER": teacher, "SOLVER__MAX_ITER": 6}
    train_net("fuse_tracker.yaml", tmp_path, **settings)
    assert 0 < curves(tmp_path)[0]["loss_distillation"] < 4
    before, after = (read_checkpoint(path) for path in (start, tmp_path / "model_final.pth"))
    assert (after["config"], list(after["model"])) == (before["config"], list(before["model"]))


def test_stage_two_leaves_the_rpn_bit_identical_and_drops_its_losses(stage1, sequences, tmp_path):
    start = stage1 / "model_final.pth"
    train_net("fuse_stage2.yaml", tmp_path, MODEL__WEIGHTS=start, DATASETS__TRAIN=[sequences], SOLVER__MAX_ITER=6)
    before, after = (read_checkpoint(path)["model"] for path in (start, tmp_path / "model_final.pth"))
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"backbone", "roi_heads"}
    assert {name for name in curves(tmp_path)[0] if name.startswith("loss")} == {"loss_cls", "loss_box_reg"}


def test_flowtracker_learns_resumes_and_is_evaluated(sequences, tmp_path):
    settings = {
        "DATASETS__TRAIN": [sequences],
        "INPUT__PAIRS__INTERVALS": [1, 5],
        "MODEL__FLOW_TRACKER__UNCERTAINTY": False,
    }
    train_net("flow.yaml", tmp_path, SOLVER__MAX_ITER=40, **settings)
    finished = train_net(
        "flow.yaml", tmp_path, "--resume", SOLVER__MAX_ITER=100, DATASETS__TEST=[sequences], **settings
    )
    assert_resumed_and_learned(tmp_path, "total_loss", 100, factor=0.8)
    tables = reported(finished)
    assert float(tables["iou_at_interval_5"]["unmoved"]) == pytest.approx((10 / 30 + 14 / 34) / 2, abs=1e-3)
    assert float(tables["iou_at_interval_5"]["head"]) > 0.8
    assert float(tables["tracking"]["IDF1"]) == 100


@pytest.fixture(scope="module")
def new_scenes():
    """A batch to judge by. The training loss would show mostly how hard the latest scenes were."""
    settings = config().FFT
    scenes = [Rollout(settings, build_associator(settings), Chance(seed)).play() for seed in range(4)]
    return {part: collate(part, [each for scene in scenes for each in scene.get(part, [])]) for part in examples()}


@pytest.fixture
def untrained():
    torch.manual_seed(0)
    return Associator(width=32, pair_width=32)


def test_each_of_the_associators_outputs_can_be_fitted(untrained, new_scenes):
    optimizer, before = torch.optim.Adam(untrained.parameters(), 0.004), untrained(new_scenes)
    for _ in range(40):
        after = untrained(new_scenes)
        optimizer.zero_grad()
        sum(after.values()).backward()
        optimizer.step()
    assert [name for name in before if after[name] > 0.98 * before[name]] == []
    assert after["loss_shown"] < 0.4 * before["loss_shown"]


def test_the_associator_learns_resumes_exports_and_is_evaluated(untrained, new_scenes, sequences, tmp_path):
    eager = {"THRESH_SCORE": 0.01, "START_SCORE": 0.01}  # so brief a training leaves it unsure of every track
    settings = {"INPUT__ROLLOUTS__MEMORY": 16, "INPUT__ROLLOUTS__STEPS_PER_SCENE": 20, "SOLVER__IMS_PER_BATCH": 12}
    settings |= {f"FFT.{key}": value for key, value in eager.items()}
    train_net("associator.yaml", tmp_path, SOLVER__MAX_ITER=60, **settings)
    finished = train_net(
        "associator.yaml", tmp_path, "--resume", SOLVER__MAX_ITER=120, DATASETS__TEST=[sequences], **settings
    )
    assert_resumed(tmp_path, 120)
    trained, _ = load_network(tmp_path / "model_final.pth")
    assert trained(new_scenes)["loss_match"] < 0.6 * untrained(new_scenes)["loss_match"]
    assert float(reported(finished)["tracking"]["IDF1"]) > 70
    export(tmp_path / "model_final.pth", tmp_path / "mine")
    world = World([Walker(20, speed=5), Walker(260, y=120, speed=-4)])
    on_onnx, on_torch = (
        FFTPredictor(config("flow", MATCH__WEIGHTS=tmp_path / n, **eager)) for n in ("mine", "mine.safetensors")
    )
    for frame in range(8):
        ours, theirs = (each(world.picture(frame), world.detections(frame)) for each in (on_onnx, on_torch))
    assert len(ours) == 2
    np.testing.assert_allclose(ours.boxes, theirs.boxes, atol=0.01)


def test_two_processes_train_and_give_one_processs_results(stage1, sequences, tmp_path):
    data = {"DATASETS__TRAIN": [sequences], "DATASETS__TEST": [sequences], "MODEL__WEIGHTS": stage1 / "model_final.pth"}
    together = train_net("fuse_stage2.yaml", tmp_path, processes=2, SOLVER__MAX_ITER=4, **data)
    alone = train_net("fuse_stage2.yaml", tmp_path, "--eval-only", "--resume", **data)
    assert set(reported(alone)) == {"bbox", "tracking", "tracking_a", "tracking_b"}
    assert float(reported(alone)["bbox"]["AP50"]) > 10
    assert reported(together) == reported(alone)


def test_two_processes_take_the_same_steps_as_one(sequences, tmp_path):
    settings = {
        "DATASETS__TRAIN": [sequences],
        "INPUT__PAIRS__JITTER": 0,
        "INPUT__PAIRS__FLIP": False,
        "SOLVER__OPTIMIZER": "SGD",
        "SOLVER__EPOCHS": 1,
        "SOLVER__BASE_LR": 0.5,
        "INPUT__PAIRS__INTERVALS": [5],
    }
    for processes in (1, 2):
        train_net("flow.yaml", tmp_path / str(processes), processes=processes, **settings)
    alone, together = (read_checkpoint(tmp_path / name / "model_final.pth") for name in "12")
    assert alone["iteration"] + 1 == 4  # 11 + 4 pairs, 4 at a time
    assert alone["model"]["head.fc.weight"].abs().max() > 1e-5
    torch.testing.assert_close(together["model"], alone["model"], atol=1e-7, rtol=1e-4)


def test_finetuning_on_coco_json_learns_new_classes_that_deploy(tmp_path):
    write_images(tmp_path / "images", pictures(), name="{}.png", first=0)
    labels = {
        "images": [{"id": n, "file_name": f"{n}.png", "width": 160, "height": 120} for n in range(12)],
        "categories": [{"id": 4, "name": str(BLUE)}, {"id": 9, "name": str(RED)}],
        "annotations": [
            {"id": 2 * n + k + 1, "image_id": n, "category_id": (4, 9)[k], "bbox": box}
            for n in range(12)
            for k, box in enumerate(boxes_at(n))
        ],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    data = {
        "DATASETS__TRAIN": [f"{tmp_path}/labels.json@{tmp_path}/images"],
        "DATASETS__CLASSES": [str(RED), str(BLUE)],
    }
    train_net("finetune.yaml", tmp_path, SOLVER__MAX_ITER=300, SOLVER__BASE_LR=0.003, **data)
    assert curves(tmp_path)[-1]["fast_rcnn/fg_cls_accuracy"] > 0.8
    export(tmp_path / "model_final.pth", tmp_path / "mine")
    predictor = FFTPredictor(config(FUSE__WEIGHTS=tmp_path / "mine", FUSE__SHORT_SIDE=120))
    tracks = predictor(pictures()[3])
    assert [predictor.class_names[n] for n in tracks.classes[np.argsort(tracks.boxes[:, 1])]] == [str(BLUE), str(RED)]


@pytest.mark.parametrize(
    ("flags", "settings", "cause"),
    [(["--eval-only"], {}, "needs trained weights"), ([], {"SOLVER__RATE": 1}, "unknown config key SOLVER.RATE")],
)
def test_bad_input_gets_a_short_error(flags, settings, cause, tmp_path):
    assert cause in train_net("flow.yaml", tmp_path, *flags, check=False, **settings).stderr
