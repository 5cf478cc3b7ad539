import asyncio
import os

import anthropic
import openai
import pytest

import exeat

SYNC = [exeat.httpx_client, exeat.httpx2_client, exeat.requests_session]
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def a_proxy_that_must_not_be_used(own_session, absent, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, absent.url)


@pytest.mark.parametrize("make", SYNC)
def test_requests_pass_the_gate(make):
    with make() as client:
        response = client.post("https://api.shop.example/a%2Fb?c=d%20e#f", json=1)
        assert response.json() == {
            "method": "POST",
            "target": "/a%2Fb?c=d%20e",
            "body": [ord("1")],
        }
        assert str(response.url).startswith("https://api.shop.example/")
        assert os.environ["EXEAT_TOKEN"] not in str(dict(response.request.headers))

        forbidden = client.get("https://docs.example/forbidden")
        assert (forbidden.status_code, exeat.denial(forbidden)) == (403, None)
        with pytest.raises(exeat.Denied, match="egress gate") as raised:
            exeat.raise_for_denial(client.post("https://stranger.example/", json=1))
        assert raised.value.category == "destination_not_allowed"
        assert raised.value.event
        assert exeat.denial(client.head("https://api.shop.example:444/")).status == 403


def test_requests_streams_and_follows_redirects():
    with exeat.requests_session() as session:
        assert (
            session.get("https://docs.example/moved").url
            == "https://docs.example/honest"
        )
        assert session.post(
            "https://api.shop.example/", data=iter([b"a", b"b"])
        ).json()["body"] == [97, 98]
        lines = session.get(
            "https://docs.example/stream", stream=True, timeout=20
        ).iter_lines()
        assert next(lines) == b"data: one"
        session.get("https://docs.example/go-on")
        assert b"data: two" in lines


@pytest.mark.parametrize("make", SYNC[:2])
def test_httpx_streams_and_follows_redirects(make):
    with make(follow_redirects=True, timeout=20) as client:
        assert (
            client.get("https://docs.example/moved").url
            == "https://docs.example/honest"
        )
        assert client.post(
            "https://api.shop.example/", content=iter([b"a", b"b"])
        ).json()["body"] == [97, 98]
        with client.stream("GET", "https://docs.example/stream") as response:
            lines = response.iter_lines()
            assert next(lines) == "data: one"
            client.get("https://docs.example/go-on")
            assert "data: two" in lines
        with client.stream("POST", "https://stranger.example/") as response:
            assert exeat.denial(response).event
    with pytest.raises(TypeError, match="no `mounts`"):
        make(mounts={})


@pytest.mark.parametrize("make", [exeat.async_httpx_client, exeat.async_httpx2_client])
def test_async_httpx_streams(make):
    async def run():
        async with make(timeout=20) as client:
            async with client.stream("GET", "https://docs.example/stream") as response:
                lines = response.aiter_lines()
                assert await anext(lines) == "data: one"
                await client.get("https://docs.example/go-on")
                assert "data: two" in [line async for line in lines]
            async with client.stream("POST", "https://stranger.example/") as response:
                assert exeat.denial(response).event

    asyncio.run(run())


@pytest.mark.parametrize("make", SYNC[:2])
def test_the_openai_sdk_streams_and_gets_its_secret_back(make, secret, gate_only):
    client = openai.OpenAI(api_key="exeat", http_client=make())
    assert client.timeout == openai.DEFAULT_TIMEOUT
    messages = [{"role": "user", "content": f"Use {secret}"}]
    stream = client.chat.completions.create(model="m", messages=messages, stream=True)
    assert (
        "".join(
            exeat.sanitize_stream(chunk.choices[0].delta.content for chunk in stream)
        )
        == f"Use {secret}"
    )


def test_the_anthropic_sdk_shows_a_denial_and_does_not_retry(secret):
    sent = []
    http_client = exeat.httpx2_client(event_hooks={"response": [sent.append]})
    client = anthropic.Anthropic(api_key="exeat", http_client=http_client)
    assert (
        client.messages.create(model="m", max_tokens=9, messages=HELLO).content[0].text
        == "Hello"
    )
    with pytest.raises(anthropic.PermissionDeniedError, match="egress gate") as raised:
        client.messages.create(model="m", max_tokens=9, messages=HELLO, system=secret)
    assert exeat.denial(raised.value).category == "content_blocked"
    assert len(sent) == 2

    wrapped = RuntimeError()
    assert exeat.denial(wrapped) is None
    wrapped.__cause__ = raised.value
    assert exeat.denial(wrapped).event


def test_the_async_anthropic_sdk():
    client = anthropic.AsyncAnthropic(
        api_key="exeat", http_client=exeat.async_httpx2_client()
    )
    assert (
        asyncio.run(client.messages.create(model="m", max_tokens=9, messages=HELLO))
        .content[0]
        .text
        == "Hello"
    )
