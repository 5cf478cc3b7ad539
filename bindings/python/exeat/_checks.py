"""The steps of a guarded call, written once for tools that are async and those that are not."""

import inspect
import warnings
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, Literal, TypeVar

from ._arguments import Parameters
from ._calls import async_call, call, not_a_gate
from ._errors import Denied, Error, Failed, GateError, Unreachable
from ._gate import Gate
from ._guard import Detector
from ._plain import as_json, is_a, showable, shown

T = TypeVar("T")
Step = Callable[[], Any]
Steps = Generator[Step, Any, T]
"""Yields each thing to call. It is sent the outcome, awaited if need be, or thrown the exception."""

# LangGraph pauses for a person by raising one.
_SIGNALS = {("langgraph", "GraphBubbleUp")}


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


def _told(error: Exception) -> str:
    """LangGraph shows the repr, which may hold more than the message, as a group's does."""
    message = str(error)
    is_all = repr(error) == f"{type(error).__name__}({message!r})"
    return message if is_all else f"{message}\n{error!r}"


class Checks:
    def __init__(
        self,
        tool: Callable[..., Any],
        name: str,
        gate: Gate | None,
        detector: Detector | None,
        fail_open: bool,
        ignored: tuple[str, ...],
        workflow: str | None,
    ) -> None:
        if not inspect.isroutine(tool) and (
            not callable(tool) or hasattr(tool, "args_schema")
        ):
            raise TypeError(
                "guard takes a function: put it below the framework's decorator"
            )
        if inspect.isgeneratorfunction(tool) or inspect.isasyncgenfunction(tool):
            raise TypeError(
                "a generator cannot be guarded, since its result is checked whole"
            )
        if is_async(detector) and not is_async(tool):
            raise TypeError("an async detector needs an async tool")
        self._tool, self._name, self._parameters = tool, name, Parameters(tool, ignored)
        self._gate, self._call = gate, async_call if is_async(tool) else call
        self._detector, self._fail_open, self._workflow = detector, fail_open, workflow

    def run(self, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        steps = self._steps(args, kwargs)
        resume: Step = partial(next, steps)
        while True:
            try:
                step = resume()
            except StopIteration as end:
                return end.value
            try:
                resume = partial(steps.send, step())
            except Exception as error:  # noqa: BLE001 (the steps decide)
                resume = partial(steps.throw, error)

    async def async_run(
        self, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        steps = self._steps(args, kwargs)
        resume: Step = partial(next, steps)
        while True:
            try:
                step = resume()
            except StopIteration as end:
                return end.value
            try:
                outcome = step()
                resume = partial(
                    steps.send,
                    await outcome if inspect.isawaitable(outcome) else outcome,
                )
            except Exception as error:  # noqa: BLE001 (the steps decide)
                resume = partial(steps.throw, error)

    def _steps(
        self, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> Steps[object]:
        gate, arguments = self._gate or Gate(), self._parameters.bind(args, kwargs)
        answer = yield from self._ask(gate, "args", arguments.sent, ("allow", "redact"))
        if answer.get("action") == "redact":
            arguments.redact(answer["args"])
        yield from self._detect("args", arguments.sent)

        run = arguments.applied_to(self._tool)
        try:
            result = yield run
        except Exception as error:
            if isinstance(error, GateError) or is_a(type(error), _SIGNALS):
                raise
            # Frameworks show a model the message, which may quote what the tool read.
            try:
                warning = yield from self._screen(gate, _told(error))
            except GateError as withheld:
                raise withheld from None
            if warning:
                raise Error(f"{warning}\n\n{error}") from error
            raise

        whole, seen = showable(result), shown(result)
        checked = as_json(whole)
        if warning := (yield from self._screen(gate, whole)):
            return f"{warning}\n\n{seen if isinstance(seen, str) else as_json(seen)}"
        # Another thread or task may have added to it meanwhile.
        return result if as_json(showable(result)) == checked else seen

    def _screen(self, gate: Gate, result: object) -> Steps[str | None]:
        answer = yield from self._ask(
            gate, "result", result, ("allow", "label", "unchecked")
        )
        yield from self._detect("result", result)
        return answer.get("warning")

    def _ask(
        self, gate: Gate, stage: str, value: object, passes: tuple[str, ...]
    ) -> Steps[dict[str, Any]]:
        question = {"tool": self._name, stage: value, "workflow": self._workflow}
        try:
            answer: dict[str, Any] = yield partial(
                self._call, gate, "/v1/guard", question
            )
        except Failed as failure:
            # An answer that never came may have been a denial, or a wait for a person.
            if failure.status is None and not isinstance(failure, Unreachable):
                raise
            self._fail(failure)
            return {}
        if answer.get("action") not in passes:
            raise not_a_gate(gate)
        return answer

    def _detect(self, stage: Literal["args", "result"], value: object) -> Steps[None]:
        if self._detector is None:
            return
        try:
            is_refused = bool((yield partial(self._detector, value, stage)))
        except Denied:
            raise
        except Exception as cause:  # noqa: BLE001 (it is the cause of the failure)
            # Its message could quote the value.
            failure = Failed(f"the detector failed on the {stage} of {self._name}")
            failure.__cause__ = cause
            self._fail(failure)
            return
        if is_refused:
            raise Denied(
                f"the detector refused the {stage} of {self._name}. This is policy: do not look for another route.",
                category="content_blocked" if stage == "args" else "response_blocked",
            )

    def _fail(self, failure: Failed) -> None:
        if not self._fail_open:
            raise failure
        warnings.warn(
            f"{self._name} goes on unchecked: {failure}", RuntimeWarning, stacklevel=1
        )
