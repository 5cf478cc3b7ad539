"""What the checks give back."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """What was found and where. It never holds the value."""

    class_: str
    """`secret`, `canary`, `internal`, `pii` or `injection`."""
    rule: str
    """Such as `github-token`."""
    start: int
    """`text[start:end]` is the value, or the encoding that holds it."""
    end: int
    line: int
    """Counted from 1."""
    file: str | None
    """Within an archive."""


class Reason(NamedTuple):
    """The findings of one rule."""

    class_: str
    rule: str
    action: str
    """`label`, which stops nothing, or `redact`, `hold` or `block`."""
    occurrences: int


class Classification(NamedTuple):
    """What a gate would do with a prompt on its way to a model provider."""

    action: Literal["allow", "redact", "hold", "block"]
    reasons: list[Reason]
    """The gravest first."""


class Removal(NamedTuple):
    """Something that the sanitizer took out."""

    kind: str
    """`image`, `link`, `html`, `diagram` or `math`."""
    url: str | None
