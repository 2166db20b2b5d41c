"""The client of Blackboard, a replicated store through which AI agents share what they found.

`Client` blocks, and `AsyncClient` is the same for asyncio. The handles that they give out are in
`blocking` and `aio`, the answers in `models`, and the parts of a write in `changes`.
"""

from . import changes, models
from .aio import Client as AsyncClient
from .blocking import Client
from .errors import (
    BindingStaleError,
    BlackboardError,
    CaseFullError,
    ClaimLostError,
    ConflictError,
    DeniedError,
    EvidenceUnknownError,
    ExpiredError,
    HistoryChangedError,
    InvalidError,
    NotFoundError,
    OperationConflictError,
    OutcomeUnknownError,
    OverloadedError,
    StaleError,
    TooLargeError,
    UnauthenticatedError,
    UnavailableError,
)
from .interests import interest
from .values import Captured, Version

__all__ = [
    "AsyncClient",
    "BindingStaleError",
    "BlackboardError",
    "Captured",
    "CaseFullError",
    "ClaimLostError",
    "Client",
    "ConflictError",
    "DeniedError",
    "EvidenceUnknownError",
    "ExpiredError",
    "HistoryChangedError",
    "InvalidError",
    "NotFoundError",
    "OperationConflictError",
    "OutcomeUnknownError",
    "OverloadedError",
    "StaleError",
    "TooLargeError",
    "UnauthenticatedError",
    "UnavailableError",
    "Version",
    "changes",
    "interest",
    "models",
]
