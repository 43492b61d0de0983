"""The mover and the refiner that an ``FFT`` node describes."""

import cv2
from fvcore.common.config import CfgNode

from ..errors import DETECTRON2, needs
from .flow import DISFlow, FlowEstimator
from .mover import FlowMover
from .networks import Network, open_network
from .refiner import FrameRefiner
from .threads import thread_count


def build_mover(settings: CfgNode, depth: int, given: Network | None = None) -> FlowMover:
    """It moves boxes from up to ``depth`` frames ago. ``given``, if a FlowTracker, replaces the configured head."""
    flow, threads = settings.FLOW, thread_count(settings.THREADS)
    cv2.setNumThreads(min(threads, cv2.getNumThreads()))
    estimator, head = _build_estimator(settings, threads), None
    if given and given.info["kind"] == "FlowTracker":
        head = given
    elif estimator and flow.WEIGHTS != "median":
        head = open_network("FlowTracker", flow.WEIGHTS, "cpu", threads)
    return FlowMover(estimator, head, flow.PIXELS, depth)


def _build_estimator(settings: CfgNode, threads: int) -> FlowEstimator | None:
    if settings.FLOW.ESTIMATOR == "none":
        return None
    if settings.FLOW.ESTIMATOR == "DIS":
        return DISFlow(settings.FLOW.DIS_STRIDE)
    with needs(f"FFT.FLOW.ESTIMATOR {settings.FLOW.ESTIMATOR}", DETECTRON2):
        from ..modeling.flow import build_flow_estimator
        from .torch_network import torch_device

    return build_flow_estimator(settings.FLOW, torch_device(settings.DEVICE, threads))


def open_fuse_tracker(settings: CfgNode) -> Network:
    fuse = settings.FUSE
    return open_network("FuseTracker", fuse.WEIGHTS, settings.DEVICE, thread_count(settings.THREADS), fuse.ARCHITECTURE)


def build_refiner(settings: CfgNode, given: Network | None = None) -> FrameRefiner:
    """``given``, if it is a FuseTracker, replaces the configured one."""
    network = given if given and given.info["kind"] == "FuseTracker" else open_fuse_tracker(settings)
    interval = settings.FUSE.INTERVAL if settings.FUSE.RULE == "weighted" else 0  # the paper's rules see every frame
    return FrameRefiner(network, settings.FUSE.SHORT_SIDE, settings.DETECTOR.MIN_OBJECTNESS, interval)
