"""`@guard`: the gate's decision for a tool that is not HTTP."""

from collections.abc import Awaitable, Callable, Iterable
from functools import wraps
from typing import Any, Literal, TypeVar, cast

from ._errors import Denied
from ._gate import Gate
from ._sanitizer import strings

Tool = TypeVar("Tool", bound=Callable[..., Any])
Detector = Callable[[Any, Literal["args", "result"]], bool | Awaitable[bool]]


def guard(
    name: str,
    *,
    gate: Gate | None = None,
    detector: Detector | None = None,
    fail_open: bool = False,
    on_denial: Callable[[Denied], object] | None = None,
    ignore: Iterable[str] = (),
    workflow: str | None = None,
) -> Callable[[Tool], Tool]:
    """Has the gate check a tool's arguments before it runs, and its result before a model sees it.

    Args:
        name: As the policy lists it under `tools`.
        gate: By default, the one that the environment names at each call.
        detector: Your own check of what the gate has let through. It gets the value as plain data,
            and `"args"` or `"result"`, and returns true to refuse.
        fail_open: Go on, with a warning, if the gate cannot be reached or says that it failed, or
            if the detector raises. A denial still stands.
        on_denial: What it returns takes the place of `Denied`. With `str`, the model gets the message.
        ignore: Parameters that your program fills in, and not the model. The context that the
            usual frameworks pass need not be named.
        workflow: A tag for the record.
    """
    if not isinstance(name, str):
        raise TypeError('guard takes the name of the tool: @guard("send_email")')
    ignored = strings("ignore", ignore)

    def decorate(tool: Tool) -> Tool:
        from ._checks import Checks, is_async

        checks = Checks(tool, name, gate, detector, fail_open, ignored, workflow)

        def guarded(*args: object, **kwargs: object) -> object:
            try:
                return checks.run(args, kwargs)
            except Denied as denied:
                if on_denial is None:
                    raise
                return on_denial(denied)

        async def async_guarded(*args: object, **kwargs: object) -> object:
            try:
                return await checks.async_run(args, kwargs)
            except Denied as denied:
                if on_denial is None:
                    raise
                instead = on_denial(denied)
                return await instead if isinstance(instead, Awaitable) else instead

        return cast(Tool, wraps(tool)(async_guarded if is_async(tool) else guarded))

    return decorate
