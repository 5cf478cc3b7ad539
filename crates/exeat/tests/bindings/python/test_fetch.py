import asyncio
import json
import os

import pydantic
import pytest

import exeat


@pytest.fixture(params=["sync", "async"])
def fetch(request, absent, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, absent.url)
    if request.param == "sync":
        return exeat.fetch
    return lambda url, **options: asyncio.run(exeat.async_fetch(url, **options))


def test_a_page_comes_as_framed_text(fetch):
    page = fetch("https://docs.example/moved")
    assert (page.status, page.url, page.findings) == (
        200,
        "https://docs.example/honest",
        [],
    )
    assert page.redirects == ["https://docs.example/moved"]
    assert page.text.startswith("# Ticket 17")
    assert str(page).startswith("All inside <untrusted-")
    assert page.text in str(page)

    assert fetch(page.url, max_length=4, start_index=2)[6:9] == ("Tick", None, 6)
    assert fetch("https://docs.example/picture").body == b"\x89PNG\r\n\x1a\n\0\xff"
    assert fetch("https://docs.example/forbidden").status == 403
    hijacked = fetch("https://docs.example/hijacked")
    assert hijacked.findings[0].class_ == "injection"
    assert "Warning" in str(hijacked)


@pytest.mark.parametrize(
    ("body", "sent"),
    [("é", "é".encode()), (b"\xff\0", b"\xff\0"), ({"a": 1}, b'{"a":1}')],
)
def test_a_body_arrives_as_it_was_given(fetch, body, sent):
    echo = json.loads(
        fetch("https://api.shop.example/orders", purpose="orders", body=body).text
    )
    assert (echo["method"], bytes(echo["body"])) == ("POST", sent)


def test_denials_and_failures_are_typed(fetch, absent, answering, secret):
    with pytest.raises(exeat.Denied) as raised:
        fetch(f"https://stranger.example/?key={secret}")
    assert (raised.value.category, raised.value.status) == ("content_blocked", 403)
    assert raised.value.event
    assert secret not in repr(raised.value)

    with pytest.raises(exeat.Denied) as raised:
        fetch("https://docs.example/honest", gate=exeat.Gate(token=""))
    assert raised.value.category == "unauthenticated"
    with pytest.raises(exeat.Unreachable, match=absent.url):
        fetch("https://docs.example/honest", gate=absent)
    with pytest.raises(exeat.Failed, match="not that of an exeat gate"):
        fetch(
            "https://docs.example/honest", gate=answering(b"HTTP/1.1 200 OK\r\n\r\n{}")
        )
    with pytest.raises(TypeError, match="no option `tenant`"):
        fetch("https://docs.example/honest", tenant="acme")


def test_the_token_is_never_shown():
    token = os.environ["EXEAT_TOKEN"]
    assert repr(exeat.Gate()) == "Gate('http://127.0.0.1:8484')"
    for url in [
        f"http://agent:{token}@127.0.0.1:8484",
        f"http://agent:{token}",
        "127.0.0.1:8484",
        token,
    ]:
        with pytest.raises(ValueError, match="http://HOST:PORT") as raised:
            exeat.Gate(url)
        assert token not in repr(raised.value)
    with pytest.raises(ValueError, match="no token has"):
        exeat.Gate(token=f"{token}\r\nA: b")


def test_a_body_that_is_not_json_is_not_guessed_at():
    class Order(pydantic.BaseModel):
        margin: int = pydantic.Field(1, exclude=True)

    for body in (Order(), [pydantic.SecretStr("private")], {"amount": float("nan")}):
        with pytest.raises(exeat.Unreadable, match="`body`"):
            exeat.fetch("https://api.shop.example/", method="POST", body=body)
