"""The networks. Importing this package puts them in Detectron2's registries."""

import warnings

from detectron2.utils.file_io import PathManager

from .associator import Associator
from .backbone import build_mobilenet_fpn_backbone
from .flow_tracker import FlowTracker
from .fuse_tracker import FuseTracker

__all__ = ["Associator", "FlowTracker", "FuseTracker", "build_mobilenet_fpn_backbone"]

# Silence what no user can act on: iopath's failing telemetry, and Detectron2 0.6's deprecated call of meshgrid.
PathManager.set_logging(False)
warnings.filterwarnings("ignore", "torch.meshgrid", UserWarning)
