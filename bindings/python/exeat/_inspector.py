"""Checks of text in this process, which need no gate."""

from collections.abc import AsyncIterator, Iterable, Iterator
from os import PathLike
from typing import AnyStr, overload

from . import _native
from ._errors import PromptNotAllowed, Unreadable
from ._sanitizer import AsyncPieces, Links, Pieces, Sanitizer, allowing, strings
from ._values import Classification, Finding, Reason


class Inspector:
    """The checks under a policy's secrets, canaries, patterns, excuses and links.

    `agent` need not be named if it is the only one. With no policy, the rules are the built-in ones.
    Threads may share an inspector.
    """

    def __init__(
        self, policy: str | PathLike[str] | None = None, agent: str | None = None
    ) -> None:
        if policy is not None:
            self._rules = _native.Inspector.of_policy(policy, agent)
        elif agent is None:
            self._rules = _native.Inspector.built_in()
        else:
            raise TypeError("`agent` needs a `policy`")

    def scan(
        self, text: str | bytes, classes: Iterable[str] | None = None
    ) -> list[Finding]:
        """Finds secrets, internal coordinates and personal data, through base64, escapes and archives.

        No `classes` means all but `injection`.
        """
        return list(
            map(Finding._make, self._rules.scan(text, strings("classes", classes)))
        )

    def redact(self, text: AnyStr, classes: Iterable[str] | None = None) -> AnyStr:
        """Puts a placeholder in place of each thing that `scan` finds, or raises `Unredactable`."""
        return self._rules.redact(text, strings("classes", classes))

    def sanitize(self, markdown: str) -> str:
        """The markdown without whatever would load, or link to, a URL that the agent's output may not."""
        return self._rules.sanitize(markdown)

    def sanitizer(self) -> Sanitizer:
        """The same for a message that arrives in pieces."""
        sanitizer = Sanitizer()
        sanitizer._message = self._rules.sanitizer()
        return sanitizer

    def classify_messages(self, messages: object) -> Classification:
        """What a gate would do with a prompt: a string, any SDK's messages, or a whole request."""
        return self._classify(messages)[0]

    def assert_prompt_allowed(self, messages: object) -> None:
        """Raises `PromptNotAllowed`, a `PermissionError`, unless the prompt may be sent as it is."""
        (action, reasons), sentence = self._classify(messages)
        if action != "allow":
            error = PromptNotAllowed(sentence, category="content_blocked")
            error.reasons = reasons
            raise error

    def _classify(self, messages: object) -> tuple[Classification, str]:
        from ._plain import as_json, plain

        prompt = plain(messages)
        if not isinstance(prompt, str | list | dict):
            raise Unreadable(f"expected messages, not {type(messages).__name__}")
        action, reasons, sentence = self._rules.classify(as_json(prompt))
        return Classification(action, list(map(Reason._make, reasons))), sentence


_built_in = Inspector()
scan = _built_in.scan
redact = _built_in.redact
classify_messages = _built_in.classify_messages
assert_prompt_allowed = _built_in.assert_prompt_allowed


def sanitize(markdown: str, images: Iterable[str] = (), links: Links = ()) -> str:
    """Makes markdown that loads nothing and links nowhere when it is drawn.

    Images and links stay if they start with one of these URLs and hold no finding. `links="any"`
    keeps all links, though a click or a chat's preview can then carry data out.
    """
    return allowing(images, links).sanitize(markdown)


@overload
def sanitize_stream(
    pieces: AsyncPieces, images: Iterable[str] = (), links: Links = ()
) -> AsyncIterator[str]: ...
@overload
def sanitize_stream(
    pieces: Pieces, images: Iterable[str] = (), links: Links = ()
) -> Iterator[str]: ...
def sanitize_stream(
    pieces: Pieces | AsyncPieces, images: Iterable[str] = (), links: Links = ()
) -> Iterator[str] | AsyncIterator[str]:
    """As `sanitize`, for the pieces of one message. An async iterable gives an async iterator."""
    return Sanitizer(images, links).stream(pieces)
