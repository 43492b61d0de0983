"""Boxes in and out: detection, ground-truth and result files."""
