"""HTTP to a server that the user configured, and to no other."""

import os
import time
from collections.abc import Iterator
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx
from pydantic import SecretStr

from sodagen.errors import InputError


class ReplyTooLong(httpx.TransportError):
    """A reply went past its limit of size or time."""


class _Bounded(httpx.SyncByteStream):
    """httpx times each read, so a server that drips or floods would never time out."""

    def __init__(self, response: httpx.Response, longest: int) -> None:
        assert isinstance(response.stream, httpx.SyncByteStream)
        self._stream, self._left = response.stream, longest
        self._deadline = time.monotonic() + response.request.extensions["timeout"]["read"]

    def __iter__(self) -> Iterator[bytes]:
        for block in self._stream:
            self._left -= len(block)
            if self._left < 0 or time.monotonic() > self._deadline:
                raise ReplyTooLong("its reply is too long or too slow")
            yield block

    def close(self) -> None:
        self._stream.close()


@cache
def _ssl_context(*variables: str | None) -> SSLContext:
    """One for each value of the variables that httpx reads, as loading certificates is slow."""
    return httpx.create_ssl_context()


def client_options(seconds: float, longest_reply: int) -> dict[str, Any]:
    """No proxy and no redirect: either would take data to a host that the user did not name."""

    def bound(response: httpx.Response) -> None:
        response.stream = _Bounded(response, longest_reply)

    return {
        "timeout": httpx.Timeout(seconds, connect=min(seconds, 3)),
        "trust_env": False,
        "verify": _ssl_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
        "follow_redirects": False,
        "headers": {"accept-encoding": "identity"},
        "event_hooks": {"response": [bound]},
    }


def client_for(url: str, token: SecretStr | None, seconds: float, longest_reply: int) -> httpx.Client:
    try:
        client = httpx.Client(base_url=url, **client_options(seconds, longest_reply))
    except httpx.InvalidURL:
        raise InputError("The address of the catalog or model is not a URL like http://host:port.") from None
    if token:
        secret = token.get_secret_value().strip()
        if not (secret.isascii() and secret.isprintable()):
            raise InputError(
                "The catalog token or model key holds a line break or a letter that is not ASCII."
            )
        client.headers["authorization"] = f"Bearer {secret}"
    return client
