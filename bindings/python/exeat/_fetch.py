"""The broker: a URL that a model chose, as text that is fit to show it."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from ._errors import Unreadable
from ._gate import Gate
from ._values import Reason

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Options(TypedDict, total=False):
    """A limit is a number of seconds or bytes, or is written as in the policy. It can only be lowered."""

    method: str
    headers: Mapping[str, str] | Sequence[tuple[str, str]]
    body: object
    purpose: str
    workflow: str
    raw: bool
    start_index: int
    max_length: int
    max_redirects: int
    max_response: int | str
    connect_timeout: float | str
    idle_timeout: float | str
    timeout: float | str


class Page(NamedTuple):
    """A site's answer, whatever its status. All of it is untrusted."""

    status: int
    url: str
    """Where it came from, after `redirects`."""
    redirects: list[str]
    location: str | None
    content_type: str | None
    size: int
    """Of the site's body, in bytes."""
    text: str | None
    """HTML and PDF come as what a person would see. Binary data comes in `body`."""
    body: bytes | None
    next_index: int | None
    """The `start_index` of the next page, if there is one."""
    findings: list[Reason]
    """What looks like instructions aimed at a model."""
    unchecked: bool
    """The operator's detector failed, and the policy lets that pass."""
    event: str
    for_model: str
    """The text in a frame that the site cannot close, after any warning. It is also `str(page)`."""

    def __str__(self) -> str:
        return self.for_model


def fetch(url: str, *, gate: Gate | None = None, **options: Unpack[Options]) -> Page:
    """Has the gate fetch a URL. Raises `Denied` or `Failed`.

    A `body` is a string, bytes, or what `json.dumps` takes.
    """
    from ._calls import call

    gate = gate or Gate()
    return _page(gate, call(gate, "/v1/fetch", _question(url, options)))


async def async_fetch(
    url: str, *, gate: Gate | None = None, **options: Unpack[Options]
) -> Page:
    """As `fetch`, under asyncio."""
    from ._calls import async_call

    gate = gate or Gate()
    return _page(gate, await async_call(gate, "/v1/fetch", _question(url, options)))


def _question(url: str, options: Options) -> Any:
    import json

    from ._plain import plain

    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"fetch has no option `{min(unknown)}`")
    question = {"url": url, **options}
    if isinstance(body := options.get("body"), bytes | bytearray | memoryview):
        question |= {
            "body": None,
            "body_base64": b2a_base64(body, newline=False).decode(),
        }
    else:
        # `plain` would send the site a model's excluded and secret fields.
        try:
            json.dumps(body, allow_nan=False)
        except (TypeError, ValueError):
            raise Unreadable("`body` takes a string, bytes or JSON's types") from None
    return plain(question)


def _page(gate: Gate, answer: dict[str, Any]) -> Page:
    from ._calls import not_a_gate

    if "frame" not in answer:
        raise not_a_gate(gate)
    frame, encoded = answer["frame"], answer["body_base64"]
    return Page(
        status=answer["status"],
        url=answer["url"],
        redirects=answer["redirects"],
        location=answer["location"],
        content_type=answer["content_type"],
        size=answer["bytes"],
        text=answer["text"],
        body=None if encoded is None else a2b_base64(encoded),
        next_index=answer["next_index"],
        findings=[
            Reason(found["class"], found["rule"], found["action"], found["count"])
            for found in answer["findings"]
        ],
        unchecked=answer["unchecked"],
        event=answer["event"],
        for_model=frame["before"] + (answer["text"] or "") + frame["after"],
    )
