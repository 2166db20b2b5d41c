"""The protocols of `blackboard.persistence`, with one case for each session."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import wraps
from hashlib import sha256
from typing import Any, ParamSpec, TypeVar
from urllib.parse import quote
from uuid import uuid4
from weakref import WeakValueDictionary

from blackboard.persistence import (
    PersistenceError,
    SessionConflictError,
    SessionNotFoundError,
)
from blackboard.persistence.base import SessionSummary
from blackboard.state import Blackboard
from pydantic import ValidationError
from typing_extensions import Self

from .. import changes
from ..aio import Case, Client
from ..errors import BlackboardError, ConflictError, NotFoundError
from ..models import Entry
from . import _parts
from ._session import GOAL_CHARACTERS, HEAD, Head, Session, local_time

P = ParamSpec("P")
T = TypeVar("T")

RUNNING = {"running", "generating", "planning", "critiquing", "refining"}
NAME_BYTES = 128


def _in_sdk_terms(
    method: Callable[P, Coroutine[Any, Any, T]],
) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(method)
    async def translating(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await method(*args, **kwargs)
        except (BlackboardError, ValidationError) as error:
            raise PersistenceError(str(error)) from error

    return translating


def _name(text: str) -> str:
    """Any text, as a part of a case's ID or of a path."""
    name = quote(text, safe="").replace(".", "%2E")
    return name if 0 < len(name) <= NAME_BYTES else "#" + sha256(text.encode()).hexdigest()


class ClusterPersistence:
    """Use it wherever the SDK takes its `SQLitePersistence`.

    The agent needs the grants `read` and `artifacts`, for the cases under `prefix`.
    """

    def __init__(self, client: Client | None = None, *, prefix: str = "sessions/") -> None:
        self._client, self._prefix = client or Client(), prefix
        self._saving: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()
        #: For each session, the state whose last save may or may not be recorded, and its marks.
        self._unconfirmed: dict[str, tuple[Blackboard, set[str]]] = {}

    @_in_sdk_terms
    async def initialize(self) -> None:
        """Nothing needs setting up. It checks the token, since a run only logs a failed save."""
        await self._client.identify()

    async def close(self) -> None:
        """The client stays usable, since others may share it."""

    async def __aenter__(self) -> Self:
        await self.initialize()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @_in_sdk_terms
    async def save(
        self,
        state: Blackboard,
        session_id: str,
        parent_session_id: str | None = None,
        force_full_save: bool = False,
    ) -> None:
        """Raises `SessionConflictError` if a later version is stored. Every save is a full one."""
        async with self._saving.setdefault(
            (asyncio.get_running_loop(), session_id), asyncio.Lock()
        ):
            while True:
                # Another writer got in between the look and the write, so look again.
                with suppress(ConflictError):
                    return await self._try_to_save(state, session_id, parent_session_id)

    async def _try_to_save(self, state: Blackboard, session_id: str, parent_id: str | None) -> None:
        case = self._case(session_id)
        before = await Session.find(case)
        unconfirmed = self._unconfirmed.get(session_id)
        marks = unconfirmed[1] if unconfirmed and unconfirmed[0] is state else set()
        if before and before.head.mark in marks:
            state.version = before.head.version
        if before and before.head.version > state.version:
            self._unconfirmed.pop(session_id, None)
            stored = before.head.version
            raise SessionConflictError(f"version {stored} is stored, and this is {state.version}")
        saved = state.model_copy(update={"version": state.version + 1})
        folder = before.head.folder if before else uuid4().hex
        data = saved.model_dump_json().encode()
        parts, puts = _parts.prepare(folder, data, before.head.parts if before else ())
        head = Head(
            id=session_id,
            parent_id=before.head.parent_id if before and parent_id is None else parent_id,
            goal=saved.goal[:GOAL_CHARACTERS],
            status=getattr(saved.status, "value", saved.status),
            version=saved.version,
            folder=folder,
            parts=parts,
            mark=uuid4().hex,
            created=before.created if before else None,
        )
        put = changes.put(HEAD, head, expected_version=before.entry.revision if before else 0)
        self._unconfirmed[session_id] = (state, marks | {head.mark})
        await _parts.write(case, [*puts, (put, 0)])
        self._unconfirmed.pop(session_id, None)
        state.version = saved.version

    @_in_sdk_terms
    async def load(self, session_id: str) -> Blackboard:
        return Blackboard.model_validate_json(await (await self._known(session_id)).state())

    @_in_sdk_terms
    async def exists(self, session_id: str) -> bool:
        return await Session.find(self._case(session_id)) is not None

    @_in_sdk_terms
    async def delete(self, session_id: str) -> None:
        """Frees the ID. The case's history keeps the content until an administrator erases it."""
        while session := await Session.find(self._case(session_id)):
            with suppress(ConflictError, NotFoundError):
                await session.case.artifact(HEAD).delete(expected_version=session.entry.revision)
                await session.clear("")
                return

    @_in_sdk_terms
    async def list_sessions(self, parent_id: str | None = None) -> list[str]:
        """The one that was created last comes first."""
        sessions = await self._sessions(parent_id or None)
        return [it.head.id for it in sorted(sessions, key=lambda it: it.created, reverse=True)]

    @_in_sdk_terms
    async def list_session_summaries(
        self, parent_id: str | None = None, limit: int = 100, offset: int = 0
    ) -> list[SessionSummary]:
        """The one that was saved last comes first."""

        async def summary(session: Session) -> SessionSummary:
            return SessionSummary(
                id=session.head.id,
                parent_session_id=session.head.parent_id,
                goal=session.head.goal,
                status=session.head.status,
                version=session.head.version,
                created_at=local_time(session.created[0]),
                updated_at=local_time(session.entry.recorded_at_ms),
                heartbeat_at=local_time(await session.heartbeat_ms()),
            )

        sessions = sorted(await self._sessions(parent_id), key=lambda it: -it.entry.position)
        return await _parts.each(map(summary, sessions[max(0, offset) :][: max(1, limit)]))

    @_in_sdk_terms
    async def update_heartbeat(self, session_id: str) -> None:
        if session := await Session.find(self._case(session_id)):
            await session.put("heartbeat", b"")

    @_in_sdk_terms
    async def find_zombie_sessions(self, threshold_seconds: float = 180) -> list[str]:
        """By the cluster's clock, so that hosts need not agree on the time."""
        cutoff_ms = (await self._client.check_in()).now_ms - threshold_seconds * 1000
        running = [it for it in await self._sessions(None) if it.head.status in RUNNING]
        beats = await _parts.each(it.heartbeat_ms() for it in running)
        silent = zip(beats, (it.head.id for it in running), strict=True)
        return [session_id for beat_ms, session_id in sorted(silent) if beat_ms < cutoff_ms]

    @_in_sdk_terms
    async def log_event(
        self,
        session_id: str,
        event_type: str,
        payload: dict[str, Any] | None = None,
        source: str | None = None,
        step_index: int | None = None,
        parent_event_id: str | None = None,
    ) -> str:
        event_id = str(uuid4())
        event = {
            "id": event_id,
            "session_id": session_id,
            "parent_event_id": parent_event_id,
            "step_index": step_index,
            "event_type": event_type,
            "source": source,
            "payload": payload or None,
        }
        name = f"events/{_name(event_type)}/{event_id}"
        await (await self._known(session_id)).put(name, json.dumps(event).encode())
        return event_id

    @_in_sdk_terms
    async def get_events(
        self, session_id: str, event_type: str | None = None, limit: int = 100, offset: int = 0
    ) -> list[dict[str, Any]]:
        """Oldest first. A limit below 0 is none."""
        session = await Session.find(self._case(session_id))
        if session is None:
            return []

        async def event(entry: Entry) -> dict[str, Any]:
            stored = json.loads(await session.get(entry))
            return {**stored, "timestamp": local_time(entry.recorded_at_ms)}

        found = await session.under(f"events/{_name(event_type)}/" if event_type else "events/")
        entries = sorted(found.values(), key=lambda it: it.revision)[max(0, offset) :]
        return await _parts.each(map(event, entries if limit < 0 else entries[:limit]))

    @_in_sdk_terms
    async def save_checkpoint(self, session_id: str, step_index: int, state: Blackboard) -> None:
        data = state.model_dump_json().encode()
        await (await self._known(session_id)).put(f"steps/{step_index:d}", data)

    @_in_sdk_terms
    async def load_state_at_step(self, session_id: str, step_index: int) -> Blackboard:
        session = await self._known(session_id)
        found = await session.case.artifact(session.path(f"steps/{step_index:d}")).find()
        if found is None:
            raise PersistenceError(f"session {session_id!r} has no checkpoint at {step_index}")
        return Blackboard.model_validate_json(await session.get(found.entry))

    @_in_sdk_terms
    async def list_checkpoints(self, session_id: str) -> list[int]:
        session = await Session.find(self._case(session_id))
        return sorted(map(int, await session.under("steps/"))) if session else []

    @_in_sdk_terms
    async def delete_checkpoints(self, session_id: str) -> int:
        session = await Session.find(self._case(session_id))
        return await session.clear("steps/") if session else 0

    def _case(self, session_id: str) -> Case:
        return self._client.case(self._prefix + _name(session_id))

    async def _known(self, session_id: str) -> Session:
        session = await Session.find(self._case(session_id))
        if session is None:
            raise SessionNotFoundError(f"there is no session {session_id!r}")
        return session

    async def _sessions(self, parent_id: str | None) -> list[Session]:
        cases = [
            self._client.case(it.case_id)
            async for it in self._client.cases(self._prefix)
            # One with a slash more belongs to a longer prefix.
            if not (it.expired or it.erased or "/" in it.case_id[len(self._prefix) :])
        ]
        sessions = await _parts.each(map(Session.find, cases))
        return [it for it in sessions if it and parent_id in (None, it.head.parent_id)]
