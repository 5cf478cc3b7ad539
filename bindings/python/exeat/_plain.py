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
from decimal import Decimal
from enum import Enum
from typing import Any, NoReturn

from ._errors import Unreadable, Unredactable

# Their text is all that they hold.
_WRITTEN_OUT = {
    ("datetime", "timedelta"),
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

_MODEL = {("pydantic", "BaseModel")}

Members = Mapping[Any, object]

as_json = json.JSONEncoder(separators=(",", ":")).encode


def is_a(kind: type, names: AbstractSet[tuple[str, str]]) -> bool:
    """By package and class name, so that no package is imported to ask."""
    return any(
        (base.__module__.partition(".")[0], base.__name__) in names
        for base in kind.__mro__
    )


def plain(value: object) -> Any:
    """For what will be sent: all that the value holds, or `Unreadable`."""
    return _walked(value, _members, _whole)


def argument(value: object) -> Any:
    """For what rules will judge. A number that went as text would pass a schema's `maximum`."""
    return _walked(value, _members, _number_or_whole)


def showable(value: object) -> Any:
    """All that a framework might show a model. They show the `str` of what they do not know."""
    return _walked(value, _with_computed, _as_shown)


def shown(value: object) -> Any:
    """The same without the fields that are kept out of a dump or a repr."""
    return _walked(value, _without_hidden, _as_shown)


def _walked(
    whole: object,
    members_of: Callable[[object], Members | None],
    other: Callable[[object], object],
) -> Any:
    def walk(value: object) -> Any:
        if isinstance(value, Enum):
            return walk(value.value)
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, list | tuple | deque | AbstractSet | ValuesView):
            return [walk(item) for item in value]
        if (members := members_of(value)) is not None:
            named = {_name(walk(key)): walk(item) for key, item in members.items()}
            if len(named) < len(members):
                raise Unreadable("two keys of a mapping are the same in JSON")
            return named
        if isinstance(value, date | time):
            return value.isoformat()
        return other(value)

    try:
        return walk(whole)
    except RecursionError:
        raise Unreadable("a value holds itself, or is nested too deeply") from None


def _members(value: Any) -> Members | None:
    if isinstance(value, Mapping):
        return value
    # A dump would leave out or mask fields that a tool can still read.
    if is_a(type(value), _MODEL):
        return {**vars(value), **(getattr(value, "__pydantic_extra__", None) or {})}
    if dataclasses.is_dataclass(type(value)):
        return {
            field.name: getattr(value, field.name)
            for field in dataclasses.fields(value)
        }
    return None


def _with_computed(value: Any) -> Members | None:
    members = _members(value)
    if members is None or not is_a(type(value), _MODEL):
        return members
    computed = getattr(type(value), "model_computed_fields", ())
    return {**members, **{name: getattr(value, name) for name in computed}}


def _without_hidden(value: Any) -> Members | None:
    members, kind = _with_computed(value), type(value)
    if members is None or isinstance(value, Mapping):
        return members
    if is_a(kind, _MODEL):
        fields = {
            **getattr(kind, "model_fields", {}),
            **getattr(kind, "model_computed_fields", {}),
            **dict.fromkeys(getattr(value, "__pydantic_extra__", None) or ()),
        }
    else:
        fields = kind.__dataclass_fields__
    return {
        name: members[name]
        for name, field in fields.items()
        if name in members
        and getattr(field, "repr", True)
        and not getattr(field, "exclude", False)
    }


def _name(key: object) -> str:
    return key if isinstance(key, str) else as_json(key)


def _number_or_whole(value: Any) -> object:
    if not isinstance(value, float | Decimal):
        return _whole(value)
    written = Decimal(value)
    if not written.is_finite() or Decimal(repr(float(written))) != written:
        raise Unreadable("a number is not finite, or has more digits than rules read")
    return int(written) if float(written).is_integer() else float(written)


def _whole(value: Any) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return b64encode(value).decode()
    if isinstance(value, float | Decimal) or is_a(type(value), _WRITTEN_OUT):
        return str(value)
    if is_a(type(value), {("pydantic", "SecretStr")}):
        return str(value.get_secret_value())
    # A request's `response_format`.
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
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
    if type(value) is str:
        return redacted
    if type(sent) in (list, dict) and len(sent) == len(redacted):
        if type(value) in (list, tuple, set, frozenset):
            return type(value)(map(edited, value, sent, redacted))
        if type(value) is deque:
            return deque(map(edited, value, sent, redacted), value.maxlen)
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(map(edited, value, sent, redacted))
        if (members := _members(value)) is not None:
            items = map(edited, members.values(), sent.values(), redacted.values())
            if isinstance(value, dict):
                keys, changed = map(edited, members, sent, redacted), copy.copy(value)
                changed.clear()
                changed.update(dict(zip(keys, items, strict=True)))
                return changed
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
