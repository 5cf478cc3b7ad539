"""The gate's own answers, as typed errors."""

from typing import Any

from ._errors import Denied, Failed, GateError, Held, Limited

CATEGORY = "exeat-category"


def denial(source: object) -> GateError | None:
    """The gate's refusal or failure, if a response is one or an exception came of one.

    It takes responses of httpx, httpx2 and requests, and what SDKs and frameworks raise for them.
    """
    seen = set()
    while isinstance(source, BaseException) and id(source) not in seen:
        if isinstance(source, GateError):
            return source
        if found := denial(getattr(source, "response", None)):
            return found
        seen.add(id(source))
        source = source.__cause__
    response: Any = source
    if hasattr(response, "status_code") and CATEGORY in response.headers:
        return from_answer(response.status_code, response.headers, response.content)
    return None


def raise_for_denial(response: object) -> None:
    """Raises what `denial` finds. A site's own 403 is not that."""
    if error := denial(response):
        raise error


def from_answer(status: int, headers: Any, body: bytes) -> GateError | None:
    import json

    if not (category := headers.get(CATEGORY)):
        return None
    try:
        told = json.loads(body)["error"]
    except ValueError:
        # An answer to HEAD has no body, and git gets text.
        told = {}
    kind: type[GateError] = Denied
    if status >= 500:
        kind = Failed
    elif status == 429:
        kind = Limited
    elif category == "held_for_review":
        kind = Held
    return kind(
        told.get(
            "message", f"exeat, the egress gate, stopped this request: {category}"
        ),
        category=category,
        status=status,
        event=told.get("event"),
        hold=told.get("hold"),
        retry_after=int(wait) if (wait := headers.get("retry-after")) else None,
    )
