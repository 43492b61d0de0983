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
    train, test = (find_sequences(args.benchmark / split) for split in ("train", "test"))
    if not test:
        sys.exit(f"error: {args.benchmark / 'test'}: no sequences")
    for split in ("train", "test") if train else ("test",):
        if status := cli.main(["track", str(args.benchmark / split), "--out", str(args.out), *rest]):
            return status
    path = Path(f"{args.out.resolve()}.zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in (f"{sequence.name}.txt" for sequence in (*train, *test)):
            archive.write(args.out / name, name)
    print(f"Wrote {path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
