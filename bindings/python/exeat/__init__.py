"""An egress firewall for AI agents.

`scan`, `redact`, `sanitize` and `classify_messages` work in this process. `fetch`, `guard` and the
HTTP clients ask a running gate, which holds the keys.
"""

from ._clients import (
    async_httpx2_client,
    async_httpx_client,
    httpx2_client,
    httpx_client,
    requests_session,
)
from ._denials import denial, raise_for_denial
from ._errors import (
    Denied,
    Error,
    Failed,
    GateError,
    Held,
    Limited,
    PolicyError,
    PromptNotAllowed,
    Unreachable,
    Unreadable,
    Unredactable,
)
from ._fetch import Page, async_fetch, fetch
from ._gate import Gate
from ._guard import guard
from ._inspector import (
    Inspector,
    assert_prompt_allowed,
    classify_messages,
    redact,
    sanitize,
    sanitize_stream,
    scan,
)
from ._native import VERSION as __version__
from ._sanitizer import Sanitizer
from ._values import Classification, Finding, Reason, Removal

__all__ = [
    "Classification",
    "Denied",
    "Error",
    "Failed",
    "Finding",
    "Gate",
    "GateError",
    "Held",
    "Inspector",
    "Limited",
    "Page",
    "PolicyError",
    "PromptNotAllowed",
    "Reason",
    "Removal",
    "Sanitizer",
    "Unreachable",
    "Unreadable",
    "Unredactable",
    "__version__",
    "assert_prompt_allowed",
    "async_fetch",
    "async_httpx2_client",
    "async_httpx_client",
    "classify_messages",
    "denial",
    "fetch",
    "guard",
    "httpx2_client",
    "httpx_client",
    "raise_for_denial",
    "redact",
    "requests_session",
    "sanitize",
    "sanitize_stream",
    "scan",
]
