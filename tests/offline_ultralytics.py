"""The real Ultralytics, kept off the network and out of the other tests' way."""

import os
import socket
from contextlib import contextmanager
from unittest import mock

import cv2
import numpy as np
import PIL.Image
import torch


@contextmanager
def ultralytics_offline(folder):
    """Import and use it in here. An attempt to reach the network is stopped, and fails the test."""
    settings = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder)}
    refuse, threads = (
        mock.Mock(side_effect=OSError("no network in tests")),
        (cv2.getNumThreads(), torch.get_num_threads()),
    )
    with (
        mock.patch.dict(os.environ, settings),
        mock.patch.object(socket, "getaddrinfo", refuse),
        mock.patch.object(socket.socket, "connect", refuse),
        # Its import changes these three, and the numbers of threads.
        mock.patch.object(PIL.Image, "open", PIL.Image.open),
        mock.patch.object(torch, "save", torch.save),
        np.printoptions(),
    ):
        try:
            import ultralytics

            yield ultralytics
        finally:
            cv2.setNumThreads(threads[0])
            torch.set_num_threads(threads[1])
    refuse.assert_not_called()


def write_video(path, frames, fps=10):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return str(path)
