"""How a session lies in its case.

`session.json` is its head, and is replaced only under its version. All else is in a folder of a
random name, which the head gives. An ID that is deleted and used again gets another folder.
"""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from .. import changes
from ..aio import Case
from ..models import Entry
from . import _parts

HEAD = "session.json"
#: A summary has this much of a goal. The state has all of it.
GOAL_CHARACTERS = 50_000


class Head(BaseModel):
    id: str
    parent_id: str | None
    goal: str
    status: str
    version: int
    folder: str
    parts: list[str]
    #: Random for each save, so that one whose answer was lost can be recognised.
    mark: str
    #: The time and the position of the first head, in every later one.
    created: tuple[int, int] | None


@dataclass(frozen=True)
class Session:
    case: Case
    head: Head
    entry: Entry

    @classmethod
    async def find(cls, case: Case) -> "Session | None":
        found = await case.artifact(HEAD).find()
        return cls(case, Head.model_validate_json(found.content), found.entry) if found else None

    @property
    def created(self) -> tuple[int, int]:
        return self.head.created or (self.entry.recorded_at_ms, self.entry.position)

    def path(self, name: str) -> str:
        return f"{self.head.folder}/{name}"

    async def heartbeat_ms(self) -> int:
        """A save counts as one."""
        beat = await self.case.artifact(self.path("heartbeat")).find()
        return max(self.entry.recorded_at_ms, beat.entry.recorded_at_ms if beat else 0)

    async def state(self) -> bytes:
        return await _parts.read(
            self.case.at(self.entry.revision), self.head.folder, self.head.parts
        )

    async def put(self, name: str, data: bytes) -> None:
        """A short value is stored as it is, and a long one as the list of its parts."""
        value: str | list[str] = data.decode()
        puts: list[tuple[changes.Change, int]] = []
        if len(data) > _parts.LEAST_BYTES:
            value, puts = _parts.prepare(self.head.folder, data, self.head.parts)
        put = changes.put(self.path(name), value, overwrite=True)
        await _parts.write(self.case, [*puts, (put, 0)])

    async def get(self, entry: Entry) -> bytes:
        """What `put` stored, by its entry."""
        assert entry.artifact
        case = self.case.at(entry.revision)
        found = await case.artifact(entry.artifact.path).read()
        if entry.artifact.format == "text":
            return found.content
        return await _parts.read(case, self.head.folder, found.json())

    async def under(self, prefix: str) -> dict[str, Entry]:
        """By the rest of their paths."""
        start = self.path(prefix)
        entries = self.case.artifacts(start)
        return {it.artifact.path[len(start) :]: it async for it in entries if it.artifact}

    async def clear(self, prefix: str) -> int:
        paths = [self.path(prefix + it) for it in await self.under(prefix)]
        await _parts.write(self.case, ((changes.delete(it, overwrite=True), 0) for it in paths))
        return len(paths)


def local_time(ms: int) -> str:
    """The SDK's own back ends give times without a zone."""
    return datetime.fromtimestamp(ms / 1000).isoformat(timespec="microseconds")
