"""JSON of any size, as artifacts that are named by their content.

A state grows at the end of its lists, so most of its parts are the same from one save to the next.
"""

import asyncio
import re
from collections.abc import Awaitable, Collection, Iterable, Iterator
from hashlib import sha256
from itertools import islice, pairwise
from typing import TypeVar

from .. import changes
from ..aio import Case

T = TypeVar("T")

LEAST_BYTES = 16 << 10
MOST_BYTES = 512 << 10
#: These keep a write within a node's limits.
WRITE_BYTES = 2 << 20
WRITE_CHANGES = 100
CALLS_AT_ONCE = 32
#: Each of the SDK's artifacts and feedbacks begins so.
ITEM = re.compile(rb'\{"id":"')


def split(data: bytes) -> Iterator[bytes]:
    """The first part is short, since it holds the version."""
    cuts = [0]
    for item in ITEM.finditer(data):
        if len(cuts) == 1 or item.start() - cuts[-1] >= LEAST_BYTES:
            cuts.append(item.start())
    for start, end in pairwise([*cuts, len(data)]):
        for at in range(start, end, MOST_BYTES):
            yield data[at : min(at + MOST_BYTES, end)]


def prepare(
    folder: str, data: bytes, stored: Collection[str] = ()
) -> tuple[list[str], list[tuple[changes.Change, int]]]:
    """The names of all its parts, and for each new one a change and its size."""
    parts = [(sha256(it).hexdigest()[:32], it) for it in split(data)]
    known = set(stored)
    new = {name: it for name, it in parts if name not in known}
    puts = [
        (changes.put(f"{folder}/parts/{name}", _readable(it), overwrite=True), len(it))
        for name, it in new.items()
    ]
    return [name for name, _ in parts], puts


async def write(case: Case, sized: Iterable[tuple[changes.Change, int]]) -> None:
    """In as few writes as will do, and in order."""
    batch: list[changes.Change] = []
    batch_bytes = 0
    for change, size in sized:
        if len(batch) == WRITE_CHANGES or batch and batch_bytes + size > WRITE_BYTES:
            await case.write(*batch)
            batch, batch_bytes = [], 0
        batch.append(change)
        batch_bytes += size
    if batch:
        await case.write(*batch)


async def read(case: Case, folder: str, names: Iterable[str]) -> bytes:
    parts = await each(case.artifact(f"{folder}/parts/{it}").read() for it in names)
    return b"".join(it.content for it in parts)


async def each(calls: Iterator[Awaitable[T]]) -> list[T]:
    results: list[T] = []
    while batch := list(islice(calls, CALLS_AT_ONCE)):
        results += await asyncio.gather(*batch)
    return results


def _readable(part: bytes) -> str | bytes:
    """Text can be searched, but a cut may fall within a character."""
    try:
        return part.decode()
    except UnicodeDecodeError:
        return part
