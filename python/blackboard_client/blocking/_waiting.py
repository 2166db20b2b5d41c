"""How a thread waits for the native half."""

from typing import Annotated, Any, TypeVar

from .._native import Job

T = TypeVar("T")
#: What a function of this form returns.
Later = Annotated[T, "at once"]
TOOLS_ARE_COROUTINES = False


def run(job: Job) -> Any:
    return job.run()
