"""Downloads for HLS over https. FFmpeg would fetch the segments without the playlist's certificate settings."""

import errno
import io
import re
from collections.abc import Mapping
from http.client import HTTPException
from urllib import request
from urllib.parse import unquote, urljoin, urlsplit

import av

from .tls import ssl_context

_LINK = re.compile(r'^[^#\s]\S*|(?<=URI=")[^"]+', re.M)


def is_secure_hls(url: str) -> bool:
    return url.startswith("https://") and ".m3u8" in url.lower()


class HlsDownloader:
    """PyAV's ``io_open``: gives the playlist or the segment at a URL."""

    def __init__(self, playlist: str, timeout: float) -> None:
        self._timeout, self._passwords = timeout, request.HTTPPasswordMgrWithDefaultRealm()
        self._opener = request.build_opener(
            request.HTTPSHandler(context=ssl_context(playlist)),
            request.HTTPBasicAuthHandler(self._passwords),
            request.HTTPCookieProcessor(),
        )

    def __call__(self, url: str, _flags: int, options: Mapping[str, str]) -> io.BytesIO:
        try:
            return io.BytesIO(self._download(url, options))
        except (OSError, HTTPException, ValueError) as error:
            cause = str(error) if isinstance(error, OSError) else "bad URL or reply"  # the others may quote a password
            raise av.FFmpegError(errno.EIO, cause) from None

    def _download(self, url: str, options: Mapping[str, str]) -> bytes:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise ValueError
        host = parts.netloc.rpartition("@")[2]
        if parts.username:
            self._passwords.add_password(None, host, unquote(parts.username), unquote(parts.password or ""))
        query = request.Request(parts._replace(netloc=host).geturl())
        if "end_offset" in options:
            query.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        with self._opener.open(query, timeout=self._timeout) as reply:
            body: bytes = reply.read()
        if not body.startswith(b"#EXTM3U"):
            return body
        # FFmpeg doesn't learn of a redirect, so give it absolute links.
        return _LINK.sub(lambda link: urljoin(reply.url, link[0]), body.decode(errors="replace")).encode()
