"""Which entries a subscription or a named cursor is for."""

from collections.abc import Sequence
from typing import NewType

from ._requests import Fields, given
from .models import EntryKind

Interest = NewType("Interest", Fields)


def interest(
    case_id: str | None = None,
    *,
    prefix: str | None = None,
    kinds: Sequence[EntryKind] = (),
    path: str | None = None,
    path_prefix: str | None = None,
    topic: str | None = None,
    ready_tasks: bool = False,
) -> Interest:
    """Entries of one case, of those under a prefix, or of all. Give at most one of the last four."""
    only = given(
        kinds=kinds or None,
        path=path,
        path_prefix=path_prefix,
        topic=topic,
        ready_tasks=ready_tasks or None,
    )
    return Interest(given(case_id=case_id, case_prefix=prefix, filter=only or None))
