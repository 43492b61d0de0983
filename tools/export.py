#!/usr/bin/env python3
"""Turn a trained network into OUT.safetensors, and into ONNX graphs in the folder OUT."""

import argparse
import sys
from pathlib import Path

from flowfuse.errors import DETECTRON2, InputError, MissingPackageError, needs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("out", type=Path)
    parser.add_argument("--architecture", default="", help="the YAML of a checkpoint that train_net.py didn't write")
    parser.add_argument("--license", default="", help="the weights' SPDX licence; by default the checkpoint's")
    args = parser.parse_args()
    with needs("Exporting", f"{DETECTRON2}, and onnx"):
        from flowfuse.modeling.export import export

    export(args.checkpoint, args.out, args.architecture, args.license)
    print(f"Wrote {args.out}.safetensors and {args.out}/. Either serves as the network's WEIGHTS setting.")


if __name__ == "__main__":
    try:
        main()
    except (InputError, MissingPackageError) as error:
        sys.exit(f"error: {error}")
