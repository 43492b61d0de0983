#!/usr/bin/env python3
"""Draw the paper's Figure 1 on your own video: the flow, then the flowed, the detected and the fused boxes."""

import argparse
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from flowfuse import FFTPredictor, Tracks
from flowfuse.config import load_config, preset_names
from flowfuse.errors import DETECTRON2, InputError, MissingPackageError, needs
from flowfuse.io.media.drawing import id_colour
from flowfuse.io.media.video_writer import VideoWriter
from flowfuse.io.sources import Footage, find_sources

PANEL_WIDTH = 640
GREEN, RED = (0.1, 0.9, 0.1), (1.0, 0.15, 0.15)


def flow_picture(flow: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    """RGB, with direction as hue and speed as saturation."""
    if flow is None:
        return np.full((size[1], size[0], 3), 255, np.uint8)
    speed, direction = cv2.cartToPolar(flow[..., 0], flow[..., 1], angleInDegrees=True)
    saturation = np.clip(speed / np.maximum(np.percentile(speed, 99.5), 1), 0, 1)
    rgb = cv2.cvtColor(np.dstack([direction, saturation, np.ones_like(speed)]).astype(np.float32), cv2.COLOR_HSV2RGB)
    return cv2.resize((255 * rgb).astype(np.uint8), size)


def draw_figure(frame: np.ndarray, predictor: FFTPredictor, tracks: Tracks) -> np.ndarray:
    """Four panels, as one BGR image."""
    with needs("tools/demo.py", DETECTRON2):
        from detectron2.utils.visualizer import Visualizer

    scale = PANEL_WIDTH / frame.shape[1]
    size = PANEL_WIDTH, max(round(frame.shape[0] * scale), 1)
    picture = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)[..., ::-1]
    flow, flowed, detected, fused = map(
        Visualizer, (flow_picture(predictor.mover.flow, size), picture, picture, picture)
    )
    for box in predictor.tracker.flowed * scale:
        flowed.draw_box(box, alpha=1, edge_color=GREEN, line_style="--")
    for box in predictor.tracker.detected * scale:
        detected.draw_box(box, alpha=1, edge_color=RED)
    for track_id, box in zip(tracks.ids.tolist(), tracks.boxes * scale, strict=True):
        colour = tuple(np.divide(id_colour(track_id)[::-1], 255))
        fused.draw_box(box, alpha=1, edge_color=colour)
        fused.draw_text(str(track_id), (box[0], box[1] - 18), color=colour, horizontal_alignment="left")
    titles = {"optical flow": flow, "flowed (FlowTracker)": flowed, "detected, refined": detected, "fused": fused}
    panels = [
        panel.draw_text(title, (6, 6), font_size=14, color="w", horizontal_alignment="left").get_image()
        for title, panel in titles.items()
    ]
    return np.ascontiguousarray(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])[..., ::-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a video, a folder of images or a sequence")
    parser.add_argument("--detections", type=Path, help="without any, the built-in detector runs")
    parser.add_argument("--preset", default="fast", choices=preset_names())
    parser.add_argument("--config-file", type=Path)
    parser.add_argument("--frames", type=int, help="stop after this many")
    parser.add_argument("--out", type=Path, default=Path("output"), help="the folder for <name>_figure.mp4")
    parser.add_argument("settings", nargs="*", metavar="KEY VALUE")
    args = parser.parse_intermixed_args()
    detect_every_frame = ["FFT.DETECTOR.INTERVAL", "0"]
    cfg = load_config(args.preset, args.config_file, detect_every_frame + args.settings)
    if cfg.FFT.FLOW.ESTIMATOR == "auto":  # only a dense flow makes a picture
        cfg.FFT.FLOW.ESTIMATOR = "DIS"
    for source in find_sources(args.source, args.detections):
        source.require_frames("the figure")
        footage, path = Footage(source), args.out / f"{source.name}_figure.mp4"
        predictor = FFTPredictor(cfg, footage.fps)
        args.out.mkdir(parents=True, exist_ok=True)
        with closing(VideoWriter(path, footage.fps)) as video:
            for frame, time, detections in islice(footage, args.frames):
                assert frame is not None
                video.write(draw_figure(frame, predictor, predictor(frame, detections, timestamp=time)), time)
        print(f"Wrote {path}")


if __name__ == "__main__":
    try:
        main()
    except (InputError, MissingPackageError, OSError) as error:
        sys.exit(f"error: {error}")
