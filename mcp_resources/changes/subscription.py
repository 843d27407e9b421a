"""One stream's subscription: what it follows, and what it has yet to be told."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple
from weakref import WeakSet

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


Topic = str | Listing | Stored


class Credential(NamedTuple):
    """How to act as a stream's caller again."""

    key: Hashable  # Equal for streams whose rechecks can be shared.
    user: str
    run: Callable[[Callable[[HttpRequest], Any]], Any]
    """Authenticates afresh and calls the job inside the site's middleware, or raises."""


_open: dict[str, WeakSet["Subscription"]] = defaultdict(WeakSet)
_lock = threading.Lock()


class Subscription:
    def __init__(self, credential: Credential, topics: Iterable[Topic], holder: str) -> None:
        """Counts against ``holder``'s limits until it is closed or dropped. Raises Refusal."""
        self.credential = credential
        self.topics = dict.fromkeys(topics)
        self.unchecked: set[Topic] = set(self.topics)
        """Topics that still lack their first digest."""
        self.closed = False
        self.error: ProtocolError | None = None
        self._holder = holder
        self._pending: dict[Topic, None] = {}  # A set, so that it is bounded by the topics.
        self._quiet_until: dict[Topic, float] = {}
        self._waiter: asyncio.Future[None] | None = None
        with _lock:
            others = list(_open[holder])
            most_uris = conf.MAX_URIS_PER_STREAM * _URIS_PER_USER_IN_STREAMS
            if len(others) >= conf.MAX_STREAMS_PER_USER:
                reason = f"You have {len(others)} streams open, which is the limit."
            elif sum(len(one.topics) for one in (self, *others)) > most_uris:
                reason = f"Your streams may follow {most_uris} resources in all."
            else:
                _open[holder].add(self)
                return
        raise Refusal(429, f"{reason} Close one first.", {"Retry-After": "30"})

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
            with _lock:
                _open[self._holder].discard(self)
                if not _open[self._holder]:
                    del _open[self._holder]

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
