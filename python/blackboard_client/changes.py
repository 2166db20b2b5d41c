"""The parts of a write. `Case.write` applies up to 100 of them, all or nothing.

A payload is whatever Pydantic can write as JSON: dicts, lists, models, dataclasses and so on.
"""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any, Literal, NewType

from ._requests import Duration, Fields, as_json, given, lifetime_ms
from .errors import InvalidError
from .models import FindingState, MessageKind, ReferenceKind, Severity

Change = NewType("Change", Fields)
Patch = NewType("Patch", Fields)
Reference = NewType("Reference", Fields)
Step = NewType("Step", Fields)


def publish(tool: str, result: Any, arguments: Any = None) -> Change:
    """A tool's result that the agent asserts. Its write needs `expected_revision`."""
    arguments = {} if arguments is None else arguments
    return Change({"publish": {"tool": tool, "arguments": arguments, "result": result}})


def publish_evidence(evidence_id: str) -> Change:
    """What a host captured in this conversation. Its write needs `expected_revision`."""
    return Change({"publish_evidence": evidence_id})


def put(
    path: str, content: Any, *, expected_version: int | None = None, overwrite: bool = False
) -> Change:
    """A version of an artifact: a `str` is text, `bytes` are bytes, and all else is JSON.

    Give the version that it replaces, which is 0 for a new path, or else `overwrite`.
    """
    if isinstance(content, str):
        value = {"format": "text", "content": content}
    elif isinstance(content, bytes | bytearray | memoryview):
        value = {"format": "bytes", "content_base64": b64encode(content).decode()}
    else:
        value = {"format": "json", "content": as_json("content", content)}
    guard = given(expected_version=expected_version, overwrite=overwrite)
    return Change({"put": {"path": path, **value, **guard}})


def patch(path: str, *patches: Patch, expected_version: int | None = None) -> Change:
    """Edits of an artifact's newest version, each made by `edit`."""
    return Change({"patch": given(path=path, patches=patches, expected_version=expected_version)})


def edit(
    action: Literal["replace", "delete", "insert_before", "insert_after", "append", "prepend"],
    *,
    search: str = "",
    text: str = "",
    occurrence: int | None = None,
    all: bool = False,
) -> Patch:
    """`search` is exact text, which must occur once unless you give `occurrence` or `all`."""
    return Patch(given(action=action, search=search, text=text, occurrence=occurrence, all=all))


def delete(path: str, *, expected_version: int | None = None, overwrite: bool = False) -> Change:
    """Ends an artifact's value. Its versions stay."""
    fields = given(path=path, expected_version=expected_version, overwrite=overwrite)
    return Change({"delete": fields})


def open(goal: str, *, metadata: Any = None, lifetime: Duration | None = None) -> Change:
    """Says what the case is for, once. It is then kept until it is erased, or its lifetime ends."""
    return Change({"open": given(goal=goal, metadata=metadata, lifetime_ms=lifetime_ms(lifetime))})


def set_status(status: str) -> Change:
    """Sets the case's status, to any word that the agents agree on."""
    return Change({"set_status": status})


def checkpoint(name: str, revision: int | None = None) -> Change:
    """Names a revision, by default the newest."""
    return Change({"checkpoint": given(name=name, revision=revision)})


def create_task(
    title: str,
    description: str = "",
    *,
    type: str = "",
    priority: int | None = None,
    depends_on: Sequence[int] = (),
    capability: str = "",
    max_attempts: int | None = None,
    requires: Sequence[str] = (),
    needs_sign_off: bool = False,
) -> Change:
    """Adds a task. Its ID is the revision that it takes."""
    task = given(
        title=title,
        description=description,
        type=type,
        priority=priority,
        depends_on=depends_on,
        capability=capability,
        max_attempts=max_attempts,
        requires=requires,
        needs_sign_off=needs_sign_off,
    )
    return Change({"create_task": task})


def update_task(
    task_id: int,
    action: Literal["approve", "reject", "revoke", "cancel", "retry", "depend"],
    text: str = "",
    *,
    depends_on: Sequence[int] = (),
) -> Change:
    """What others than its holder do to a task."""
    update = given(task_id=task_id, action=action, text=text, depends_on=depends_on)
    return Change({"update_task": update})


def set_plan(
    reasoning: str, tasks: Sequence[str | Step], *, name: str = "", ordered: bool = False
) -> Change:
    """Sets or revises the conversation's plan, or with a name a shared one."""
    if isinstance(tasks, str) or not isinstance(tasks, Sequence):
        raise InvalidError(f"tasks should be a list of titles or steps, not {tasks!r}")
    steps = [step(it) if isinstance(it, str) else it for it in tasks]
    return Change({"set_plan": given(name=name, reasoning=reasoning, tasks=steps, ordered=ordered)})


def step(title: str, requires: Sequence[str] = ()) -> Step:
    """A step of a plan, with the facts that the case must hold before it is done."""
    return Step({"title": title, "requires": requires})


def mark_done(task_index: int, result_summary: str, *, name: str = "") -> Change:
    """Ticks the step at an index, counted from 0."""
    done = {"name": name, "task_index": task_index, "result_summary": result_summary}
    return Change({"mark_done": done})


def add_finding(
    topic: str,
    title: str,
    content: str = "",
    *,
    severity: Severity = "info",
    confidence: float | None = None,
    lifetime: Duration | None = None,
    references: Sequence[Reference] = (),
    draft: bool = False,
) -> Change:
    """Publishes a finding, or saves it as a draft. Its ID is the revision that it takes."""
    finding = given(
        topic=topic,
        title=title,
        content=content,
        severity=severity,
        confidence=confidence,
        lifetime_ms=lifetime_ms(lifetime),
        references=references,
        draft=draft,
    )
    return Change({"add_finding": finding})


def reference(
    kind: ReferenceKind,
    target: str | int,
    *,
    case_id: str = "",
    first_line: int = 0,
    last_line: int = 0,
) -> Reference:
    """What a finding cites. `target` is a file's path, a URL, or a revision on the board."""
    place = {"location" if isinstance(target, str) else "revision": target}
    lines = {"first_line": first_line, "last_line": last_line}
    return Reference({"kind": kind, "case_id": case_id, **place, **lines})


def move_finding(finding_id: int, state: FindingState, reason: str = "") -> Change:
    """Publishes, acknowledges, resolves or rejects a finding. The last two need a reason."""
    return Change({"move_finding": {"finding_id": finding_id, "state": state, "reason": reason}})


def send(to: str, text: str, *, kind: MessageKind = "note", parent_id: int = 0) -> Change:
    """A message to an agent or a person. Its ID is the revision that it takes."""
    return Change({"send": {"kind": kind, "to": to, "text": text, "parent_id": parent_id}})


def reply(parent_id: int, text: str) -> Change:
    """Answers a message of the same case."""
    return send("", text, kind="reply", parent_id=parent_id)
