"""Reading and writing one case."""

import json
from collections.abc import AsyncIterator, Callable, Sequence
from copy import copy
from inspect import signature
from math import inf
from typing import Any, Concatenate, ParamSpec

from .. import _native, changes, models
from .._requests import (
    Duration,
    Fields,
    Moment,
    check_type,
    encode,
    given,
    milliseconds,
    moment,
    or_fresh,
)
from ..changes import Change
from ..errors import InvalidError
from ..interests import interest
from ..models import Entry, EntryKind, FindingState, Receipt, Resolution, Severity, TaskState
from ._calls import M, call, pages, record
from ._waiting import Later, run
from .artifact import Artifact
from .claim import Claim
from .news import Subscription

P = ParamSpec("P")


def _alone(change: Callable[P, Change]) -> Callable[Concatenate["Case", P], Later[Receipt]]:
    """A method that writes one change, and takes its arguments."""

    async def write(self: "Case", /, *args: P.args, **kwargs: P.kwargs) -> Receipt:
        return await self.write(change(*args, **kwargs))

    # For `help`.
    write.__name__, write.__doc__ = change.__name__, change.__doc__
    write.__qualname__, own = f"Case.{change.__name__}", signature(write)
    parameters = [own.parameters["self"], *signature(change).parameters.values()]
    write.__dict__["__signature__"] = own.replace(parameters=parameters)
    return write


class Case:
    """An append-only log of entries, with revisions 1, 2, 3."""

    def __init__(self, client: _native.Client, case_id: str) -> None:
        self._client, self.id = client, check_type("case_id", case_id, str)
        self._at: Fields | None = None
        self._claim: Fields | None = None

    def at(self, at: Moment) -> "Case":
        """The case as it was at a revision or a checkpoint, to read or to fork."""
        if at is None:
            raise InvalidError("at should be a revision or a checkpoint's name, not None")
        case = copy(self)
        case._at = moment(at)
        return case

    def under(self, token: str) -> "Case":
        """A handle whose writes pass only while the agent has this claim, in whatever case."""
        case = copy(self)
        case._claim = json.loads(self._client.holding(check_type("token", token, str)).fence)
        return case

    async def write(
        self,
        *changes: Change,
        expected_revision: int | None = None,
        operation_id: str | None = None,
    ) -> Receipt:
        """Applies the changes, all or nothing. Each takes a revision, and the receipt has the last.

        Sent again under the same `operation_id`, even after a crash, they give the first receipt.
        Without one, the write gets a random ID that holds across this call's own retries.
        """
        operation_id = or_fresh(operation_id)
        request = given(
            case_id=self.id,
            operation_id=operation_id,
            expected_revision=expected_revision,
            changes=changes,
            claim=self._claim,
        )
        return await record(self._present().call("write", encode(request)), operation_id)

    async def publish(
        self,
        tool: str,
        result: Any,
        arguments: Any = None,
        *,
        expected_revision: int,
        operation_id: str | None = None,
    ) -> Receipt:
        """Appends a tool's result. If the case is at another revision: `StaleError`."""
        change = changes.publish(tool, result, arguments)
        return await self.write(
            change, expected_revision=expected_revision, operation_id=operation_id
        )

    async def publish_evidence(
        self, evidence_id: str, *, expected_revision: int, operation_id: str | None = None
    ) -> Receipt:
        """The same for a result that a host captured in this client's conversation."""
        change = changes.publish_evidence(check_type("evidence_id", evidence_id, str))
        return await self.write(
            change, expected_revision=expected_revision, operation_id=operation_id
        )

    open = _alone(changes.open)
    set_status = _alone(changes.set_status)
    checkpoint = _alone(changes.checkpoint)
    create_task = _alone(changes.create_task)
    update_task = _alone(changes.update_task)
    set_plan = _alone(changes.set_plan)
    mark_done = _alone(changes.mark_done)
    add_finding = _alone(changes.add_finding)
    move_finding = _alone(changes.move_finding)
    send = _alone(changes.send)
    reply = _alone(changes.reply)

    async def read(self, after_revision: int = 0) -> models.Page:
        """One page of entries. It holds every write that was acknowledged before the call."""
        return await self._look("read", models.Page, after_revision=after_revision)

    async def entries(self, after_revision: int = 0) -> AsyncIterator[Entry]:
        """Every entry that there is now, page by page."""
        request = {"case_id": self.id, "at": self._at, "after_revision": after_revision}
        async for page in pages(self._client, "read", models.Page, "after_revision", **request):
            for it in page.entries:
                yield it

    async def newest(self) -> Entry | None:
        """The newest entry, unless the case is empty."""
        return next(iter((await self._look("read", models.Page, newest=1)).entries), None)

    def subscribe(
        self,
        after_revision: int = 0,
        *,
        kinds: Sequence[EntryKind] = (),
        path: str | None = None,
        path_prefix: str | None = None,
        topic: str | None = None,
    ) -> Subscription:
        """Every entry after a revision, once and in order, as it is recorded."""
        wanted = interest(self.id, kinds=kinds, path=path, path_prefix=path_prefix, topic=topic)
        return Subscription(self._present(), {**wanted, "after": after_revision})

    async def describe(self) -> models.Description:
        """Its goal, status, checkpoints and origin."""
        return await self._look("get_case", models.Description)

    async def brief(self, *, cursor: str = "default", plan: str = "", max_bytes: int = 8000) -> str:
        """Who the agent is, what it holds and what waits for it, as text for a model's prompt."""
        request = {"cursor": cursor, "plan": plan, "max_bytes": max_bytes}
        return (await self._look_now("brief", models.BriefResponse, **request)).text

    async def connections(self, revision: int) -> models.Connections:
        """What the item at a revision cites or depends on, and what does so to it."""
        return await self._look_now("get_connections", models.Connections, revision=revision)

    def artifact(self, path: str) -> Artifact:
        """The artifact at a path, such as `notes/plan.md`."""
        return Artifact(self, path)

    async def artifacts(self, prefix: str = "") -> AsyncIterator[Entry]:
        """The entry of the newest version of each path under a prefix, all as of one revision."""
        case, start = self, None
        while True:
            page = await case._look(
                "list_artifacts", models.ListArtifactsResponse, prefix=prefix, page=start
            )
            for it in page.entries:
                yield it
            if page.next_page is None:
                return
            case, start = case.at(page.cursor.after), page.next_page

    async def fork(self, fork_id: str, *, operation_id: str | None = None) -> "Case":
        """Starts a new case with this one's observations and artifacts, and gives it."""
        fork = Case(self._client, check_type("fork_id", fork_id, str))
        fork._claim = self._claim
        change = Change({"fork": given(parent_id=self.id, at=self._at)})
        await fork.write(change, operation_id=operation_id)
        return fork

    async def merge(
        self,
        fork_id: str,
        *,
        resolution: Resolution = "fail",
        through: Moment | None = None,
        operation_id: str | None = None,
    ) -> Receipt:
        """Brings in what one of its forks has done since it was last merged, all or nothing."""
        merge = given(fork_id=fork_id, resolution=resolution, through=moment(through))
        return await self.write(Change({"merge": merge}), operation_id=operation_id)

    async def plan_merge(
        self, fork_id: str, *, resolution: Resolution = "fail", through: Moment | None = None
    ) -> models.MergePreview:
        """Says what that would do, and changes nothing."""
        merge = given(fork_id=fork_id, resolution=resolution, through=moment(through))
        return await self._look_now("plan_merge", models.MergePreview, merge=merge)

    async def claim(
        self,
        task_id: int = 0,
        *,
        wait: Duration = 0,
        lease: Duration = 900,
        capabilities: Sequence[str] = (),
    ) -> Claim | None:
        """Claims a task, by default the next that is ready. It gives `None` if none is in time.

        `lease` is how long the claim outlasts this process.
        """
        lease_ms, wait_ms = milliseconds("lease", lease), milliseconds("wait", wait)
        request = encode({"task_id": task_id, "lease_ms": lease_ms, "capabilities": capabilities})
        holding = await run(self._present().claim(self.id, request, wait_ms))
        return None if holding is None else Claim(self._client, holding)

    async def task(self, task_id: int) -> models.Task:
        """A task as it is now."""
        return (await self._look_now("get_task", models.GetTaskResponse, task_id=task_id)).task

    async def tasks(
        self, *, states: Sequence[TaskState] = (), type: str = "", holder: str = ""
    ) -> AsyncIterator[models.Task]:
        """The tasks that match, as they are now, oldest first."""
        request = {"case_id": self.id, "query": given(states=states, type=type, holder=holder)}
        answer = models.ListTasksResponse
        async for page in pages(self._present(), "list_tasks", answer, "after_task_id", **request):
            for it in page.tasks:
                yield it

    async def get_plan(self, name: str = "") -> models.PlanState:
        """The steps of the conversation's plan or of a shared one, and the index of the next."""
        return await self._look_now("get_plan", models.PlanState, name=name)

    async def finding(self, finding_id: int) -> models.Finding:
        """A finding, with who has moved it and why."""
        found = await self._look("get_finding", models.GetFindingResponse, finding_id=finding_id)
        return found.finding

    async def findings(
        self,
        *,
        topic: str = "",
        author: str = "",
        severities: Sequence[Severity] = (),
        states: Sequence[FindingState] = (),
        with_expired: bool = False,
    ) -> AsyncIterator[models.Finding]:
        """The findings that match, newest first."""
        query = given(
            topic=topic,
            author=author,
            severities=severities,
            states=states,
            with_expired=with_expired,
        )
        request = {"case_id": self.id, "at": self._at, "query": query}
        answer = models.ListFindingsResponse
        async for page in pages(self._client, "list_findings", answer, "page", **request):
            for it in page.findings:
                yield it

    async def message(self, message_id: int) -> models.Mail:
        """A message, when it was delivered and read, and its first reply."""
        found = await self._look_now(
            "get_message", models.GetMessageResponse, message_id=message_id
        )
        return found.mail

    async def wait_for_reply(self, message_id: int, timeout: Duration = inf) -> Entry | None:
        """The first reply to a message, unless none comes in time."""
        request = encode({"case_id": self.id, "message_id": message_id})
        reply = await run(self._present().wait_for_reply(request, milliseconds("timeout", timeout)))
        return None if reply is None else Entry.model_validate_json(reply)

    async def _look(self, operation: str, answer: type[M], **fields: Any) -> M:
        return await call(self._client, operation, answer, case_id=self.id, at=self._at, **fields)

    async def _look_now(self, operation: str, answer: type[M], **fields: Any) -> M:
        return await call(self._present(), operation, answer, case_id=self.id, **fields)

    def _present(self) -> _native.Client:
        if self._at is not None:
            raise InvalidError("this works only on the case as it is now, and not at a moment")
        return self._client
