"""Calls to the gate's `/v1/`.

Each has a connection of its own, so threads, forks and event loops share nothing, no proxy variable
applies, and the gate sees a cancelled call go.
"""

import io
import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Any, cast

from ._denials import from_answer
from ._errors import Failed, Unreachable
from ._gate import Gate
from ._plain import as_json

_CONNECT_SECONDS = 10


def call(gate: Gate, path: str, question: Mapping[str, object]) -> dict[str, Any]:
    request = _request(gate, path, question)
    with _connecting(gate):
        connection = socket.create_connection(gate.address, _CONNECT_SECONDS)
        if gate._tls:
            connection = gate._tls.wrap_socket(
                connection, server_hostname=gate.address[0]
            )
    with _asking(gate), connection:
        connection.settimeout(gate.timeout)
        connection.sendall(request)
        with connection.makefile("rb") as stream:
            received = stream.read()
    return _answer(gate, received)


async def async_call(
    gate: Gate, path: str, question: Mapping[str, object]
) -> dict[str, Any]:
    import asyncio

    request = _request(gate, path, question)
    # Before Python 3.11, it is not the built-in one.
    with _connecting(gate, asyncio.TimeoutError):
        opening = asyncio.open_connection(*gate.address, ssl=gate._tls)
        reader, writer = await asyncio.wait_for(opening, _CONNECT_SECONDS)
    try:
        with _asking(gate, asyncio.TimeoutError):
            writer.write(request)
            received = await asyncio.wait_for(reader.read(), gate.timeout)
    finally:
        writer.transport.abort()
    return _answer(gate, received)


@contextmanager
def _connecting(gate: Gate, timeout: type[Exception] = TimeoutError) -> Iterator[None]:
    try:
        yield
    except (OSError, timeout) as error:
        raise Unreachable(
            f"exeat, the egress gate, cannot be reached at {gate.url}: {error!r}"
        ) from error


@contextmanager
def _asking(gate: Gate, timeout: type[Exception] = TimeoutError) -> Iterator[None]:
    try:
        yield
    except (OSError, timeout) as error:
        raise Failed(
            f"exeat, the egress gate at {gate.url}, did not answer: {error!r}"
        ) from error


def _request(gate: Gate, path: str, question: Mapping[str, object]) -> bytes:
    body = as_json(question)
    headers = {
        "Host": gate.url.partition("://")[2],
        "Connection": "close",
        "Content-Type": "application/json",
        "Content-Length": len(body),
        **gate._credentials("Authorization"),
    }
    lines = (f"{name}: {value}" for name, value in headers.items())
    return "\r\n".join([f"POST {path} HTTP/1.1", *lines, "", body]).encode()


class _Received(io.BytesIO):
    """Stands in for the socket that `HTTPResponse` reads."""

    def makefile(self, mode: str) -> io.BytesIO:
        return self


def _answer(gate: Gate, received: bytes) -> dict[str, Any]:
    response = HTTPResponse(cast(socket.socket, _Received(received)))
    try:
        response.begin()
        body = response.read()
        if error := from_answer(response.status, response.headers, body):
            raise error
        if response.status == 200 and isinstance(answer := json.loads(body), dict):
            return answer
    except (HTTPException, ValueError):
        pass
    raise not_a_gate(gate)


def not_a_gate(gate: Gate) -> Failed:
    # The answer is not quoted, as a server could echo the token.
    return Failed(
        f"the answer from {gate.url} broke off, or is not that of an exeat gate"
    )
