"""Which of a tool's arguments a model chose."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from ._errors import Unreadable
from ._plain import argument, as_json, edited, is_a

# What frameworks fill in themselves. A model's JSON cannot become one of these.
_CONTEXT = {
    ("agents", "RunContextWrapper"),
    ("langchain_core", "BaseCallbackManager"),
    ("langchain_core", "BaseRunManager"),
    ("langchain_core", "InjectedToolArg"),
    ("langchain_core", "RunnableConfig"),
    ("langchain_core", "_DirectlyInjectedToolArg"),
    ("mcp", "Context"),
}


class Parameters:
    def __init__(self, tool: Callable[..., Any], ignored: tuple[str, ...]) -> None:
        self._tool, self._signature = tool, inspect.signature(tool)
        names = list(self._signature.parameters)
        if unknown := set(ignored).difference(names):
            raise TypeError(f"the tool has no parameter `{min(unknown)}` to ignore")
        self._ignored = ignored
        self._receiver = {"self", "cls"}.intersection(names[:1])

    def bind(self, args: tuple[object, ...], kwargs: dict[str, object]) -> "Arguments":
        bound = self._signature.bind(*args, **kwargs)
        chosen = [
            name
            for name, value in bound.arguments.items()
            if name not in self._context
            and not is_a(type(value), _CONTEXT)
            and not (name in self._receiver and _can_receive(name, value))
        ]
        return Arguments(bound, chosen)

    @cached_property
    def _context(self) -> set[str]:
        """Found at the first call, when the names in annotations are defined."""
        names, scope = (
            set(self._ignored),
            getattr(inspect.unwrap(self._tool), "__globals__", {}),
        )
        for name, parameter in self._signature.parameters.items():
            alone = SimpleNamespace(__annotations__={name: parameter.annotation})
            # One that only a type checker can read is taken for the model's, and so is checked.
            with suppress(NameError, AttributeError, TypeError, SyntaxError):
                if _marks_context(
                    get_type_hints(alone, scope, include_extras=True)[name]
                ):
                    names.add(name)
        return names


def _can_receive(name: str, value: object) -> bool:
    """A plain function may give these names to what a model chooses."""
    if name == "cls":
        return isinstance(value, type)
    return type(value).__module__ != "builtins"


def _marks_context(hint: object) -> bool:
    origin = get_origin(hint)
    if origin is Annotated:
        return any(map(_marks_context, get_args(hint)))
    if origin in (Union, UnionType):
        return all(
            _marks_context(choice)
            for choice in get_args(hint)
            if choice is not type(None)
        )
    kind = origin or hint
    return is_a(kind if isinstance(kind, type) else type(kind), _CONTEXT)


class Arguments:
    """One call's. `sent` has the model's by name, with those of `**kwargs` among them."""

    def __init__(self, bound: inspect.BoundArguments, chosen: list[str]) -> None:
        self._bound = bound
        self._holders: dict[str, dict[str, Any]] = {}
        for name in chosen:
            if (
                bound.signature.parameters[name].kind
                is not inspect.Parameter.VAR_KEYWORD
            ):
                self._holders[name] = bound.arguments
            elif self._holders.keys().isdisjoint(extra := bound.arguments[name]):
                self._holders |= dict.fromkeys(extra, extra)
            else:
                raise Unreadable("two arguments have the same name")
        self.sent = self._read()
        self._checked = as_json(self.sent)

    def _read(self) -> dict[str, Any]:
        try:
            return {name: argument(held[name]) for name, held in self._holders.items()}
        except Unreadable as error:
            raise Unreadable(
                f"{error}. If no model chooses that argument, name it in `ignore`."
            ) from None

    def _require_unchanged(self) -> None:
        """Other threads and tasks run during a check, which may wait for a person."""
        if as_json(self._read()) != self._checked:
            raise Unreadable("an argument changed while it was being checked")

    def redact(self, redacted: dict[str, Any]) -> None:
        self._require_unchanged()
        values = {name: holder[name] for name, holder in self._holders.items()}
        changed = edited(values, self.sent, redacted)
        for (name, holder), (new_name, value) in zip(
            self._holders.items(), changed.items(), strict=True
        ):
            # A name in `**kwargs` may be redacted too.
            del holder[name]
            holder[new_name] = value
        self._holders = dict(zip(changed, self._holders.values(), strict=True))
        self.sent, self._checked = redacted, as_json(self._read())

    def applied_to(self, tool: Callable[..., Any]) -> Callable[[], Any]:
        self._require_unchanged()
        return partial(tool, *self._bound.args, **self._bound.kwargs)
