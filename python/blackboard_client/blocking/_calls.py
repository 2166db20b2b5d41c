# Written from ../aio by write_blocking.py. Do not edit.
"""Calling an operation of the schema."""

from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel

from .. import _native
from .._requests import encode, given
from ..errors import BlackboardError
from ..models import Receipt
from ._waiting import run

M = TypeVar("M", bound=BaseModel)


def call(client: _native.Client, operation: str, answer: type[M], /, **fields: Any) -> M:
    return answer.model_validate_json(send(client, operation, **fields))


def send(client: _native.Client, operation: str, /, **fields: Any) -> Any:
    return run(client.call(operation, encode(given(**fields))))


def pages(
    client: _native.Client, operation: str, answer: type[M], start: str, /, **fields: Any
) -> Iterator[M]:
    """A request's field `start` comes from the field `next_start` of the page before."""
    while True:
        page = call(client, operation, answer, **fields)
        yield page
        fields[start] = getattr(page, f"next_{start}")
        if fields[start] is None:
            return


def record(write: _native.Job, operation_id: str) -> Receipt:
    try:
        return Receipt.model_validate_json(run(write))
    except BlackboardError as error:
        error.operation_id = operation_id
        raise
