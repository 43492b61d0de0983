"""Pixels in and out: videos, images, live streams and drawing."""
