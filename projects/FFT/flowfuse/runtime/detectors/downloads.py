"""The detectors that go by a name: YOLOX, from its makers' release."""

import os
import sys
import threading
from pathlib import Path

from ...errors import InputError

RELEASE = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
SMALLEST = "yolox-nano"
SHA256 = {
    "yolox-nano": "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
    "yolox-tiny": "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7",
    "yolox-s": "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063",
}
TIMEOUT = 30  # seconds of silence

_lock = threading.Lock()  # so that predictors which start together download once


def fetch(name: str) -> Path:
    """The model's file in the cache. One that is absent, or whose SHA-256 differs, is downloaded."""
    import pooch  # slow to import

    folder = Path(os.environ.get("FLOWFUSE_CACHE") or pooch.os_cache("flowfuse")).expanduser()
    path = folder / f"{name.replace('-', '_')}.onnx"
    url = f"{RELEASE}/{path.name}"
    downloader = pooch.HTTPDownloader(progressbar=bool(sys.stderr and sys.stderr.isatty()), timeout=TIMEOUT)
    try:
        with _lock:
            return Path(pooch.retrieve(url, f"sha256:{SHA256[name]}", path.name, folder, downloader=downloader))
    except ValueError:
        cause = "what came has another SHA-256, and was deleted"
    except OSError as error:  # requests' errors too; their text may hold a proxy's address
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP status {status}" if status else error.strerror or type(error).__name__
    wrong = ", in place of the file there, which has another SHA-256" if path.exists() else ""
    raise InputError(
        f"{name} could not be downloaded ({cause}). Get {url} and save it as {path}{wrong}; "
        "FLOWFUSE_CACHE names another folder"
    )
