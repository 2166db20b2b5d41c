"""The answers that are more than a message of the schema."""

import json
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .errors import BlackboardError
from .models import Entry

T = TypeVar("T")


@dataclass(frozen=True)
class Version:
    """One version of an artifact."""

    entry: Entry
    content: bytes = field(repr=False)

    @property
    def version(self) -> int:
        return self.entry.revision

    @property
    def text(self) -> str:
        return self.content.decode()

    def json(self) -> Any:
        return json.loads(self.content)


@dataclass(frozen=True)
class Captured(Generic[T]):
    """A tool's result, with the handle that an agent can publish or the reason that it has none."""

    result: T
    evidence_id: str | None
    error: BlackboardError | None = None

    def for_model(self) -> dict[str, Any]:
        """The handle is beside the result, so that nothing in a result can pass for one."""
        if self.error:
            return {"result": self.result, "blackboard_evidence_error": str(self.error)}
        return {"result": self.result, "blackboard_evidence_id": self.evidence_id}
