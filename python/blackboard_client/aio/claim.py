"""Holding a task."""

import json
from collections.abc import Sequence
from contextlib import suppress
from types import TracebackType
from typing import Any

from typing_extensions import Self

from .. import _native
from .._requests import encode, given, or_fresh
from ..changes import Change
from ..errors import BlackboardError
from ..models import Receipt, Refusal, Task
from ._calls import record, send
from ._waiting import run

#: How long giving a task back may hold up Ctrl-C or a cancellation.
PARTING_MS = 2000


class Holding:
    """What a task's holder does. Once the claim has ended, each raises `ClaimLostError`."""

    def __init__(self, client: _native.Client, native: _native.Holding) -> None:
        self._client, self._native = client, native
        self._is_over = False

    @property
    def token(self) -> str:
        """The fencing token, for `Case.under` and `Client.holding`."""
        return self._native.token

    async def start(self) -> Receipt:
        """Says that work has begun, or goes on after `block`."""
        return await self._apply({"action": "start"})

    async def block(self, text: str) -> Receipt:
        """Says why it cannot go on for now. The claim stays."""
        return await self._apply({"action": "block", "text": text})

    async def note(self, text: str) -> Receipt:
        """Leaves a note, which any later holder gets with the task."""
        return await self._apply({"action": "note", "text": text})

    async def complete(
        self,
        text: str,
        *changes: Change,
        finding_ids: Sequence[int] = (),
        artifact_versions: Sequence[int] = (),
        expected_revision: int | None = None,
        operation_id: str | None = None,
    ) -> Receipt:
        """Completes the task with a summary, or hands it in for its sign-off.

        The changes are part of the same write, and their findings and artifacts are its result.
        """
        cited = {"finding_ids": finding_ids, "artifact_versions": artifact_versions}
        update = {"action": "complete", "text": text, **cited}
        return await self._apply(
            update, operation_id, changes=changes, expected_revision=expected_revision
        )

    async def fail(self, text: str) -> Receipt:
        """Returns the task to the queue with the reason, unless this was its last attempt."""
        return await self._apply({"action": "fail", "text": text})

    async def release(self, text: str = "") -> Receipt:
        """Returns it at no cost of an attempt."""
        return await self._apply({"action": "release", "text": text})

    async def renew(self) -> None:
        """Starts the lease anew."""
        await send(self._client, "renew_claim", claim=json.loads(self._native.fence))

    async def _apply(
        self, update: dict[str, Any], operation_id: str | None = None, **write: Any
    ) -> Receipt:
        operation_id = or_fresh(operation_id)
        request = encode(given(operation_id=operation_id, **write))
        receipt = await record(self._native.apply(encode(update), request), operation_id)
        self._is_over |= update["action"] in ("complete", "fail", "release")
        return receipt


class Claim(Holding):
    """A task that this process holds. Its lease is renewed even while Python is busy.

    Use it as a context manager. Leaving that with the task unfinished fails the attempt, unless
    Ctrl-C, a cancellation or `sys.exit(0)` is the cause, which releases it.
    """

    def __init__(self, client: _native.Client, native: _native.Holding) -> None:
        super().__init__(client, native)
        #: As it was when it was claimed, with the notes of earlier attempts.
        self.task = Task.model_validate_json(native.task or "")

    @property
    def is_lost(self) -> bool:
        """Whether a renewal has found that the claim is gone. Stop working then."""
        return self._native.is_lost

    async def lost(self) -> str:
        """Waits for that, and gives the reason."""
        return Refusal.model_validate_json(await run(self._native.lost())).message

    def detach(self) -> str:
        """Stops renewing, and leaves the claim to whoever gets its token."""
        self._native.detach()
        self._is_over = True
        return self.token

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        try:
            # If the cluster cannot be told, the lease lapses.
            with suppress(BlackboardError):
                if self._is_over:
                    pass
                elif kind is None:
                    await self.fail("its holder stopped without finishing it")
                elif issubclass(kind, Exception) or isinstance(error, SystemExit) and error.code:
                    # The exception's text may hold a secret, and all who read the case see this.
                    await self.fail(f"its holder raised {kind.__name__}")
                else:
                    hasty = self._client.with_deadline(PARTING_MS)
                    holding = Holding(hasty, hasty.holding(self.token))
                    await holding.release("its holder was interrupted")
        finally:
            self.detach()
