"""The package's exceptions. No message holds a value that was found, or a token."""

from collections.abc import Sequence

from ._values import Reason


class Error(Exception):
    """The base of all the others."""


class PolicyError(Error, ValueError):
    """The policy, a key that it names, or a URL to allow cannot be used."""


class Unreadable(Error, ValueError):
    """A prompt, an argument or a result cannot be read, and so has not been checked."""


class Unredactable(Error, ValueError):
    """The text holds something that cannot be taken out, so none of it is given back."""


class GateError(Error):
    """A refusal or a failure. The message is written for a model to read."""

    def __init__(
        self,
        message: str,
        *,
        category: str = "unavailable",
        status: int | None = None,
        event: str | None = None,
        hold: str | None = None,
        retry_after: int | None = None,
    ) -> None:
        super().__init__(message)
        self.category = category
        """Such as `destination_not_allowed`."""
        self.status = status
        """The HTTP status, if this is the gate's answer."""
        self.event = event
        """For `exeat audit show --event`."""
        self.hold = hold
        """For `exeat hold approve`."""
        self.retry_after = retry_after
        """In seconds."""


class Denied(GateError, PermissionError):
    """The policy does not allow it."""


class Held(Denied):
    """It waits for a person. Once they approve `hold`, the same call passes once."""


class Limited(Denied):
    """A rate or a budget is spent for `retry_after` seconds."""


class PromptNotAllowed(Denied):
    """A gate would not send this prompt as it is."""

    reasons: Sequence[Reason] = ()


class Failed(GateError, ConnectionError):
    """The gate, the site behind it or a detector could not finish."""


class Unreachable(Failed):
    """No connection to the gate could be made, so nothing was asked."""
