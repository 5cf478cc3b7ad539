"""The session of requests, apart so that only its users import that."""

from typing import Any

from requests import PreparedRequest, Response, Session
from requests.adapters import HTTPAdapter
from requests.utils import urldefragauth

from ._gate import Gate


def session(gate: Gate) -> Session:
    made, adapter = Session(), _Adapter(gate)
    made.trust_env = False
    made.mount("http://", adapter)
    made.mount("https://", adapter)
    return made


class _Adapter(HTTPAdapter):
    def __init__(self, gate: Gate) -> None:
        super().__init__()
        self._gate = gate

    def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        to_gate = request.copy()
        to_gate.headers.update(self._gate._credentials("Proxy-Authorization"))
        try:
            return super().send(to_gate, *args, **kwargs)
        finally:
            # Responses and errors keep the request, and get logged.
            to_gate.headers.pop("Proxy-Authorization", None)

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        tls = self._gate._tls
        return self.poolmanager.connection_from_url(
            self._gate.url, {"ssl_context": tls} if tls else None
        )

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The gate verifies the site, and its own certificate is a matter for `Gate`."""

    def request_url(self, request: PreparedRequest, proxies: object) -> str:
        return urldefragauth(request.url or "")
