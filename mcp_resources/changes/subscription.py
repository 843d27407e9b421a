"""One stream's subscription: what it follows, and what it has yet to be told."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from django.http import HttpRequest

from mcp_resources.conf import conf
from mcp_resources.protocol.errors import ProtocolError, Refusal

LIST_INTERVAL_SECONDS = 1.0
_URIS_PER_USER_IN_STREAMS = 10  # A user's streams together follow this many full streams' URIs.


class Listing(Enum):
    RESOURCES = "resources"
    TOOLS = "tools"
    PROMPTS = "prompts"


@dataclass(frozen=True)
class Stored:
    """The URIs that a 2025 session has subscribed to, on whichever process."""

    session: str
    moved: set[str] = field(default_factory=set, compare=False)
    """URIs that were announced, which the store has yet to learn."""


Topic = str | Listing | Stored


class Credential(NamedTuple):
    """How to act as a stream's caller again."""

    key: Hashable  # Equal for streams whose rechecks can be shared.
    user: str
    run: Callable[[Callable[[HttpRequest], Any]], Any]
    """Authenticates afresh and calls the job inside the site's middleware, or raises."""


_streams: Counter[str] = Counter()
_followed: Counter[str] = Counter()
_lock = threading.RLock()  # Reentrant, because the collector can run __del__ while it is held.


class Subscription:
    def __init__(self, credential: Credential, topics: Iterable[Topic], holder: str) -> None:
        """Counts against ``holder``'s limits until it is released or dropped. Raises Refusal."""
        self._counted: int | None = None
        self.credential = credential
        self.topics = dict.fromkeys(topics)
        self.unchecked: set[Topic] = set(self.topics)
        """Topics that still lack their first digest."""
        self.stored = next((topic for topic in self.topics if isinstance(topic, Stored)), None)
        self.closed = False
        self.error: ProtocolError | None = None
        self._holder = holder
        self._pending: dict[Topic, None] = {}  # A set, so that it is bounded by the topics.
        self._quiet_until: dict[Topic, float] = {}
        self._waiter: asyncio.Future[None] | None = None
        with _lock:
            if _streams[holder] >= conf.MAX_STREAMS_PER_USER:
                raise _too_many(f"You have {_streams[holder]} streams open, which is the limit.")
            self.reserve(len(self.topics))
            _streams[holder] += 1

    def reserve(self, topics: int) -> None:
        """Count this many topics from now on. Raises Refusal."""
        most = conf.MAX_URIS_PER_STREAM * _URIS_PER_USER_IN_STREAMS
        with _lock:
            more = topics - (self._counted or 0)
            if _followed[self._holder] + more > most:
                raise _too_many(f"Your streams may follow {most} resources in all.")
            _followed[self._holder] += more
            self._counted = topics

    def release(self) -> None:
        """Apart from ``close``, since a client that never reads keeps a closed stream alive."""
        with _lock:
            if self._counted is not None:
                _followed[self._holder] -= self._counted
                _streams[self._holder] -= 1
                self._counted = None
                if not _streams[self._holder]:
                    del _streams[self._holder], _followed[self._holder]

    def __del__(self) -> None:
        self.release()  # Its response may never have been iterated.

    def tell(self, topic: Topic) -> None:
        self._pending[topic] = None
        self.wake()

    def forget(self, topic: Topic) -> None:
        self.topics.pop(topic, None)
        self._pending.pop(topic, None)

    def close(self, error: ProtocolError | None = None) -> None:
        if not self.closed:
            self.closed, self.error = True, error
            self._pending.clear()
            self.wake()

    def wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def _wait(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = loop.call_later(seconds, self.wake)
        try:
            await self._waiter
        finally:
            timer.cancel()

    async def checked(self) -> None:
        while self.unchecked and not self.closed:
            await self._wait(60)

    async def changes(self, seconds: float) -> list[Topic]:
        """The topics that have moved; none if the time runs out or the subscription closes."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while not self.closed and (now := loop.time()) < deadline:
            if due := [t for t in self._pending if self._quiet_until.get(t, 0) <= now]:
                for topic in due:
                    del self._pending[topic]
                    if isinstance(topic, Listing):
                        self._quiet_until[topic] = now + LIST_INTERVAL_SECONDS
                return due
            await self._wait(
                min([deadline, *map(self._quiet_until.__getitem__, self._pending)]) - now
            )
        return []


def _too_many(reason: str) -> Refusal:
    return Refusal(429, f"{reason} Close one first.", {"Retry-After": "30"})
