"""A host's side of evidence: recording what a tool returned."""

import inspect
import json
from collections.abc import Callable, Collection
from functools import wraps
from time import time
from typing import Any, ParamSpec, TypeVar

from .. import _native
from .._requests import as_json, check_no_iterator
from ..errors import BlackboardError, InvalidError
from ..models import CaptureResponse
from ..values import Captured
from ._calls import call
from ._waiting import TOOLS_ARE_COROUTINES, Later

P = ParamSpec("P")
T = TypeVar("T")


def _receiver(function: Callable[..., Any]) -> list[str]:
    """The `self` or `cls` of a function that is defined in a class."""
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    first = list(inspect.signature(function).parameters)[:1]
    return (
        first if owner and not owner.endswith("<locals>") and first in (["self"], ["cls"]) else []
    )


class Recorder:
    """Captures the results of one agent's tools in one conversation."""

    def __init__(self, client: _native.Client, agent: str) -> None:
        self._client, self._agent = client, agent

    async def capture(self, tool: str, result: Any, arguments: Any = None) -> str:
        """Records a result, and gives the handle that the agent can publish within the hour."""
        observation = {
            "tool": tool,
            "arguments": {} if arguments is None else arguments,
            "result": result,
            "observed_at_epoch": int(time()),
        }
        captured = await call(
            self._client, "capture", CaptureResponse, agent=self._agent, observation=observation
        )
        return captured.evidence_id

    def tool(
        self, name: str | None = None, *, leave_out: Collection[str] = ()
    ) -> Callable[[Callable[P, Later[T]]], Callable[P, Later[Captured[T]]]]:
        """Decorates a tool, so that its result is captured with the arguments that it was given.

        The tool's own exceptions pass through, and a result that cannot be captured still comes
        back. `leave_out` names the parameters that must not reach the board, such as a key.
        """
        if callable(name):
            raise InvalidError("name should be a str; write @recorder.tool() with its brackets")

        def decorate(function: Callable[P, Later[T]]) -> Callable[P, Later[Captured[T]]]:
            tool, signature = name or getattr(function, "__name__", ""), inspect.signature(function)
            if not tool:
                raise InvalidError(f"name is needed, since {function!r} has none")
            if inspect.iscoroutinefunction(function) != TOOLS_ARE_COROUTINES:
                raise InvalidError(f"{tool} needs the other client: AsyncClient is for coroutines")
            if unknown := set(leave_out) - set(signature.parameters):
                raise InvalidError(f"leave_out names no parameter of {tool}: {sorted(unknown)}")
            hidden = {*leave_out, *_receiver(function)}

            @wraps(function)
            async def capturing(*args: P.args, **kwargs: P.kwargs) -> Captured[T]:
                bound = signature.bind(*args, **kwargs).arguments
                try:
                    # The tool may change what it is given.
                    shown = {key: it for key, it in bound.items() if key not in hidden}
                    check_no_iterator("arguments", shown)
                    arguments = json.loads(as_json("arguments", shown))
                except InvalidError as error:
                    return Captured(await function(*args, **kwargs), None, error)
                result = await function(*args, **kwargs)
                try:
                    check_no_iterator("result", result)
                    return Captured(result, await self.capture(tool, result, arguments))
                except BlackboardError as error:
                    return Captured(result, None, error)

            return capturing

        return decorate
