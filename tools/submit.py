#!/usr/bin/env python3
"""Track a MOTChallenge benchmark's train and test sequences, and zip the results as its server takes them."""

import argparse
import sys
import zipfile
from pathlib import Path

from flowfuse.commands import cli
from flowfuse.io.sequences import find_sequences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to `flowfuse track`.")
    parser.add_argument("benchmark", type=Path, help="the folder that holds train/ and test/")
    parser.add_argument("--out", type=Path, default=Path("output/submission"), help="the results' folder; OUT.zip too")
    args, rest = parser.parse_known_args()
    splits = {folder: find_sequences(folder) for folder in (args.benchmark / "train", args.benchmark / "test")}
    if not splits[args.benchmark / "test"]:
        sys.exit(f"error: {args.benchmark / 'test'}: no sequences")
    for folder, sequences in splits.items():
        if sequences and (status := cli.main(["track", str(folder), "--out", str(args.out), *rest])):
            return status
    path = Path(f"{args.out.resolve()}.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (f"{sequence.name}.txt" for sequences in splits.values() for sequence in sequences):
            archive.write(args.out / name, name)
    print(f"Wrote {path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
