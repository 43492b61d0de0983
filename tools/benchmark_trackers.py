"""The benchmark's rows for the predictor, beside other trackers. Decoding is left out."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from benchmark_growth import crowd
from peer_trackers import Peer, import_ultralytics
from timing import Row, Runs, seconds, take_turns

from flowfuse import Detections, FFTPredictor, get_config
from flowfuse.io.sources import Footage, Frame, Source, find_sources
from flowfuse.runtime.detectors.choice import build_detector
from flowfuse.runtime.reid import ReidModel
from flowfuse.runtime.threads import thread_count

CONFIGS = Path(__file__).resolve().parents[1] / "projects" / "FFT" / "configs"
BOTSORT, BYTETRACK, CAR = "ultralytics botsort", "trackers ByteTrack", 2
PROBABILITIES = np.ones(1)  # tells a peer that it may take the scores as they are


def yolo(folder: Path) -> Callable[[np.ndarray], object]:
    """YOLO26n at 640x384 on ONNX Runtime. Untrained weights take the same time."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import_ultralytics()
    import onnxruntime
    import torch
    from ultralytics import YOLO

    with redirect_stdout(sys.stderr):
        model = YOLO("yolo26n.yaml")
        for parameter in model.parameters():  # zeros and ones would let the exporter merge layers
            parameter.data += 0.01 * torch.randn_like(parameter)
        model.save(folder / "yolo.pt")
        path = YOLO(folder / "yolo.pt").export(format="onnx", imgsz=(384, 640), simplify=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count(0)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow BoT-SORT
    session = onnxruntime.InferenceSession(path, options)
    return lambda frame: session.run(None, {"images": cv2.dnn.blobFromImage(frame, 1 / 255, (640, 384), swapRB=True)})


def trackers(
    label: str, sources: list[Source], detector: Callable[[np.ndarray], object], reid: Path | None
) -> Iterator[Row]:
    model = ReidModel(reid, "cpu", thread_count(0)) if reid else None

    def runs(fps: float) -> Runs:
        flow, fast, cars, own = (FFTPredictor(name, fps) for name in ("flow", "fast", "fast", "fast"))
        return {
            "flow": flow,
            "fast": fast,
            "cars": lambda frame, found: cars(frame, found and _as_cars(found)),
            "own": lambda frame, _: own(frame),
            "botsort": Peer(BOTSORT, PROBABILITIES, fps),
            "yolo": lambda frame, _: detector(frame),
            **({"reid": Peer("boxmot BotSort", PROBABILITIES, fps, reid=model)} if model else {}),
        }

    each = take_turns((footage, runs(footage.fps)) for footage in map(Footage, sources))
    yield f"`flow`, {label}", "BoT-SORT", each["flow"], each["botsort"]
    yield f"`fast`, built-in detector, {label}", "YOLO26n + BoT-SORT", each["own"], each["yolo"] + each["botsort"]
    yield f"`fast`, supplied people, {label}", "BoT-SORT", each["fast"], each["botsort"]
    if reid:
        yield f"`fast`, supplied people, {label}", f"BoxMOT's BotSort with {reid.stem}", each["fast"], each["reid"]
    yield f"`fast`, supplied cars, {label}", "`flow`", each["cars"], each["flow"]


def _as_cars(found: Detections) -> Detections:
    return replace(found, classes=np.full(len(found), CAR))


def key_frames(clip: Path, model: Path) -> Row:
    footage = Footage(find_sources(clip)[0])
    ours, peer = FFTPredictor(fps=footage.fps, detector=model), Peer(BOTSORT, PROBABILITIES, footage.fps)
    detect = build_detector(ours.cfg.FFT)
    runs = {"ours": lambda frame, _: ours(frame), "peer": lambda frame, _: peer(frame, detect(frame))}
    each = take_turns([(footage, runs)])
    return f"{model.stem} on key frames, {clip.parent.name}", "on every frame + BoT-SORT", each["ours"], each["peer"]


def boxes_alone(sources: list[Source]) -> Iterator[Row]:
    def runs(fps: float, size: tuple[int, int] | None) -> Runs:
        return {"ours": FFTPredictor(fps=fps, image_size=size), "peer": Peer(BYTETRACK, PROBABILITIES, fps, size)}

    if sources:
        each = take_turns((footage, runs(footage.fps, footage.image_size)) for footage in map(Footage, sources))
        yield "boxes alone, the given sequences", "ByteTrack", each["ours"], each["peer"]
    frames, size = crowd(200, 150)
    each = take_turns([(frames, runs(30, size))])
    yield "boxes alone, 200 a frame", "ByteTrack", each["ours"], each["peer"]


def paper(frames: list[Frame], fps: float, folder: Path) -> Row:
    """The full-size networks, with random weights."""
    import torch
    from detectron2.modeling import build_model

    from flowfuse.config import merge_file
    from flowfuse.modeling.build import default_config
    from flowfuse.modeling.flow import FlowNet2

    network, cfg = default_config(), get_config("paper")
    merge_file(network, CONFIGS / "paper" / "Base-FuseTracker.yaml")
    network.MODEL.DEVICE = "cpu"
    weights = build_model(network).state_dict()
    for name in [name for name in weights if name.endswith("conv3.norm.weight")]:
        weights[name] *= 0.1  # or a hundred random layers overflow
    torch.save(weights, folder / "fuse.pth")
    torch.save(FlowNet2().state_dict(), folder / "flownet2.pth")
    cfg.FFT.FUSE.WEIGHTS, cfg.FFT.FLOW.ESTIMATOR_WEIGHTS = str(folder / "fuse.pth"), str(folder / "flownet2.pth")
    cfg.FFT.FLOW.WEIGHTS = "flowfuse://flow_tracker"
    cfg.FFT.BACKTRACK.FRAMES = 1  # random weights lose every track; this is the preset at its cheapest

    def per_frame(predictor: FFTPredictor) -> float:
        predictor(frames[0].image, frames[0].detections)
        return 1000 * seconds(lambda: [predictor(f.image, f.detections) for f in frames[1:]]) / (len(frames) - 1)

    return "`fast`, 1080p", "`paper`", per_frame(FFTPredictor(fps=fps)), per_frame(FFTPredictor(cfg, fps))
