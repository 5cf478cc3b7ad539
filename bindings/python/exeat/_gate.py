"""Where the gate is."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from ssl import SSLContext


class Gate:
    """A running gate, and the session that this program has there.

    `url` and `token` default to `EXEAT_URL` and `EXEAT_TOKEN`. `ssl_context` says whom to trust for
    an `https` URL. `timeout` bounds the wait for an answer to `fetch` or `guard`, in seconds;
    the gate has deadlines of its own, and a rule may wait for a person.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ssl_context: SSLContext | None = None,
        timeout: float | None = None,
    ) -> None:
        parts = urlsplit(url or os.environ.get("EXEAT_URL") or "http://127.0.0.1:8484")
        try:
            port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        except (KeyError, ValueError):
            port = None
        has_more = "@" in parts.netloc or parts.path.strip("/") or parts.query
        if (
            parts.scheme not in ("http", "https")
            or not parts.hostname
            or not port
            or has_more
        ):
            # It is not quoted, as a proxy's URL holds the token.
            raise ValueError(
                "the gate's URL must be http://HOST:PORT or https://HOST:PORT, with no more"
            )
        self.url = f"{parts.scheme}://{parts.netloc}"
        self.address = (parts.hostname, port)
        self.timeout = timeout

        self._token = (
            os.environ.get("EXEAT_TOKEN", "") if token is None else token
        ).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise ValueError("the gate's token holds characters that no token has")
        if ssl_context and parts.scheme == "http":
            raise ValueError("`ssl_context` needs an https URL")
        self._tls = (
            (ssl_context or _system_trust()) if parts.scheme == "https" else None
        )

    def __repr__(self) -> str:
        return f"Gate({self.url!r})"

    def _credentials(self, header: str) -> dict[str, str]:
        return {header: f"Bearer {self._token}"} if self._token else {}


@cache
def _system_trust() -> SSLContext:
    import ssl

    return ssl.create_default_context()
