"""A persistence layer for the blackboard-core SDK. It needs the extra `core`."""

from .persistence import ClusterPersistence

__all__ = ["ClusterPersistence"]
