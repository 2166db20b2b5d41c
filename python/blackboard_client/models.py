# Written from the schema by tests/models.rs. Do not edit.
"""What a node answers. A field that holds a payload has it as plain Python values."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Claim(_Model):
    """A fencing token. Of two claims of a task, the later has the higher revision."""

    case_id: str = ""
    task_id: int = 0
    #: The revision at which it was claimed.
    revision: int = 0
    history_id: str = ""


class NewTask(_Model):
    """A task's ID is the revision that created it."""

    title: str = ""
    description: str = ""
    type: str = ""
    #: From 0, which is critical, to 4. Left out, it is 2.
    priority: int | None = None
    #: Tasks of the same case that must be completed before it is ready.
    depends_on: list[int] = []
    #: What a worker needs to claim it, if anything.
    capability: str = ""
    #: Left out, it is 3.
    max_attempts: int | None = None
    #: What the case must hold before it is completed: a tool's name for an observation of that tool, "artifact:PATH" or "finding:TOPIC".
    requires: list[str] = []
    #: Whether another identity must approve its completion.
    needs_sign_off: bool = False


TaskState = Literal[
    "pending",
    "claimed",
    "working",
    "blocked",
    "review",
    "completed",
    "failed",
    "cancelled",
]


TaskAction = Literal[
    "start",
    "block",
    "note",
    "complete",
    "fail",
    "release",
    "approve",
    "reject",
    "cancel",
    "retry",
    "depend",
    "create",
    "claim",
    "lapse",
    "revoke",
]


class TaskNote(_Model):
    revision: int = 0
    #: Empty for the cluster's own.
    author: str = ""
    action: TaskAction | None = None
    text: str = ""


class UpdateTask(_Model):
    task_id: int = 0
    action: TaskAction | None = None
    #: The summary of a completion, or else a note.
    text: str = ""
    #: What a completion produced, besides the findings and versions before it in the same write.
    finding_ids: list[int] = []
    artifact_versions: list[int] = []
    #: The dependencies to add.
    depends_on: list[int] = []


class Task(_Model):
    """A task as it is now."""

    task_id: int = 0
    #: With its defaults filled in, and all its dependencies.
    terms: NewTask
    state: TaskState | None = None
    creator: str = ""
    #: Who holds it, or whose work is in review or completed.
    holder: str = ""
    lease_expires_at_ms: int | None = None
    #: The attempts that have begun and were not released.
    attempts: int = 0
    #: Why it cannot be claimed, or empty if it is ready.
    not_ready: str = ""
    #: The newest 20, oldest first.
    notes: list[TaskNote] = []
    #: Its completion, once it is in review or completed.
    result: UpdateTask | None = None


class Receipt(_Model):
    """The receipt of a write."""

    #: The revision of the write's last entry.
    revision: int = 0
    #: The position of the write's last entry.
    position: int = 0
    recorded_at_ms: int = 0
    #: When access to the case ends, if it does.
    expires_at_ms: int | None = None
    #: These are set if it claimed a task. The task is as it is now, even in a retry's answer.
    claim: Claim | None = None
    task: Task | None = None


class Observation(_Model):
    """A tool's result."""

    tool: str = ""
    #: JSON text, returned exactly as it was sent. Empty stands for `{}`.
    arguments: Any = None
    #: JSON text, returned exactly as it was sent.
    result: Any = None
    #: The conversation in which the tool ran, if any.
    conversation_id: str = ""
    #: When the tool ran, in seconds since 1970. Left at 0, it becomes the time of recording.
    observed_at_epoch: int = 0


class Erasure(_Model):
    """The last word on a case whose entries are gone. Only subscribers to a prefix get it."""


Format = Literal[
    "bytes",
    "text",
    "json",
]


class Artifact(_Model):
    """One version of the value at a path. The version's number is the revision of its entry."""

    #: Names separated by "/", none of them empty, "." or "..".
    path: str = ""
    format: Format | None = None
    #: The bytes of its content.
    size: int = 0
    #: From this version on, the path has no value.
    deleted: bool = False
    #: Only an export has this. Others get it from `ReadArtifact`.
    content: str = ""
    content_base64: str = ""


class Opening(_Model):
    """What a case is for. A case is opened at most once, and is then kept until it is erased."""

    goal: str = ""
    #: JSON text, returned exactly as it was sent, or empty.
    metadata: Any = None
    #: Ends access this long after the opening, unless it is 0. Only a new case can be given one.
    lifetime_ms: int = 0


class Checkpoint(_Model):
    """A name for a revision. It keeps its meaning for good."""

    name: str = ""
    #: Left out of a change, it is the newest revision before this one.
    revision: int | None = None


class Origin(_Model):
    """Where a fork starts. Its entries up to this revision are its parent's. Here, in `Merged` and in `Provenance`, the ID is empty for a reader whose prefixes lack it."""

    parent_id: str = ""
    revision: int = 0


class Merged(_Model):
    """The last entry of a merge."""

    fork_id: str = ""
    through_revision: int = 0


class Provenance(_Model):
    """How an entry came over from a fork."""

    merged_by: str = ""
    fork_id: str = ""
    #: Its revision there.
    revision: int = 0


class Omitted(_Model):
    """In a fork, stands for an entry of its parent's that forks do not take along."""


class TaskEvent(_Model):
    """What happened to a task."""

    update: UpdateTask
    #: Its state afterwards.
    state: TaskState | None = None
    #: Set when it is created.
    task: NewTask | None = None
    #: The capability of each kind of task that this made ready. "" stands for those that need none.
    readied: list[str] = []


class PlanEvent(_Model):
    """A plan as it was set. Its steps are tasks, which no worker can claim."""

    name: str = ""
    #: Both are empty for a shared plan.
    owner: str = ""
    conversation_id: str = ""
    reasoning: str = ""
    task_ids: list[int] = []
    ordered: bool = False


FindingState = Literal[
    "draft",
    "published",
    "acknowledged",
    "resolved",
    "rejected",
]


Severity = Literal[
    "info",
    "low",
    "medium",
    "high",
    "critical",
]


ReferenceKind = Literal[
    "file",
    "url",
    "observation",
    "artifact",
    "task",
    "finding",
]


class Reference(_Model):
    kind: ReferenceKind | None = None
    #: A file's path, or a URL of http or https.
    location: str = ""
    #: An observation's revision, an artifact's version, or the ID of a task or a finding.
    revision: int = 0
    #: The case of that, if it is another. A reader whose prefixes lack it does not see the reference.
    case_id: str = ""
    #: Lines of a file or an artifact, counted from 1, or 0.
    first_line: int = 0
    last_line: int = 0


class NewFinding(_Model):
    """A finding's ID is the revision that added it."""

    topic: str = ""
    title: str = ""
    #: Markdown.
    content: str = ""
    #: From 0 to 1.
    confidence: float | None = None
    severity: Severity | None = None
    #: After this, queries leave it out. 0 is never.
    lifetime_ms: int = 0
    references: list[Reference] = []
    #: Starts it as a draft, which only its author can publish.
    draft: bool = False


class FindingEvent(_Model):
    """What happened to a finding."""

    finding_id: int = 0
    #: Its state afterwards.
    state: FindingState | None = None
    topic: str = ""
    reason: str = ""
    #: These are set when it is added.
    finding: NewFinding | None = None
    expires_at_ms: int | None = None


MessageKind = Literal[
    "note",
    "ask",
    "reply",
]


class NewMessage(_Model):
    """A message's ID is the revision that sent it."""

    kind: MessageKind | None = None
    #: An agent or a person. A reply leaves it out, and goes to the sender of its parent.
    to: str = ""
    text: str = ""
    #: The message of the same case that it hangs under, or 0.
    parent_id: int = 0


class SentMessage(_Model):
    message: NewMessage
    #: Its number in the recipient's inbox.
    sequence: int = 0


class Entry(_Model):
    """One recorded fact in a case."""

    case_id: str = ""
    #: Counts the entries of the case: 1, 2, 3.
    revision: int = 0
    #: Counts the entries of the whole application.
    position: int = 0
    #: The agent that the writer's token names.
    author: str = ""
    operation_id: str = ""
    #: Cluster time, in milliseconds since 1970.
    recorded_at_ms: int = 0
    observation: Observation | None = None
    #: Set if a host captured the observation. Without it, the author only asserts it.
    evidence_id: str | None = None
    erasure: Erasure | None = None
    artifact: Artifact | None = None
    opening: Opening | None = None
    status: str | None = None
    checkpoint: Checkpoint | None = None
    origin: Origin | None = None
    merged: Merged | None = None
    #: Set if a merge brought it. Its author is the one in the fork, unless edits were combined.
    provenance: Provenance | None = None
    omitted: Omitted | None = None
    task: TaskEvent | None = None
    plan: PlanEvent | None = None
    finding: FindingEvent | None = None
    message: SentMessage | None = None
    #: The conversation of its write. It is empty if its observation names the same.
    conversation_id: str = ""


class Page(_Model):
    """One page of a case."""

    #: The case's newest revision: 0 if nobody has written to it.
    revision: int = 0
    entries: list[Entry] = []
    #: Set when there is another page.
    next_after_revision: int | None = None
    #: When access to the case ends, if it does.
    expires_at_ms: int | None = None


class Mail(_Model):
    """A message, and what has become of it."""

    #: The entry that sent it. Its author is empty if the cluster did.
    entry: Entry
    delivered_at_ms: int | None = None
    read_at_ms: int | None = None
    #: The first reply. Only `GetMessage` gives it.
    reply: Entry | None = None


class Progress(_Model):
    """How far a cursor has got, in the application's entries and in the agent's inbox."""

    position: int = 0
    sequence: int = 0
    history_id: str = ""


class News(_Model):
    #: Without those that the caller's own conversation wrote.
    entries: list[Entry] = []
    #: Those that are unread.
    mail: list[Mail] = []
    #: To acknowledge once all this is dealt with.
    progress: Progress | None = None
    #: Whether there may be more already.
    more: bool = False


EntryKind = Literal[
    "observation",
    "artifact",
    "case",
    "task",
    "finding",
    "message",
]


class Item(_Model):
    """An entry, in a few words."""

    case_id: str = ""
    revision: int = 0
    kind: EntryKind | None = None
    #: The task or the finding that the entry is about. For any other entry, its own revision.
    item_id: int = 0
    author: str = ""
    recorded_at_ms: int = 0
    #: A tool's name, a path, a title, or a message's recipient.
    title: str = ""
    #: The state that its task or finding is in now.
    state: str = ""


class Span(_Model):
    """Counted in bytes of UTF-8."""

    start: int = 0
    end: int = 0


class Hit(_Model):
    item: Item
    snippet: str = ""
    #: Where the query's words are in the snippet.
    highlights: list[Span] = []
    #: It is near in meaning, and was not among the best by words.
    by_meaning_only: bool = False


class Hits(_Model):
    #: The best first.
    hits: list[Hit] = []
    more: bool = False
    #: Whether meaning played no part.
    words_only: bool = False
    #: Why it did not, or did only for some entries, in an application that searches by meaning.
    note: str = ""


Role = Literal[
    "agent",
    "host",
    "administrator",
    "operator",
]


TokenState = Literal[
    "active",
    "expired",
    "revoked",
]


class TokenSummary(_Model):
    #: The first 16 bytes of the token's SHA-256, in hexadecimal. It is no secret.
    token_id: str = ""
    role: Role | None = None
    name: str = ""
    tenant: str = ""
    application: str = ""
    issued_at_ms: int = 0
    expires_at_ms: int | None = None
    state: TokenState | None = None


class Grants(_Model):
    read: bool = False
    publish: bool = False
    #: Confines the other grants to the cases whose IDs start with one of these, if there are any.
    case_prefixes: list[str] = []
    #: Write, patch and delete artifacts.
    artifacts: bool = False
    #: Open cases, set their status and name checkpoints.
    manage: bool = False
    #: Create, cancel and retry tasks, and add dependencies.
    tasks: bool = False
    #: Claim tasks, and do what their holder does.
    work: bool = False
    #: Approve or reject what others completed, and take a task from its holder.
    sign_off: bool = False
    #: Set plans and tick their steps.
    plans: bool = False
    #: Add findings and move them.
    findings: bool = False


class Member(_Model):
    """An agent or a person of a deployed application."""

    name: str = ""
    description: str = ""
    person: bool = False
    grants: Grants | None = None
    capabilities: list[str] = []
    #: The tools that have no effects. Only their results can be captured.
    reading_tools: list[str] = []
    #: The members to whom the application lets this one send messages.
    sends_to: list[str] = []
    #: The members whose messages this one accepts.
    accept_from: list[str] = []


class Identity(_Model):
    token: TokenSummary
    #: The deployment in force, to which a conversation can be bound.
    deployment: int = 0
    #: Set for an agent or a person.
    member: Member | None = None


class Share(_Model):
    name: str = ""
    entries: int = 0
    last_at_ms: int = 0


class Tally(_Model):
    observations: int = 0
    artifact_versions: int = 0
    tasks: int = 0
    completed_tasks: int = 0
    findings: int = 0
    messages: int = 0


class Statistics(_Model):
    #: As the quotas count them.
    cases: int = 0
    stored_bytes: int = 0
    #: These include what has since expired or been erased.
    entries: int = 0
    recorded: Tally | None = None


class Activity(_Model):
    """It looks back through 1,000 entries of the application at most, so it may be empty and not the last."""

    #: Newest first.
    entries: list[Entry] = []
    next_before_position: int | None = None
    #: Who wrote the entries that it looked at and may show, and to which cases. The busiest 20 of each.
    authors: list[Share] = []
    cases: list[Share] = []
    #: When the oldest of those was recorded.
    since_ms: int = 0
    #: Of the whole application. An agent that is confined to prefixes gets none.
    statistics: Statistics | None = None


class Description(_Model):
    """What a case says of itself."""

    revision: int = 0
    expires_at_ms: int | None = None
    #: Set once it is opened.
    opening: Opening | None = None
    #: Empty until one is set.
    status: str = ""
    #: In the byte order of their names.
    checkpoints: list[Checkpoint] = []
    #: Set for a fork.
    origin: Origin | None = None


Relation = Literal[
    "cites",
    "depends_on",
    "produced",
    "follows",
]


class Connection(_Model):
    relation: Relation | None = None
    item: Item


class Connections(_Model):
    item: Item
    #: What it points to, as far as the agent may read that.
    outgoing: list[Connection] = []
    #: The newest 100 that point to it.
    incoming: list[Connection] = []
    more_incoming: bool = False


class MergeStep(_Model):
    """One of the fork's entries. Unless it is settled, it becomes an entry of the parent."""

    revision: int = 0
    #: Empty for an observation.
    path: str = ""
    #: The parent's version of the path, or 0.
    expected_version: int = 0
    #: Set if the edits of both sides were combined. A dry run leaves it empty.
    combined: str | None = None
    #: The parent keeps what it has: the same value, or one that the resolution prefers.
    settled: bool = False


class MergePlan(_Model):
    #: The fork's revisions that it covers.
    after_revision: int = 0
    through_revision: int = 0
    #: In the order of their revisions.
    steps: list[MergeStep] = []


class Conflict(_Model):
    """A path that was not as a write or a merge needed it."""

    path: str = ""
    #: 0 if the path has no value.
    current_version: int = 0
    reason: str = ""
    #: Which patch failed, counted from 1, if one did.
    patch: int | None = None


class MergePreview(_Model):
    plan: MergePlan | None = None
    #: Those that the resolution settles are listed too.
    conflicts: list[Conflict] = []
    #: The parent's revision that the plan is for.
    revision: int = 0


class Step(_Model):
    task_id: int = 0
    title: str = ""
    requires: list[str] = []
    #: Set once it is done.
    result_summary: str | None = None


class PlanState(_Model):
    reasoning: str = ""
    ordered: bool = False
    tasks: list[Step] = []
    #: The first step that is open, unless all are done.
    next_index: int | None = None


Code = Literal[
    "BLACKBOARD_STALE",
    "BLACKBOARD_OPERATION_CONFLICT",
    "BLACKBOARD_UNAUTHENTICATED",
    "BLACKBOARD_DENIED",
    "BLACKBOARD_CASE_FULL",
    "BLACKBOARD_TOO_LARGE",
    "BLACKBOARD_EXPIRED",
    "BLACKBOARD_NOT_FOUND",
    "BLACKBOARD_INVALID",
    "BLACKBOARD_CONFLICT",
    "BLACKBOARD_HISTORY_CHANGED",
    "BLACKBOARD_OVERLOADED",
    "BLACKBOARD_UNAVAILABLE",
    "BLACKBOARD_OUTCOME_UNKNOWN",
    "BLACKBOARD_EVIDENCE_UNKNOWN",
    "BLACKBOARD_BINDING_STALE",
    "BLACKBOARD_CLAIM_LOST",
]


class Refusal(_Model):
    """Why a call failed."""

    code: Code | None = None
    #: The cause, and what to do next.
    message: str = ""
    #: The case's newest revision, with `BLACKBOARD_STALE` and `BLACKBOARD_CASE_FULL`.
    current_revision: int | None = None
    #: The first page after the expected revision, with `BLACKBOARD_STALE`.
    missed: Page | None = None
    #: What stopped a client from finding out, with `BLACKBOARD_OUTCOME_UNKNOWN`.
    cause: Refusal | None = None
    #: Whether the case was erased, with `BLACKBOARD_EXPIRED`.
    erased: bool = False
    #: The paths at fault, with `BLACKBOARD_CONFLICT`. A gRPC status holds only the first few.
    conflicts: list[Conflict] = []
    #: Whether a claim of the next task found none, with `BLACKBOARD_NOT_FOUND`.
    nothing_ready: bool = False


class Held(_Model):
    """A claim that holds."""

    claim: Claim | None = None
    #: The conversation that made it.
    conversation_id: str = ""
    lease_ms: int = 0
    expires_at_ms: int = 0
    #: Only a briefing has this.
    task: Task | None = None


class Finding(_Model):
    """A finding as it is now."""

    case_id: str = ""
    finding_id: int = 0
    author: str = ""
    recorded_at_ms: int = 0
    finding: NewFinding
    state: FindingState | None = None
    expires_at_ms: int | None = None
    #: The entries that moved it since, oldest first, which say who did and why.
    moves: list[Entry] = []
    #: That of the entry that added it.
    position: int = 0


class LeftOut(_Model):
    """How many more there are than a briefing lists."""

    held: int = 0
    mail: int = 0
    findings: int = 0
    changes: int = 0
    #: Whether there may be more still, which were not looked at.
    older_findings: bool = False
    older_changes: bool = False
    more_shared_plans: bool = False


class Briefing(_Model):
    """An agent's affairs, all as of one state. It lacks whatever the agent may not read."""

    identity: Identity | None = None
    case: Description | None = None
    plan: PlanState | None = None
    #: The conversation's own come first.
    held: list[Held] = []
    #: Unread, oldest first.
    mail: list[Mail] = []
    #: Published or acknowledged: the most severe first, and of those the newest.
    findings: list[Finding] = []
    #: Newest first. If the cursor follows nothing, they are the case's last entries.
    changes: list[Entry] = []
    left_out: LeftOut | None = None
    #: The names of the case's shared plans, up to 100.
    shared_plans: list[str] = []


class BriefResponse(_Model):
    #: For a model's prompt. It ends by saying what was left out.
    text: str = ""
    #: What the text was made from. It may hold more, and nothing in it is shortened.
    briefing: Briefing | None = None


class CaptureResponse(_Model):
    #: Only this agent can publish it, in this conversation and under the deployment now in force.
    evidence_id: str = ""
    expires_at_ms: int = 0


class Filter(_Model):
    #: Empty stands for all.
    kinds: list[EntryKind] = []
    #: The versions of the artifact at this path, or of those whose paths start with this.
    path: str | None = None
    path_prefix: str | None = None
    #: The findings on this topic, beyond drafts.
    topic: str | None = None
    #: The entries that make a task ready. It must be true.
    ready_tasks: bool | None = None


class Interest(_Model):
    """Some entries that an agent depends on."""

    case_id: str | None = None
    case_prefix: str | None = None
    filter: Filter | None = None


class CheckInResponse(_Model):
    unread_mail: int = 0
    #: Up to 1,000 claims of the conversation's.
    held: list[Held] = []
    #: Whether the agent may read, and the cursor follows nothing yet.
    cursor_is_unset: bool = False
    #: The answering node's estimate of cluster time.
    now_ms: int = 0
    #: What the cursor follows, besides mail.
    interests: list[Interest] = []


class DiffArtifactResponse(_Model):
    #: Empty if nothing has changed.
    diff: str = ""
    #: 0 where the path had no value.
    old_version: int = 0
    new_version: int = 0


class GetFindingResponse(_Model):
    finding: Finding


class GetMessageResponse(_Model):
    mail: Mail


class GetTaskResponse(_Model):
    task: Task


Presence = Literal[
    "lost",
    "waiting",
    "working",
]


class AgentSummary(_Model):
    name: str = ""
    description: str = ""
    person: bool = False
    capabilities: list[str] = []
    claims: int = 0
    presence: Presence | None = None
    #: Since its last call, if a node that is running now has seen one.
    silent_ms: int | None = None


class ListAgentsResponse(_Model):
    #: In the order of their names. An open application lists the names that have a token.
    agents: list[AgentSummary] = []


class Cursor(_Model):
    """A place to resume from."""

    #: One case. `after` is a revision.
    case_id: str | None = None
    #: Every case under a prefix, or with "" the whole application. `after` is a position.
    case_prefix: str | None = None
    after: int = 0
    #: The application and the history in which `after` was counted. 0 accepts the current ones.
    history_id: str = ""
    #: Left out, every entry is delivered.
    filter: Filter | None = None


class ListArtifactsResponse(_Model):
    """One page of the paths that have a value, in their byte order. It may be empty and not the last."""

    entries: list[Entry] = []
    next_page: str | None = None
    #: The revision that it shows. Subscribing from here delivers whatever follows.
    cursor: Cursor


class CaseSummary(_Model):
    case_id: str = ""
    revision: int = 0
    updated_at_ms: int = 0
    expires_at_ms: int | None = None
    expired: bool = False
    erased: bool = False


class ListCasesResponse(_Model):
    """One page of cases, in the byte order of their IDs."""

    cases: list[CaseSummary] = []
    #: Set when there is another page.
    next_after_case_id: str | None = None
    #: Subscribing from here delivers whatever happens under the prefix after this page was read.
    cursor: Cursor | None = None


class ListFindingsResponse(_Model):
    """One page, newest first. It may be empty and not the last."""

    findings: list[Finding] = []
    next_page: int | None = None


class ListTasksResponse(_Model):
    """One page, oldest first. It may be empty and not the last."""

    tasks: list[Task] = []
    next_after_task_id: int | None = None


class ListVersionsResponse(_Model):
    """One page of a path's versions, newest first, deletions included."""

    entries: list[Entry] = []
    #: Set when there is another page: the revision to send in `at`.
    next_at_revision: int | None = None


class ReadArtifactResponse(_Model):
    #: The entry that wrote this version.
    entry: Entry
    content: str = ""
    content_base64: str = ""


class ReadInboxResponse(_Model):
    """One page, oldest first. It may be empty and not the last."""

    mail: list[Mail] = []
    next_after_sequence: int | None = None


Resolution = Literal[
    "fail",
    "ours",
    "theirs",
]
