"""Asyncio agents that append: `append.py SYSTEM URL AGENTS BYTES SECONDS`.

It prints each acknowledged append at the end: its case, its payload, and its microseconds if it
ended after the warm-up and within the time.
"""

import asyncio
import os
import random
import sys
from base64 import b64encode
from collections.abc import Awaitable, Callable
from time import perf_counter

APPENDS_PER_CASE = 100
#: NATS has yet to settle the subject's sequence.
IN_FLIGHT = 10164

#: Takes a case, its version and a text, and gives the next version.
Append = Callable[[str, int, str], Awaitable[int]]


async def to_blackboard(url: str) -> Append:
    from blackboard_client import AsyncClient

    client = AsyncClient(url, os.environ["BLACKBOARD_TOKEN"])

    async def append(case: str, version: int, text: str) -> int:
        return (await client.case(case).publish("t", text, expected_revision=version)).revision

    return append


async def to_nats(url: str) -> Append:
    import nats
    from nats.js.errors import APIError

    stream = (await nats.connect(url)).jetstream()

    async def append(case: str, version: int, text: str) -> int:
        while True:
            headers = {
                "Nats-Msg-Id": os.urandom(16).hex(),
                "Nats-Expected-Last-Subject-Sequence": str(version),
            }
            try:
                sent = stream.publish(f"case.{case}", f'"{text}"'.encode(), headers=headers)
                return (await sent).seq
            except APIError as error:
                if error.err_code != IN_FLIGHT:
                    raise

    return append


async def measure(system: str, url: str, agents: int, size: int, seconds: float) -> None:
    append = await {"blackboard": to_blackboard, "nats": to_nats}[system](url)
    start = perf_counter() + seconds / 4
    end, done = start + seconds, list[tuple[str, str, float, float]]()

    async def agent() -> None:
        left = random.randint(1, APPENDS_PER_CASE)
        case, version = os.urandom(8).hex(), 0
        while perf_counter() < end:
            text = b64encode(random.randbytes(size))[: size - 2].decode()
            began = perf_counter()
            version = await append(case, version, text)
            done.append((case, text, began, perf_counter()))
            if (left := left - 1) == 0:
                case, version, left = os.urandom(8).hex(), 0, APPENDS_PER_CASE

    await asyncio.gather(*(agent() for _ in range(agents)))
    for case, text, began, ended in done:
        print(case, f'"{text}"', round((ended - began) * 1e6) if start <= ended < end else "-")


if __name__ == "__main__":
    system, url, agents, size, seconds = sys.argv[1:]
    asyncio.run(measure(system, url, int(agents), int(size), float(seconds)))
