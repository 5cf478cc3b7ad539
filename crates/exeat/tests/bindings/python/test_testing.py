import asyncio
import contextlib
import socket

import httpx2
import openai
import pytest
import requests

import exeat
from exeat.testing import Bypassed, GateOnly

STRANGER = "https://stranger.example/"


def by_the_sdk():
    openai.OpenAI(api_key="exeat", base_url=STRANGER, max_retries=0).models.list()


@pytest.mark.parametrize(
    "send",
    [
        by_the_sdk,
        lambda: requests.get(STRANGER),
        lambda: asyncio.run(httpx2.AsyncClient().get(STRANGER)),
    ],
)
def test_a_swallowed_bypass_still_fails(send):
    with (
        pytest.raises(Bypassed, match=r"stranger\.example:443"),
        GateOnly(),
        contextlib.suppress(Exception),
    ):
        send()


def test_an_address_needs_no_lookup_to_be_stopped():
    address = (socket.gethostbyname("stranger.example"), 443)
    with (
        socket.socket() as connection,
        pytest.raises(Bypassed, match=address[0]),
        GateOnly(),
    ):
        connection.connect(address)


def test_a_connection_from_before_is_stopped_and_works_again_after():
    with httpx2.Client() as client:
        client.get("https://docs.example/honest")
        with pytest.raises(Bypassed), GateOnly():
            client.get("https://docs.example/honest")
        assert client.get("https://docs.example/honest").status_code == 200


def test_the_gate_and_allowed_servers_are_reached(gate_only, answering):
    assert asyncio.run(exeat.async_fetch("https://docs.example/honest")).status == 200
    own = answering(b"HTTP/1.1 204 No Content\r\n\r\n")
    gate_only.allow("localhost", own.address[1])
    assert requests.get(own.url).status_code == 204


def test_the_fixture_fails_the_test_itself(pytester):
    pytester.makepyfile(f"""
        import contextlib, exeat, requests

        def test_through(gate_only):
            exeat.requests_session().get("https://docs.example/honest")

        def test_round(gate_only):
            with contextlib.suppress(Exception):
                requests.get("{STRANGER}")
    """)
    result = pytester.runpytest_inprocess("-p", "exeat.pytest_plugin")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*on its way to stranger.example:443*"])
