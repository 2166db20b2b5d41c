"""Arguments, as the JSON of a request. The native half checks that against the schema."""

import os
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime, timedelta
from math import ceil
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from .errors import InvalidError

#: Seconds, or a `timedelta`. `math.inf` never ends.
Duration = float | timedelta
#: A revision, or a checkpoint's name.
Moment = int | str
Fields = dict[str, Any]

T = TypeVar("T")

FOREVER_MS = 2**53


def given(**named: Any) -> Fields:
    return {name: value for name, value in named.items() if value is not None}


def encode(request: Fields) -> bytes:
    try:
        return to_json(request)
    except PydanticSerializationError as error:
        names = ": ".join(_path_to_fault(request))
        raise InvalidError(f"{names} cannot be written as JSON: {error}") from None


def as_json(name: str, value: Any) -> str:
    try:
        return to_json(value).decode()
    except PydanticSerializationError as error:
        raise InvalidError(f"{name} cannot be written as JSON: {error}") from None


def check_no_iterator(name: str, value: Any) -> None:
    """Writing one as JSON would use it up, and a file is one too."""
    left, seen = [value], set[int]()
    while left:
        it = left.pop()
        if isinstance(it, Iterator):
            raise InvalidError(f"{name} cannot be captured without using up a {type(it).__name__}")
        if id(it) not in seen:
            seen.add(id(it))
            if isinstance(it, Mapping):
                left.extend(it.values())
            elif isinstance(it, list | tuple | set | frozenset | deque):
                left.extend(it)
            elif isinstance(it, BaseModel):
                left.extend(field for _, field in it)
            elif is_dataclass(it):
                left.extend(getattr(it, field.name, None) for field in fields(it))


def _path_to_fault(value: Any, depth: int = 6) -> Iterator[str]:
    """The depth is bounded, since the fault may be a cycle."""
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for key, part in parts:
        try:
            to_json(part)
        except PydanticSerializationError:
            if isinstance(key, str):
                yield key
            if depth and isinstance(part, dict | list | tuple):
                yield from _path_to_fault(part, depth - 1)
            return


def milliseconds(name: str, duration: Duration, least: int = 0) -> int:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not seconds >= 0:
        raise InvalidError(f"{name} should be seconds or a timedelta, from 0 up, not {duration!r}")
    return max(least, ceil(min(seconds * 1000, FOREVER_MS)))


def lifetime_ms(lifetime: Duration | None) -> int:
    """In the schema 0 means forever, which no short lifetime may turn into."""
    ms = FOREVER_MS if lifetime is None else milliseconds("lifetime", lifetime, least=1)
    return ms % FOREVER_MS


def epoch_ms(name: str, time: datetime | None) -> int | None:
    if time is None:
        return None
    return max(0, int(check_type(name, time, datetime).timestamp() * 1000))


def check_type(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InvalidError(f"{name} should be a {kind.__name__}, not a {type(value).__name__}")
    return value


def check_optional(name: str, value: T | None, kind: type) -> T | None:
    if value is not None:
        check_type(name, value, kind)
    return value


def moment(at: Moment | None) -> Fields | None:
    return None if at is None else {"checkpoint" if isinstance(at, str) else "revision": at}


def or_fresh(operation_id: str | None) -> str:
    return os.urandom(16).hex() if operation_id is None else operation_id
