"""Streams' URLs, whose passwords may sit in the user part, the path or the query."""

import re
from pathlib import PurePosixPath

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt", "udp", "tcp")

_URL = re.compile(r"([a-z][a-z0-9+]*)://(.*)", re.I | re.S)


class UnverifiedUrl(str):
    """A URL whose server is believed whatever its certificate."""


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def public_form(text: str) -> str:
    """A URL's scheme, host and port. Other text stays, unless it looks like a URL without its scheme."""
    if match := _URL.search(text):
        return f"{text[: match.start()]}{match[1]}://{_host(match[2]) or '...'}"
    return "..." if re.search(r":[^\\].*@|(password|pwd|pass|token)=", text, re.I) else text


def url_name(url: str) -> str:
    """A name for a stream's results: the stem of a plain video file, or else the host."""
    rest = url.partition("://")[2]
    host = _host(rest)
    path = PurePosixPath(re.split(r"[?#]", rest)[0].partition("/")[2])
    if host and re.fullmatch(r"[\w-]+\.(mp4|mov|mkv|webm|avi|ts)", path.name, re.I):
        return path.stem
    return re.sub(r"[^\w.]+", "-", host).strip("-.") or "stream"


def _host(rest: str) -> str:
    """Nothing, if an unescaped character leaves it unclear where the password ends."""
    authority = re.split(r"[/?#]", rest)[0]
    host = authority.rpartition("@")[2]
    is_clear = "@" not in rest[len(authority) :] and re.fullmatch(r"([\w.-]+|\[[\w:.]+\])(:\d+)?", host)
    return host if is_clear else ""
