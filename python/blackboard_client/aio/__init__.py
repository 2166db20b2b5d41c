"""The client, and the handles that it gives out."""

from .artifact import Artifact
from .case import Case
from .claim import Claim, Holding
from .client import Client
from .news import Follower, Subscription
from .recorder import Recorder

__all__ = ["Artifact", "Case", "Claim", "Client", "Follower", "Holding", "Recorder", "Subscription"]
