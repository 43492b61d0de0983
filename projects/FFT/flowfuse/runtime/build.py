"""The mover, the refiner and the other networks that an ``FFT`` node describes."""

import cv2
from fvcore.common.config import CfgNode

from ..config import resolve_path
from ..errors import DETECTRON2, needs
from .flow import DIS_NAMES, DISFlow, FlowEstimator
from .mover import DenseMover, FrameMover, SparseMover
from .networks import Network, open_network, read_info
from .refiner import FrameRefiner
from .reid import ReidModel
from .threads import thread_count


def build_mover(settings: CfgNode, depth: int, given: Network | None = None) -> FrameMover:
    """It moves boxes from up to ``depth`` frames ago. ``given``, if a FlowTracker, replaces the configured head."""
    flow, threads = settings.FLOW, thread_count(settings.THREADS)
    cv2.setNumThreads(min(threads, cv2.getNumThreads()))
    if flow.ESTIMATOR == "none":
        return FrameMover()
    head = given if given and given.info["kind"] == "FlowTracker" else None
    needs_head = head or flow.WEIGHTS not in ("flowfuse://flow_tracker", "median") or settings.TRACKER == "paper"
    if flow.ESTIMATOR == "LK" or (flow.ESTIMATOR == "auto" and not needs_head):
        return SparseMover(flow.LK_PIXELS, depth)
    estimator = _build_estimator(settings, threads)
    if not head and flow.WEIGHTS != "median":
        head = open_network("FlowTracker", flow.WEIGHTS, "cpu", threads)
    return DenseMover(estimator, head, flow.PIXELS, depth)


def _build_estimator(settings: CfgNode, threads: int) -> FlowEstimator:
    if settings.FLOW.ESTIMATOR in DIS_NAMES:
        return DISFlow(settings.FLOW.DIS_STRIDE)
    with needs(f"FFT.FLOW.ESTIMATOR {settings.FLOW.ESTIMATOR}", DETECTRON2):
        from ..modeling.flow import build_flow_estimator
        from .torch_device import torch_device

    return build_flow_estimator(settings.FLOW, torch_device(settings.DEVICE, threads))


def build_associator(settings: CfgNode, given: Network | None = None) -> Network:
    """``given``, if it is an Associator, replaces the configured one."""
    if given and given.info["kind"] == "Associator":
        return given
    return open_network("Associator", settings.MATCH.WEIGHTS, "cpu", thread_count(settings.THREADS))


def build_reid(settings: CfgNode) -> ReidModel | None:
    path = settings.MATCH.REID
    return ReidModel(resolve_path(path), settings.DEVICE, thread_count(settings.THREADS)) if path else None


def open_fuse_tracker(settings: CfgNode) -> Network:
    fuse = settings.FUSE
    return open_network("FuseTracker", fuse.WEIGHTS, settings.DEVICE, thread_count(settings.THREADS), fuse.ARCHITECTURE)


def fuse_tracker_classes(settings: CfgNode, given: Network | None = None) -> list[str]:
    """The shipped weights are not opened for this, since opening them states their licence."""
    if not given and settings.FUSE.WEIGHTS == "flowfuse://fuse_tracker":
        return read_info(resolve_path(settings.FUSE.WEIGHTS))["classes"]
    return build_refiner(settings, given).class_names


def build_refiner(settings: CfgNode, given: Network | None = None) -> FrameRefiner:
    """``given``, if it is a FuseTracker, replaces the configured one."""
    network = given if given and given.info["kind"] == "FuseTracker" else open_fuse_tracker(settings)
    interval = settings.FUSE.INTERVAL if settings.FUSE.RULE == "weighted" else 0  # the paper's rules see every frame
    return FrameRefiner(network, settings.FUSE.SHORT_SIDE, settings.DETECTOR.MIN_OBJECTNESS, interval)
