"""HTTP clients whose every request goes to the gate.

A request names its whole URL, and the gate makes the TLS connection, so no CA has to be trusted.
A denial is returned like any answer: an SDK would retry an exception and call it a connection
error, while it shows the message of a 403. `denial` gives the typed error.
"""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._denials import CATEGORY
from ._gate import Gate

if TYPE_CHECKING:
    import httpx
    import httpx2
    import requests

# The first three would go round the gate, and the rest would have no effect.
_REFUSED = {"mounts", "proxy", "transport", "cert", "http1", "http2", "verify"}


def httpx2_client(gate: Gate | None = None, **options: Any) -> httpx2.Client:
    """The `http_client` for the OpenAI and Anthropic SDKs. `options` are `httpx2.Client`'s."""
    import httpx2

    return httpx2.Client(**_settings(httpx2, _Transport, gate, options))


def async_httpx2_client(gate: Gate | None = None, **options: Any) -> httpx2.AsyncClient:
    """The `http_client` for those SDKs' async clients. `options` are `httpx2.AsyncClient`'s."""
    import httpx2

    return httpx2.AsyncClient(**_settings(httpx2, _AsyncTransport, gate, options))


def httpx_client(gate: Gate | None = None, **options: Any) -> httpx.Client:
    """`options` are `httpx.Client`'s."""
    import httpx

    return httpx.Client(**_settings(httpx, _Transport, gate, options))


def async_httpx_client(gate: Gate | None = None, **options: Any) -> httpx.AsyncClient:
    """`options` are `httpx.AsyncClient`'s."""
    import httpx

    return httpx.AsyncClient(**_settings(httpx, _AsyncTransport, gate, options))


def requests_session(gate: Gate | None = None) -> requests.Session:
    """A session that reads no proxy variable and no `.netrc`."""
    from ._requests import session

    return session(gate or Gate())


def _settings(
    library: ModuleType,
    kind: type[_Transport | _AsyncTransport],
    gate: Gate | None,
    options: dict[str, Any],
) -> dict[str, Any]:
    if refused := options.keys() & _REFUSED:
        raise TypeError(f"a client of the gate takes no `{min(refused)}`")
    # As the model SDKs' own clients have them.
    limits = options.pop(
        "limits", library.Limits(max_connections=1000, max_keepalive_connections=100)
    )
    transport = kind(library, gate or Gate(), limits)
    hooks = dict(options.get("event_hooks") or {})
    hooks["response"] = [transport.read_denial, *hooks.get("response", ())]
    return {**options, "transport": transport, "event_hooks": hooks}


class _Forwarding:
    """httpx and httpx2 have one interface and no class in common."""

    inner_class: str

    def __init__(self, library: ModuleType, gate: Gate, limits: object) -> None:
        self._library, self._gate = library, gate
        self._inner = getattr(library, self.inner_class)(
            verify=gate._tls or True, limits=limits, trust_env=False
        )

    def _to_gate(self, request: Any) -> Any:
        url, headers = request.url, request.headers.copy()
        headers.update(self._gate._credentials("Proxy-Authorization"))
        extensions = {
            **request.extensions,
            "target": b"%s://%s%s" % (url.raw_scheme, url.netloc, url.raw_path),
        }
        extensions.pop("sni_hostname", None)
        return self._library.Request(
            request.method,
            self._gate.url,
            headers=headers,
            stream=request.stream,
            extensions=extensions,
        )


class _Transport(_Forwarding):
    inner_class = "HTTPTransport"

    def handle_request(self, request: Any) -> Any:
        return self._inner.handle_request(self._to_gate(request))

    def read_denial(self, response: Any) -> None:
        """So that `denial` has the body of a response that is streamed."""
        if CATEGORY in response.headers:
            response.read()

    def close(self) -> None:
        self._inner.close()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.close()


class _AsyncTransport(_Forwarding):
    inner_class = "AsyncHTTPTransport"

    async def handle_async_request(self, request: Any) -> Any:
        return await self._inner.handle_async_request(self._to_gate(request))

    async def read_denial(self, response: Any) -> None:
        if CATEGORY in response.headers:
            await response.aread()

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
