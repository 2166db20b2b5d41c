# Written from ../aio by write_blocking.py. Do not edit.
"""The handle from which every call starts."""

from collections.abc import Iterator, Sequence
from copy import copy
from datetime import datetime
from os import PathLike

from typing_extensions import Self

from .. import _native, models
from .._requests import Duration, check_optional, check_type, epoch_ms, given, milliseconds
from ..interests import interest
from ..models import EntryKind, FindingState, Severity
from ._calls import call, pages
from ._waiting import run
from .case import Case
from .claim import Holding
from .news import Follower, Subscription
from .recorder import Recorder


class Client:
    """A connection to a cluster, as the holder of one token. Make one, and share it.

    Without `url` it reads `BLACKBOARD_URL` and `BLACKBOARD_TOKEN`, or the file `profile`, or finds
    a local node. With `host` it takes `BLACKBOARD_HOST_TOKEN` instead. It connects at its first
    call, and retries each call through any node until `deadline`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        ca_file: str | PathLike[str] | None = None,
        profile: str | PathLike[str] | None = None,
        host: bool = False,
        deadline: Duration = 10,
    ) -> None:
        deadline_ms = milliseconds("deadline", deadline)
        url, token = check_optional("url", url, str), check_optional("token", token, str)
        self._native = _native.Client(url, token, ca_file, profile, host, deadline_ms)

    def in_conversation(self, conversation_id: str, deployment: int | None = None) -> Self:
        """A client whose calls come from this conversation, and are bound to any `deployment`."""
        check_type("conversation_id", conversation_id, str)
        check_optional("deployment", deployment, int)
        client = copy(self)
        client._native = self._native.in_conversation(conversation_id, deployment)
        return client

    def bind(self, conversation_id: str) -> Self:
        """The same, bound to the deployment that is now in force."""
        return self.in_conversation(conversation_id, (self.identify()).deployment)

    @property
    def deployment(self) -> int | None:
        """The one that this client is bound to."""
        return self._native.deployment

    def identify(self) -> models.Identity:
        """Whose token this is, and what it may do."""
        return call(self._native, "identify", models.Identity)

    def agents(self) -> list[models.AgentSummary]:
        """The application's agents and people, and what each is doing."""
        return (call(self._native, "list_agents", models.ListAgentsResponse)).agents

    def case(self, case_id: str) -> Case:
        """The case with this ID. It exists, empty, before anyone writes to it."""
        return Case(self._native, case_id)

    def cases(self, prefix: str = "") -> Iterator[models.CaseSummary]:
        """The cases under a prefix that the agent may read, in order."""
        answer = models.ListCasesResponse
        for page in pages(self._native, "list_cases", answer, "after_case_id", prefix=prefix):
            for it in page.cases:
                yield it

    def subscribe(
        self,
        prefix: str = "",
        after_position: int = 0,
        *,
        kinds: Sequence[EntryKind] = (),
        path_prefix: str | None = None,
        topic: str | None = None,
    ) -> Subscription:
        """Every entry of the cases under a prefix, once and in order, as it is recorded."""
        wanted = interest(prefix=prefix, kinds=kinds, path_prefix=path_prefix, topic=topic)
        return Subscription(self._native, {**wanted, "after": after_position})

    def resume(self, cursor: models.Cursor) -> Subscription:
        """Goes on from a subscription's `cursor`, which may be from another process."""
        check_type("cursor", cursor, models.Cursor)
        return Subscription(self._native, cursor.model_dump(exclude_none=True))

    def follower(self, name: str = "default") -> Follower:
        """The agent's cursor of this name, which the cluster keeps. Give each process one."""
        return Follower(self._native, name)

    def holding(self, token: str) -> Holding:
        """Acts under a claim that another process of this agent made and renews."""
        return Holding(self._native, self._native.holding(check_type("token", token, str)))

    def recorder(self, agent: str, conversation_id: str) -> Recorder:
        """Captures the results of an agent's tools. It needs a host's token."""
        return Recorder(self.in_conversation(conversation_id, self.deployment)._native, agent)

    def inbox(self) -> list[models.Mail]:
        """The unread messages, oldest first. They come again until they are marked as read."""
        return models.ReadInboxResponse.model_validate_json(run(self._native.inbox())).mail

    def all_mail(self) -> Iterator[models.Mail]:
        """Every message to the agent, read or not."""
        answer = models.ReadInboxResponse
        for page in pages(self._native, "read_inbox", answer, "after_sequence", all=True):
            for it in page.mail:
                yield it

    def mark_read(self, *mail: models.Mail) -> None:
        """Takes messages out of the inbox."""
        entries = [check_type("mail", it, models.Mail).entry for it in mail]
        run(self._native.mark_read([it.message.sequence for it in entries if it.message]))

    def findings(
        self,
        prefix: str = "",
        *,
        topic: str = "",
        author: str = "",
        severities: Sequence[Severity] = (),
        states: Sequence[FindingState] = (),
        with_expired: bool = False,
    ) -> Iterator[models.Finding]:
        """The findings that match in the cases under a prefix, newest first."""
        query = given(
            topic=topic,
            author=author,
            severities=severities,
            states=states,
            with_expired=with_expired,
        )
        answer = models.ListFindingsResponse
        for page in pages(
            self._native, "list_findings", answer, "page", case_prefix=prefix, query=query
        ):
            for it in page.findings:
                yield it

    def search(
        self,
        query: str,
        *,
        case_id: str | None = None,
        prefix: str | None = None,
        kinds: Sequence[EntryKind] = (),
        author: str = "",
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        skip: int = 0,
        words_only: bool = False,
    ) -> models.Hits:
        """Finds entries. It sees every write that was acknowledged before it."""
        times = {"since_ms": epoch_ms("since", since), "until_ms": epoch_ms("until", until)}
        return call(
            self._native,
            "search",
            models.Hits,
            query=query,
            case_id=case_id,
            case_prefix=prefix,
            kinds=kinds,
            author=author,
            limit=limit,
            skip=skip,
            words_only=words_only,
            **times,
        )

    def activity(self, prefix: str = "", *, limit: int = 20) -> models.Activity:
        """The newest entries under a prefix, who wrote them, and the application's totals."""
        return call(self._native, "get_activity", models.Activity, case_prefix=prefix, limit=limit)

    def check_in(self, cursor: str = "default") -> models.CheckInResponse:
        """Counts the unread mail, and lists the conversation's claims."""
        return call(self._native, "check_in", models.CheckInResponse, cursor=cursor)
