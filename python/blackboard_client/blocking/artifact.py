# Written from ../aio by write_blocking.py. Do not edit.
"""Reading and changing the value at one path."""

from base64 import b64decode
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from .. import changes, models
from .._requests import Moment, moment
from ..errors import ConflictError, NotFoundError
from ..models import Entry, Receipt
from ..values import Version
from .news import Subscription

if TYPE_CHECKING:
    from .case import Case


class Artifact:
    """A value with every version kept. A version's number is the revision that wrote it."""

    def __init__(self, case: "Case", path: str) -> None:
        self.case, self.path = case, path

    def read(self, *, offset: int = 0, length: int | None = None) -> Version:
        """The newest version, or a range of its bytes. It raises `NotFoundError` without one."""
        found = self.case._look(
            "read_artifact",
            models.ReadArtifactResponse,
            path=self.path,
            offset=offset,
            length=length,
        )
        return Version(found.entry, b64decode(found.content_base64) or found.content.encode())

    def find(self) -> Version | None:
        """The newest version, unless the path has no value."""
        try:
            return self.read()
        except NotFoundError:
            if self.case._at is not None:
                # It raises if the moment is what is missing.
                self.case.newest()
            return None

    def history(self) -> Iterator[Entry]:
        """The entry of each version, newest first, deletions included."""
        case = self.case
        while True:
            page = case._look("list_versions", models.ListVersionsResponse, path=self.path)
            for it in page.entries:
                yield it
            if page.next_at_revision is None:
                return
            case = case.at(page.next_at_revision)

    def diff(self, since: Moment) -> str:
        """What has changed since an earlier moment, as a unified diff."""
        answer = models.DiffArtifactResponse
        found = self.case._look("diff_artifact", answer, path=self.path, since=moment(since))
        return found.diff

    def write(
        self,
        content: Any,
        *,
        expected_version: int | None = None,
        overwrite: bool = False,
        operation_id: str | None = None,
    ) -> Receipt:
        """Writes a version, as `changes.put` says. If the path has moved on: `ConflictError`."""
        put = changes.put(
            self.path, content, expected_version=expected_version, overwrite=overwrite
        )
        return self.case.write(put, operation_id=operation_id)

    def patch(
        self,
        *patches: changes.Patch,
        expected_version: int | None = None,
        operation_id: str | None = None,
    ) -> Receipt:
        """Has the node edit the newest version, so agents that edit other parts never conflict."""
        patch = changes.patch(self.path, *patches, expected_version=expected_version)
        return self.case.write(patch, operation_id=operation_id)

    def delete(
        self,
        *,
        expected_version: int | None = None,
        overwrite: bool = False,
        operation_id: str | None = None,
    ) -> Receipt:
        """Ends the value. Its versions stay."""
        delete = changes.delete(self.path, expected_version=expected_version, overwrite=overwrite)
        return self.case.write(delete, operation_id=operation_id)

    def update(self, edit: Callable[[Version | None], Any]) -> Receipt:
        """Writes what `edit` makes of the value. If another writer got in first, it runs again."""
        while True:
            found = self.find()
            content = edit(found)
            try:
                return self.write(content, expected_version=found.version if found else 0)
            except ConflictError:
                continue

    def subscribe(self, after_revision: int = 0) -> Subscription:
        """The entry of each version, as it is recorded."""
        return self.case.subscribe(after_revision, path=self.path)
