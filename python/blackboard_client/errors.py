"""An exception for each error code."""

from typing import ClassVar

from .models import Conflict, Page, Refusal


class BlackboardError(Exception):
    """Unless it is an `OutcomeUnknownError`, nothing was changed."""

    code: ClassVar[str] = "BLACKBOARD_UNSPECIFIED"
    #: Set if a write raised it. Sending the same changes under this ID never records them twice.
    operation_id: str | None = None

    def __init__(self, message: str, details: Refusal | None = None) -> None:
        super().__init__(message)
        self.details = details or Refusal(message=message)


class StaleError(BlackboardError):
    """The case is not at the expected revision."""

    code = "BLACKBOARD_STALE"

    @property
    def current_revision(self) -> int:
        return self.details.current_revision or 0

    @property
    def missed(self) -> Page | None:
        """The first page after the expected revision, if the agent may read."""
        return self.details.missed


class ConflictError(BlackboardError):
    """A name is taken, a path or a task is not as the write expects, or a merge has conflicts."""

    code = "BLACKBOARD_CONFLICT"

    @property
    def conflicts(self) -> list[Conflict]:
        return self.details.conflicts


class InvalidError(BlackboardError, ValueError):
    """An argument is wrong."""

    code = "BLACKBOARD_INVALID"


class OperationConflictError(BlackboardError):
    """The operation ID was already used for other changes."""

    code = "BLACKBOARD_OPERATION_CONFLICT"


class UnauthenticatedError(BlackboardError):
    """The token is missing, malformed, unknown, expired or revoked."""

    code = "BLACKBOARD_UNAUTHENTICATED"


class DeniedError(BlackboardError):
    """The token may not do this."""

    code = "BLACKBOARD_DENIED"


class CaseFullError(BlackboardError):
    """The case holds as many observations as its application allows."""

    code = "BLACKBOARD_CASE_FULL"


class TooLargeError(BlackboardError):
    """Something is over a limit of size, or over a quota."""

    code = "BLACKBOARD_TOO_LARGE"


class ExpiredError(BlackboardError):
    """The case's lifetime is over, or it was erased."""

    code = "BLACKBOARD_EXPIRED"


class NotFoundError(BlackboardError):
    """What the call names does not exist."""

    code = "BLACKBOARD_NOT_FOUND"


class HistoryChangedError(BlackboardError):
    """The cursor or the claim is from before the cluster was rebuilt."""

    code = "BLACKBOARD_HISTORY_CHANGED"


class OverloadedError(BlackboardError):
    """The cluster was too busy until the client's deadline."""

    code = "BLACKBOARD_OVERLOADED"


class UnavailableError(BlackboardError):
    """No node could serve the call before the client's deadline."""

    code = "BLACKBOARD_UNAVAILABLE"


class OutcomeUnknownError(BlackboardError):
    """The write may or may not be recorded. Send it again under its `operation_id`."""

    code = "BLACKBOARD_OUTCOME_UNKNOWN"


class EvidenceUnknownError(BlackboardError):
    """The handle is not one that this agent can publish here and now."""

    code = "BLACKBOARD_EVIDENCE_UNKNOWN"


class BindingStaleError(BlackboardError):
    """The application was deployed again since the conversation was bound."""

    code = "BLACKBOARD_BINDING_STALE"


class ClaimLostError(BlackboardError):
    """The claim has ended. Stop working on its task."""

    code = "BLACKBOARD_CLAIM_LOST"


_CLASSES = {it.code: it for it in BlackboardError.__subclasses__()}


def _from_json(text: str) -> BlackboardError:
    return _of(Refusal.model_validate_json(text))


def _of(details: Refusal) -> BlackboardError:
    error = _CLASSES.get(details.code or "", BlackboardError)(details.message, details)
    error.__cause__ = _of(details.cause) if details.cause else None
    return error
