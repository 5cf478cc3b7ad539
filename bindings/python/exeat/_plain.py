"""Python's values as JSON's, and back after a redaction."""

import copy
import dataclasses
import json
import math
from base64 import b64encode
from collections import deque
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterator,
    Mapping,
    ValuesView,
)
from collections.abc import Set as AbstractSet
from datetime import date, time
from enum import Enum
from typing import Any, NoReturn

from ._errors import Unreadable, Unredactable

# Their text is all that they hold.
_WRITTEN_OUT = {
    ("datetime", "timedelta"),
    ("decimal", "Decimal"),
    ("fractions", "Fraction"),
    ("ipaddress", "_IPAddressBase"),
    ("pathlib", "PurePath"),
    ("pydantic", "_BaseMultiHostUrl"),
    ("pydantic", "_BaseUrl"),
    ("pydantic_core", "Url"),
    ("uuid", "UUID"),
    # Arguments that were left out.
    ("anthropic", "NotGiven"),
    ("anthropic", "Omit"),
    ("openai", "NotGiven"),
    ("openai", "Omit"),
}

as_json = json.JSONEncoder(separators=(",", ":")).encode


def is_a(kind: type, names: AbstractSet[tuple[str, str]]) -> bool:
    """By package and class name, so that no package is imported to ask."""
    return any(
        (base.__module__.partition(".")[0], base.__name__) in names
        for base in kind.__mro__
    )


def plain(value: object) -> Any:
    """For what will be sent or acted on: all that the value holds, or `Unreadable`."""
    return _walked(value, _whole)


def shown(value: object) -> Any:
    """For what a model will be shown. Frameworks show it the `str` of what they do not know."""
    return _walked(value, _as_shown)


def _walked(value: object, other: Callable[[object], str]) -> Any:
    try:
        return _walk(value, other)
    except RecursionError:
        raise Unreadable("a value holds itself, or is nested too deeply") from None


def _walk(value: object, other: Callable[[object], str]) -> Any:
    if isinstance(value, Enum):
        return _walk(value.value, other)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, list | tuple | deque | AbstractSet | ValuesView):
        return [_walk(item, other) for item in value]
    if (members := _members(value)) is not None:
        named = {
            _name(_walk(key, other)): _walk(item, other)
            for key, item in members.items()
        }
        if len(named) < len(members):
            raise Unreadable("two keys of a mapping are the same in JSON")
        return named
    if isinstance(value, date | time):
        return value.isoformat()
    return other(value)


def _members(value: Any) -> Mapping[Any, object] | None:
    if isinstance(value, Mapping):
        return value
    # A dump would leave out or mask fields that a tool can still read.
    if is_a(type(value), {("pydantic", "BaseModel")}):
        return {**vars(value), **(getattr(value, "__pydantic_extra__", None) or {})}
    if dataclasses.is_dataclass(type(value)):
        return {
            field.name: getattr(value, field.name)
            for field in dataclasses.fields(value)
        }
    return None


def _name(key: object) -> str:
    return key if isinstance(key, str) else as_json(key)


def _whole(value: Any) -> str:
    if isinstance(value, bytes | bytearray | memoryview):
        return b64encode(value).decode()
    if is_a(type(value), _WRITTEN_OUT):
        return str(value)
    if is_a(type(value), {("pydantic", "SecretStr")}):
        return str(value.get_secret_value())
    _refuse(value)


def _as_shown(value: object) -> str:
    if isinstance(value, Iterator | AsyncIterator | Awaitable):
        _refuse(value)
    return str(value)


def _refuse(value: object) -> NoReturn:
    raise Unreadable(
        f"a value of type {type(value).__qualname__} cannot be read as JSON"
    )


def edited(value: Any, sent: Any, redacted: Any) -> Any:
    """A copy of `value`, of its own types, that has the changes between its two JSON forms."""
    if sent == redacted:
        return value
    if type(value) in (str, int, float):
        return redacted
    if type(sent) is type(redacted) and len(sent) == len(redacted):
        if type(value) in (list, tuple, deque, set, frozenset):
            return type(value)(map(edited, value, sent, redacted))
        if (members := _members(value)) is not None:
            items = map(edited, members.values(), sent.values(), redacted.values())
            if isinstance(value, dict):
                return dict(
                    zip(map(edited, members, sent, redacted), items, strict=True)
                )
            if not isinstance(value, Mapping) and list(sent) == list(redacted):
                return _with_fields(value, dict(zip(members, items, strict=True)))
    raise Unredactable(
        f"a value of type {type(value).__qualname__} cannot hold a placeholder"
    )


def _with_fields(value: Any, fields: dict[str, object]) -> Any:
    if hasattr(value, "model_copy"):
        changes = {
            name: field
            for name, field in fields.items()
            if field is not getattr(value, name)
        }
        return value.model_copy(update=changes)
    changed = copy.copy(value)
    for name, field in fields.items():
        # It may be frozen.
        object.__setattr__(changed, name, field)
    return changed
