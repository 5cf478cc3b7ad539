import json
import os
import random
import socket
import string
import threading
import urllib.request

import pytest

import exeat


@pytest.fixture(scope="session")
def secret():
    return (
        "AK"
        + "IA"
        + "".join(random.Random(1).choices(string.ascii_uppercase + "234567", k=16))
    )


@pytest.fixture(scope="session")
def admin():
    def ask(path, body=None):
        headers = {
            "Authorization": f"Bearer {os.environ['LAB_ADMIN_TOKEN']}",
            "Content-Type": "application/json",
        }
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(
            urllib.request.Request(f"http://127.0.0.1:8485{path}", data, headers)
        ) as answer:
            return json.loads(answer.read() or "null")

    return ask


@pytest.fixture(autouse=True)
def own_session(admin, monkeypatch):
    """What one test reads must not mark another's session."""
    monkeypatch.setenv("EXEAT_TOKEN", admin("/v1/sessions", {"agent": "bot"})["token"])


@pytest.fixture
def strict(admin):
    return exeat.Gate(token=admin("/v1/sessions", {"agent": "strict"})["token"])


@pytest.fixture
def absent():
    """A gate on a port where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield exeat.Gate(f"http://127.0.0.1:{held.getsockname()[1]}")


@pytest.fixture
def answering():
    """Makes a gate that is some other server, which gives one request these bytes."""

    def start(answer):
        listener = socket.create_server(("127.0.0.1", 0))

        def serve():
            # Closed before the answer, or the next request could get into its queue.
            with listener:
                connection = listener.accept()[0]
            with connection:
                connection.recv(1 << 16)
                connection.sendall(answer)

        threading.Thread(target=serve, daemon=True).start()
        return exeat.Gate(f"http://127.0.0.1:{listener.getsockname()[1]}")

    return start
