# Written from ../aio by write_blocking.py. Do not edit.
"""Waiting for entries: from a place that this process keeps, or one that the cluster keeps."""

from math import inf

from .. import _native
from .._requests import Duration, Fields, check_type, encode, milliseconds
from ..interests import Interest
from ..models import Cursor, Entry, News
from ._calls import send
from ._waiting import run


class Subscription:
    """Entries, once and in order, through any failover or outage. It never ends.

    It raises only what waiting cannot mend, such as an expired case, or if it fails to reach the
    cluster at its very start. A wait that is interrupted loses no entry.
    """

    def __init__(self, client: _native.Client, cursor: Fields) -> None:
        self._native = client.subscribe(encode(cursor))

    @property
    def cursor(self) -> Cursor:
        """The place after the last entry that it gave, for `Client.resume`."""
        return Cursor.model_validate_json(self._native.cursor)

    def __iter__(self) -> "Subscription":
        return self

    def __next__(self) -> Entry:
        while (entry := self._native.take(Entry.model_validate_json)) is None:
            run(self._native.fetch())
        return entry


class Follower:
    """A named cursor of the agent's. An agent that was down misses nothing."""

    def __init__(self, client: _native.Client, name: str) -> None:
        self._client, self.name = client, name

    def follow(self, *interests: Interest) -> None:
        """Says what it depends on, besides mail. A new cursor starts now."""
        send(self._client, "follow", cursor=self.name, interests=interests)

    def forget(self) -> None:
        """Deletes the cursor."""
        send(self._client, "follow", cursor=self.name, forget=True)

    def wait(self, timeout: Duration = inf) -> News | None:
        """What has happened since the cursor. The same comes again until it is acknowledged."""
        request = encode({"cursor": self.name})
        news = run(self._client.wait(request, milliseconds("timeout", timeout)))
        return None if news is None else News.model_validate_json(news)

    def acknowledge(self, news: News) -> None:
        """Moves the cursor past this news."""
        progress = check_type("news", news, News).progress
        send(self._client, "acknowledge", cursor=self.name, progress=progress)
