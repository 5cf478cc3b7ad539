"""For tests: proof that nothing went round the gate."""

import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, final
from unittest.mock import patch

from ._errors import Error
from ._gate import Gate

_INTERNET = (socket.AF_INET, socket.AF_INET6)
# A connection that a client kept from earlier raises no audit event.
_SENDERS = {
    socket.socket: ("send", "sendall", "sendmsg"),
    ssl.SSLSocket: ("send", "write"),
}

_watching: list["GateOnly"] = []


class Bypassed(Error, AssertionError):
    """Something was about to leave by another way than the gate."""


@final
class GateOnly:
    """Within it, Python's sockets reach only the gate, in every thread.

    Any other connection, send or `getaddrinfo` raises `Bypassed` before it happens. So does the end of the
    block, in case a client swallowed that. Child processes and native sockets are not seen.
    """

    def __init__(self, gate: Gate | None = None) -> None:
        self._allowed: set[tuple[str, int]] = set()
        self._stopped: list[str] = []
        self._undo = ExitStack()
        self.allow(*(gate or Gate()).address)

    def allow(self, host: str, port: int) -> None:
        """Lets the test reach one more server, such as its database."""
        self._allowed.add((host, port))
        found = socket.getaddrinfo(host, port)
        self._allowed.update((str(address[0]), port) for *_, address in found)

    def check(self) -> None:
        """Raises `Bypassed` for what has been stopped since the last check."""
        stopped, self._stopped = self._stopped, []
        if stopped:
            raise _bypassed(", ".join(dict.fromkeys(stopped)))

    def __enter__(self) -> "GateOnly":
        _listen()
        _watching.append(self)
        self._undo.callback(_watching.remove, self)
        for kind, names in _SENDERS.items():
            for name in filter(lambda name: hasattr(kind, name), names):
                self._undo.enter_context(
                    patch.object(kind, name, self._checking(getattr(kind, name)))
                )
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()
        self.check()

    def _checking(self, send: Callable[..., object]) -> Callable[..., object]:
        def checked(
            connection: socket.socket, *args: object, **kwargs: object
        ) -> object:
            # An allowed server may run in this process, and answer.
            if (
                connection.family in _INTERNET
                and connection.getsockname()[:2] not in self._allowed
            ):
                with suppress(OSError):
                    self._admit(*connection.getpeername()[:2])
            return send(connection, *args, **kwargs)

        return checked

    def _admit(self, host: str | bytes, port: int | str | None) -> None:
        host = host.decode() if isinstance(host, bytes) else host
        # A lookup need not name a port.
        if not any(
            host == known and (not port or str(port) == str(at))
            for known, at in self._allowed
        ):
            place = f"{host}:{port}" if port else host
            self._stopped.append(place)
            raise _bypassed(place)


def _bypassed(places: str) -> Bypassed:
    return Bypassed(f"stopped on its way to {places}, since it did not pass the gate")


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one for all."""
    sys.addaudithook(_audit)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not _watching:
        return
    if event == "socket.getaddrinfo" and args[0]:
        host, port = args[:2]
    elif event == "socket.gethostbyname":
        host, port = args[0], None
    elif (
        event in ("socket.connect", "socket.sendto", "socket.sendmsg")
        and args[0].family in _INTERNET
        and args[1]
    ):
        host, port = args[1][:2]
    else:
        return
    for watcher in _watching:
        watcher._admit(host, port)
