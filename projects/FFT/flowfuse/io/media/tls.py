"""Certificates of https, rtsps and rtmps sources."""

import os
import socket
import ssl
from urllib.parse import urlsplit

import certifi

from ...errors import InputError
from .urls import UnverifiedUrl

_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}


def tls_options(url: str) -> dict[str, str]:
    """FFmpeg's options. PyAV's wheels look for the authorities' certificates only where Red Hat keeps them."""
    return {"tls_verify": "0" if isinstance(url, UnverifiedUrl) else "1", "ca_file": _ca_file()}


def ssl_context(url: str) -> ssl.SSLContext:
    """The same settings for Python's own connections."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if isinstance(url, UnverifiedUrl):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
    try:
        context.load_verify_locations(_ca_file())
    except OSError:
        raise InputError(f"SSL_CERT_FILE: {_ca_file()} is not a readable file of PEM certificates") from None
    return context


def certificate_fault(url: str, timeout: float) -> str | None:
    """What is wrong with the server's certificate, if anything. FFmpeg reports only an input/output error."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname or isinstance(url, UnverifiedUrl):
            return None
        with socket.create_connection((parts.hostname, parts.port or _PORTS[parts.scheme]), timeout) as connection:
            ssl_context(url).wrap_socket(connection, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}); "
            "name its authority's certificate in SSL_CERT_FILE, or skip the check with --insecure"
        )
    except InputError as error:
        return str(error)
    except (OSError, ValueError):
        pass
    return None


def _ca_file() -> str:
    return os.environ.get("SSL_CERT_FILE") or certifi.where()
