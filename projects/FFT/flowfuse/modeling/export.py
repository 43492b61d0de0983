"""From a training checkpoint to what deploys: fp16 safetensors, and ONNX graphs of the same numbers."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
import yaml

from ..config import WEIGHTS_FORMAT
from ..runtime.patches import CHANNELS
from . import associator
from .build import load_network, network_config
from .graphs import graphs_of
from .weights import read_checkpoint, save_weights

Axes = dict[str, dict[int, str]]  # tensors by name, each with its axes of free size


def export(checkpoint: str | Path, out: Path, architecture: str = "", license: str = "") -> None:
    """Write ``OUT.safetensors`` for PyTorch, and the folder ``OUT`` for ONNX Runtime.

    Both state ``license``, which defaults to the checkpoint's.
    """
    license = license or read_checkpoint(checkpoint).get("license", "")
    network, cfg = load_network(checkpoint, architecture)
    out.mkdir(parents=True, exist_ok=True)
    weights = out.with_name(f"{out.name}.safetensors")
    owner = torch.nn.ModuleDict({"head": network}) if cfg.MODEL.META_ARCHITECTURE == "FlowTracker" else network
    save_weights(owner, yaml.safe_dump(network_config(cfg)), weights, license)
    graphs, info = graphs_of(*load_network(weights))
    each_box = {0: "boxes"}
    if info["kind"] == "FlowTracker":
        example = torch.zeros(2, CHANNELS, info["grid"], info["grid"]), torch.zeros(2, 2)
        inputs, outputs = dict.fromkeys(["patches", "shifts"], each_box), dict.fromkeys(["deltas", "spreads"], each_box)
        _write(graphs["move"], example, inputs, outputs, out / "move.onnx")
    elif info["kind"] == "Associator":
        for name, (arguments, results) in associator.examples().items():
            inputs = {key: {} if key == "stream" else {0: key} for key in arguments}
            outputs = {key: {0: key} for key in results}
            _write(graphs[name], tuple(arguments.values()), inputs, outputs, out / f"{name}.onnx")
    else:
        image = torch.randint(256, (256, 320, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
        with torch.no_grad():
            maps = graphs["encode"](image)
        levels = {f"level{n}": {2: f"height{n}", 3: f"width{n}"} for n in range(len(maps))}
        boxes = torch.tensor([[0.0, 0, side, side] for side in (40, 150, 300, 600)])
        _write(graphs["encode"], (image,), {"image": {0: "height", 1: "width"}}, levels, out / "encode.onnx")
        inputs = {"min_objectness": {}, **levels}
        _write(graphs["propose"], (torch.tensor([0.001]), *maps), inputs, {"boxes": each_box}, out / "propose.onnx")
        outputs = dict.fromkeys(["refined", "scores", "classes"], each_box)
        _write(graphs["refine"], (boxes, *maps), {"boxes": each_box, **levels}, outputs, out / "refine.onnx")
    description = {**info, "license": license, "format_version": WEIGHTS_FORMAT}
    (out / "network.json").write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")


def _write(module: torch.nn.Module, example: tuple, inputs: Axes, outputs: Axes, path: Path) -> None:
    traced = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # Detectron2's layers are written for the tracer, not for dynamo. ONNX Runtime folds the constants.
        torch.onnx.export(
            module.eval(),
            example,
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={**inputs, **outputs},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    for node in model.graph.node:
        node.doc_string = ""  # stack traces, with the exporting machine's paths
    _store_as_fp16(model.graph)
    onnx.save(model, path)


def _store_as_fp16(graph: onnx.GraphProto) -> None:
    """Halve the file: weights that fp16 holds exactly are stored so, and widened as the graph loads."""
    for tensor in graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.ndim > 1 and np.array_equal(values, values.astype(np.float16)):
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [f"{tensor.name}.fp16"], [tensor.name], to=onnx.TensorProto.FLOAT)
            )
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{tensor.name}.fp16"))
