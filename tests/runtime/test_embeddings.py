"""Appearance of one's own: supplied embeddings, and a re-identification model on the crops that need it."""

import exports
import numpy as np
import pytest
import torch
from scenes import Walker, World, assert_same, config

from flowfuse import Detections, FFTPredictor, InputError
from flowfuse.runtime.describer import Describer
from flowfuse.runtime.detectors.function import FunctionDetector
from flowfuse.runtime.detectors.tiling import TiledDetector
from flowfuse.runtime.reid import ReidModel

pytestmark = pytest.mark.filterwarnings("ignore:.*ONNX export", "ignore:The feature will be removed")
FPS = 10
LOOKS = np.random.default_rng(0).normal(size=(4, 32))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its embedding is the mean of each channel in the crop's upper and lower half."""
    halves = torch.nn.Sequential(torch.nn.AvgPool2d(16), torch.nn.Flatten())
    return exports.save(
        halves, {"images": torch.zeros(1, 3, 32, 16)}, ["output"], tmp_path_factory.mktemp("reid") / "reid.onnx"
    )


def test_crops_are_fed_as_torchvision_would(model):
    from torchvision.transforms.functional import normalize, to_tensor

    frame = np.zeros((100, 100, 3), np.uint8)
    frame[20:52, 84:], frame[36:52, 84:] = (10, 40, 230), (200, 90, 0)
    crop = normalize(to_tensor(frame[20:52, 84:, ::-1].copy()), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    expected = crop.reshape(6, -1).mean(dim=1)
    np.testing.assert_allclose(ReidModel(model)(frame, np.array([[84.0, 20, 130, 51]]))[0], expected, atol=1e-4)


def meeting(swap, has_frames, unknown=range(0)):
    """Two objects of one colour leave for two seconds, and return midway between their places."""
    predictor, generator, frame = FFTPredictor("flow", FPS), np.random.default_rng(1), World([]).picture(0)
    frame[:] = generator.integers(90, 120, (*frame.shape[:2], 1))  # the same colours everywhere
    for number in range(64):
        tops = [] if 40 <= number < 60 else [60, 100] if number < 40 else [79, 81]
        lefts = [140, 140] if number < 40 else [122, 158]
        boxes = np.array([[x, y, x + 30, y + 36] for x, y in zip(lefts, tops, strict=False)], float).reshape(-1, 4)
        looks = LOOKS[[1, 0] if swap and number >= 60 else [0, 1]][: len(tops)]
        looks = (looks + generator.normal(0, 0.2, looks.shape)) * (number not in unknown)
        found = Detections(boxes, np.full(len(tops), 0.9), embeddings=50 * looks)
        tracks = predictor(frame if has_frames else None, found)
        if number == 39:
            before = tracks.ids[tracks.detection_index.argsort()].tolist()
    return before, [tracks.ids[tracks.detection_index == row].item() for row in (0, 1)]


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize(("has_frames", "unknown"), [(False, range(0)), (True, range(0)), (False, range(0, 40, 2))])
def test_supplied_embeddings_say_who_is_who(swap, has_frames, unknown):
    before, after = meeting(swap, has_frames, unknown)
    assert len(before) == 2 and after == before[:: -1 if swap else 1]


def crops_in_each_frame(model, walkers, length=30, fps=25):
    world, predictor, totals = World(walkers), FFTPredictor(config("flow", MATCH__REID=model), fps), [0]
    for number in range(length):
        predictor(world.picture(number), world.detections(number))
        totals.append(predictor.describer.crops)
    return {number: count for number, count in enumerate(np.diff(totals).tolist()) if count}


def test_the_model_sees_only_new_returning_contested_and_stale_crops(model):
    assert crops_in_each_frame(model, [Walker(20, speed=3), Walker(250, hidden=range(4))], 28) == {0: 1, 4: 1, 25: 1}
    assert crops_in_each_frame(model, [Walker(20, hidden=range(5, 9))], 20) == {0: 1, 9: 1}
    assert crops_in_each_frame(model, [Walker(100), Walker(103)], 12) == {0: 2, 5: 2, 10: 2}


def test_an_embedding_stays_with_its_box_whatever_the_order():
    describer, boxes = Describer(False, None), np.array([[0.0, 0, 30, 80], [100, 0, 130, 80], [200, 0, 230, 80]])
    describer.accept(found := Detections(boxes, np.ones(3), embeddings=LOOKS[:3]))
    first = describer.for_frame(None, found, 0.0)(boxes[[2, 0]], np.array([2, 0]))
    np.testing.assert_allclose(first * np.linalg.norm(LOOKS[[2, 0]], axis=1, keepdims=True), LOOKS[[2, 0]], atol=1e-5)
    later = describer.for_frame(None, Detections(boxes + 2, np.ones(3)), 0.1)(boxes + 2, np.arange(3))
    np.testing.assert_allclose(later[[2, 0]], first, atol=1e-6)
    np.testing.assert_allclose(first @ later[1], np.sqrt((1 + first[0] @ first[1]) / 2), atol=1e-6)


@pytest.mark.parametrize("deviation", [0.3, 1.0])
def test_noisy_embeddings_count_for_less_and_carried_ones_vary_as_much(deviation):
    generator, describer, rows = np.random.default_rng(0), Describer(False, None), np.arange(20)
    looks, boxes = generator.normal(size=(20, 64)), np.array([0.0, 0, 30, 80]) + 50 * rows[:, None]

    def described(number, embeddings):
        describer.accept(found := Detections(boxes, np.ones(20), embeddings=embeddings))
        return describer.for_frame(None, found, number / FPS)(boxes, rows)

    fresh = [described(number, looks + generator.normal(0, deviation, looks.shape)) for number in range(30)]
    assert describer.noise.reliability == pytest.approx(1 / (1 + deviation**2), abs=0.05)
    carried = [described(number, None) for number in range(30, 60)]
    assert np.var(carried, axis=0).sum() == pytest.approx(np.var(fresh, axis=0).sum(), rel=0.4)


@pytest.mark.parametrize("is_supplied", [False, True])
def test_a_loaded_predictor_goes_on_with_the_same_embeddings(is_supplied, model, tmp_path):
    world = World([Walker(20, speed=9), Walker(200, y=90, speed=-9)])

    def run(predictor, numbers):
        looks = [LOOKS[:2] * (number < 8) if is_supplied else None for number in range(16)]
        found = [Detections(world.truth(n), np.full(2, 0.9), embeddings=looks[n]) for n in range(16)]
        return [predictor(world.picture(n), found[n]) for n in numbers]

    predictor = FFTPredictor(config("flow") if is_supplied else config("flow", MATCH__REID=model), FPS)
    run(predictor, range(8))
    predictor.save(tmp_path / "state")
    assert_same(run(FFTPredictor.load(tmp_path / "state"), range(8, 16)), run(predictor, range(8, 16)))


@pytest.mark.parametrize(("first", "cause"), [(None, "had none"), (LOOKS[:1, :8], "8 long")])
def test_embeddings_that_change_length_are_refused_and_change_nothing(first, cause):
    def found(embeddings):
        return Detections(np.array([[10.0, 10, 40, 90]]), np.ones(1), embeddings=embeddings)

    predictor, twin = FFTPredictor("flow"), FFTPredictor("flow")
    for each in (predictor, twin):
        each(None, found(first))
    with pytest.raises(InputError, match=f"length 32.*{cause}"):
        predictor(None, found(LOOKS[:1]))
    assert_same([predictor(None, found(None))], [twin(None, found(None))])
    predictor.reset()
    predictor(None, found(LOOKS[:1]))


def test_a_model_that_cannot_serve_is_refused(model, tmp_path):
    maps = exports.save(torch.nn.ReLU(), {"images": torch.zeros(1, 3, 8, 4)}, ["maps"], tmp_path / "maps.onnx")
    for name, path, cause in [
        ("flow", tmp_path / "absent.onnx", "no such file"),
        ("flow", maps, r"not a re-identification model.*maps \[1, 3, 8, 4\]"),
        ("literal", model, "compares no appearance"),
    ]:
        with pytest.raises(InputError, match=cause):
            FFTPredictor(config(name, MATCH__REID=path))
    with pytest.raises(InputError, match="one or the other"):
        found = Detections(np.array([[10.0, 10, 40, 90]]), np.ones(1), embeddings=LOOKS[:1])
        FFTPredictor(config("flow", MATCH__REID=model))(None, found)


def test_tiles_keep_a_functions_embeddings():
    def middle(image):
        return Detections(np.array([[40.0, 40, 60, 60]]), np.ones(1), embeddings=image[50:51, 50].astype(float))

    image = np.tile(np.arange(180, dtype=np.uint8)[None, :, None], (100, 1, 3))
    found = TiledDetector(FunctionDetector(middle), 100)(image)
    assert found.embeddings[:, 0].tolist() == (found.boxes[:, 0] + 10).tolist() == [50, 130]
