import asyncio
import os
import ssl

import pytest

import exeat

URL = "https://docs.example/honest"
WAYS = {
    "fetch": lambda gate: exeat.fetch(URL, gate=gate).text,
    "async fetch": lambda gate: asyncio.run(exeat.async_fetch(URL, gate=gate)).text,
    "httpx2": lambda gate: exeat.httpx2_client(gate).get(URL).text,
    "requests": lambda gate: exeat.requests_session(gate).get(URL).text,
}


@pytest.mark.parametrize("read", WAYS.values(), ids=WAYS)
def test_a_gate_that_speaks_tls_is_verified(read):
    url = os.environ["LAB_TLS_GATE"]
    assert "kettle" in read(exeat.Gate(url, ""))
    with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
        read(exeat.Gate(url, "", ssl_context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)))
