#!/usr/bin/env python3
"""Count crossings and dwell time from the true tracks, the default tracker and ByteTrack, and print a Markdown table.

Every clip gets the same lines and zone, as shares of its frame. ByteTrack needs the packages of tools/peers.txt.
"""

import argparse
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from compare import print_table
from peer_trackers import Peer

from flowfuse import FFTPredictor, Tracks
from flowfuse.analytics import Line, TrackCounter, Zone
from flowfuse.commands.arguments import split_settings
from flowfuse.config import load_config
from flowfuse.errors import InputError
from flowfuse.io.counts.replay import replay
from flowfuse.io.sequences import find_sequences
from flowfuse.io.sources import Footage, Source
from flowfuse.tracking.offline import link_offline

CLIPS = ("val/PETS09-S2L1", "video/soccer/SNMOT-060")
LINES = {
    "left": np.array([(1 / 3, 0), (1 / 3, 1)]),
    "right": np.array([(2 / 3, 0), (2 / 3, 1)]),
    "across": np.array([(0, 1 / 2), (1, 1 / 2)]),
}
ZONE = [(1 / 4, 1 / 4), (3 / 4, 1 / 4), (3 / 4, 3 / 4), (1 / 4, 3 / 4)]

Counts = tuple[list[tuple[int, int]], float | None]  # in and out at each line, and the mean dwell time


def our_counts(history: Iterable[Tracks], size: Sequence[int]) -> Counts:
    lines = [Line(name, np.multiply(ends, size)) for name, ends in LINES.items()]
    counter = TrackCounter([*lines, Zone("middle", np.multiply(ZONE, size))])
    for tracks in history:
        counter.update(tracks)
    counter.finish()
    totals = counter.totals()
    return [(line["in"], line["out"]) for line in totals["lines"].values()], totals["zones"]["middle"]["mean_dwell"]


def line_zone_counts(history: Iterable[Tracks], size: Sequence[int], on_feet: bool) -> Counts:
    """supervision's ``LineZone``, on the point that we count or on its default, the box's four corners."""
    import supervision as sv

    settings: dict = {"triggering_anchors": [sv.Position.BOTTOM_CENTER]} if on_feet else {}
    ends = (each * size for each in LINES.values())
    zones = [sv.LineZone(sv.Point(*start), sv.Point(*end), **settings) for start, end in ends]
    for tracks in history:
        for zone in zones:
            zone.trigger(tracks.to_supervision())
    return [(zone.out_count, zone.in_count) for zone in zones], None  # its `in` is our `out`


def measure(folder: Path, settings: Sequence[str], with_peer: bool) -> dict[str, Counts]:
    sequence = next(iter(find_sequences(folder)), None)
    if not (sequence and sequence.size and sequence.fps and sequence.detections):
        raise InputError(f"{folder}: not a sequence with a seqinfo.ini")
    source, size = Source.from_sequence(sequence), sequence.size
    if not source.has_frames:
        source = Source(sequence.name, folder / "video.mp4", sequence.detections, sequence.fps)
    truth, footage = sequence.read_ground_truth(), Footage(source)
    configs = [load_config(options=[*settings, "FFT.OFFLINE.ENABLED", mode]) for mode in ("false", "true")]
    trackers: list[FFTPredictor | Peer] = [FFTPredictor(cfg, footage.fps) for cfg in configs]
    if with_peer and footage.detections:
        trackers.append(Peer("trackers ByteTrack", footage.detections.rows.scores, footage.fps))
    frames = ([replace(each(image, found, time), time=time) for each in trackers] for image, time, found in footage)
    ours, unlinked, *peers = zip(*frames, strict=True)
    true = [tracks for tracks, _ in replay(truth.rows[truth.considered], footage.fps, size=size[::-1])]
    counts = {"true tracks": our_counts(true, size), "flowfuse": our_counts(ours, size)}
    counts["flowfuse `--offline`"] = our_counts(link_offline(list(unlinked), configs[1].FFT.OFFLINE), size)
    for theirs in peers:
        counts["ByteTrack, our counter"] = our_counts(theirs, size)
        counts["ByteTrack, LineZone"] = line_zone_counts(theirs, size, on_feet=False)
        counts["ByteTrack, LineZone on the feet"] = line_zone_counts(theirs, size, on_feet=True)
        counts["true tracks, LineZone"] = line_zone_counts(true, size, on_feet=False)
        counts["true tracks, LineZone on the feet"] = line_zone_counts(true, size, on_feet=True)
    return counts


def cells(counts: Counts, truth: Counts) -> list[str]:
    def beside(value: float | None, true: float | None, form: str) -> str:
        error = f" ({value / true - 1:+.1%})" if value is not None and true and counts is not truth else ""
        return "" if value is None else f"{value:{form}}{error}"

    crossings = beside(sum(map(sum, counts[0])), sum(map(sum, truth[0])), "d")
    return [*(f"{inward} / {outward}" for inward, outward in counts[0]), crossings, beside(counts[1], truth[1], ".2f")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="FFT.KEY VALUE pairs change the tracker's settings.")
    parser.add_argument("data", type=Path, help=f"the accuracy suite's folder, with {' and '.join(CLIPS)}")
    parser.add_argument("--no-peer", action="store_true", help="leave ByteTrack and LineZone out")
    words, settings = split_settings(sys.argv[1:])
    args, rows = parser.parse_args(words), []
    for clip in CLIPS:
        try:
            counts = measure(args.data / clip, settings, not args.no_peer)
        except (InputError, ModuleNotFoundError) as error:
            sys.exit(str(error))
        rows += [[Path(clip).name, name, *cells(each, counts["true tracks"])] for name, each in counts.items()]
    print_table(["clip", "tracks", *(f"{name}, in / out" for name in LINES), "crossings", "mean dwell, s"], rows)


if __name__ == "__main__":
    main()
