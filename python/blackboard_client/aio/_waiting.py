"""How a coroutine waits for the native half."""

import asyncio
from collections.abc import Callable, Coroutine
from itertools import count
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from .._native import Batch, Job

T = TypeVar("T")
#: What a function of this form returns.
Later = Coroutine[Any, Any, T]
TOOLS_ARE_COROUTINES = True
#: Calls that start together share a frame and a sync. More would leave the cluster idle meanwhile.
BURST = 24


class _Desk:
    """The calls in flight of one event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.batch = Batch()
        self.futures: dict[int, asyncio.Future[Any]] = {}
        self.unstarted: dict[int, Job] = {}
        loop.add_reader(self.batch.fileno(), self.hand_out)

    def start(self) -> None:
        jobs, self.unstarted = self.unstarted, {}
        for key, job in jobs.items():
            if self.futures[key].done():
                continue
            try:
                self.batch.start(key, job)
            except RuntimeError as error:
                self.futures[key].set_exception(error)

    def hand_out(self) -> None:
        for key, outcome in self.batch.take():
            future = self.futures.pop(key, None)
            if future is not None and not future.done():
                is_failure = isinstance(outcome, BaseException)
                settle: Callable[[Any], None] = (
                    future.set_exception if is_failure else future.set_result
                )
                settle(outcome)


_desks: WeakKeyDictionary[asyncio.AbstractEventLoop, _Desk] = WeakKeyDictionary()
_keys = count()


async def run(job: Job) -> Any:
    loop, key = asyncio.get_running_loop(), next(_keys)
    desk = _desks.get(loop) or _desks.setdefault(loop, _Desk(loop))
    future = desk.futures[key] = loop.create_future()
    desk.unstarted[key] = job
    if len(desk.unstarted) == 1:
        loop.call_soon(desk.start)
    elif len(desk.unstarted) == BURST:
        desk.start()
    try:
        return await future
    finally:
        if desk.futures.pop(key, None) is not None:
            desk.unstarted.pop(key, None)
            desk.batch.cancel(key)
