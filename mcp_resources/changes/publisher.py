"""A save only queues its hint. This thread batches hints and sends them; it never queries."""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from queue import SimpleQueue
from typing import Any

from mcp_resources.background import PerProcess
from mcp_resources.changes import layer
from mcp_resources.changes.hints import Commit, Hints, summarise

logger = logging.getLogger("mcp_resources")

_MAX_QUEUED = 10_000
_MAX_UNSENT = 100
_PAUSE_PER_COMMIT = 0.002  # The busier the site, the larger the batches and the less each costs.
_MAX_PAUSE = 0.2
_ECHO_SECONDS = 0.25
_TRAILER_SECONDS = 3.0
_FLUSH_SECONDS = 10.0  # A backstop: each send has its own, shorter, limit.

listeners: list[Callable[[Hints], None]] = []
"""This process's hubs. They hear directly, so a broken layer cannot cut them off."""


class _Resolver(ThreadPoolExecutor):
    """Looks up host names; during exit, when no pool takes work, on the publisher's own thread."""

    def submit(self, fn: Any, /, *args: Any, **kwargs: Any) -> "Future[Any]":
        with suppress(RuntimeError):
            return super().submit(fn, *args, **kwargs)
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Publisher:
    def __init__(self) -> None:
        self.origin = os.urandom(8).hex()
        self._commits: deque[Commit] = deque()
        self._overflowed = False
        self._scheduled = False
        self._unsent: deque[Hints] = deque()
        self._sequence = 0
        self._layer: Any = None
        self._failing = False
        self._sender: asyncio.Task[None] | None = None
        self._trailer: asyncio.TimerHandle | None = None
        self._loop = asyncio.SelectorEventLoop()
        self._loop.set_default_executor(_Resolver(1, "mcp-resolver"))
        self._bell: SimpleQueue[None] = SimpleQueue()
        for job, name in ((self._loop.run_forever, "mcp-publisher"), (self._wake, "mcp-bell")):
            threading.Thread(target=job, name=name, daemon=True).start()

    def publish(self, commit: Commit | None) -> None:
        if commit and len(self._commits) < _MAX_QUEUED:
            self._commits.append(commit)
        else:
            self._overflowed = True
        if not self._scheduled:
            self._scheduled = True
            self._bell.put(None)

    def _wake(self) -> None:
        # Waking a loop lets go of the interpreter's lock, which a save would then wait to get back.
        while True:
            self._bell.get()
            self._loop.call_soon_threadsafe(self._drain, context=Context())

    def flush(self) -> None:
        """Wait briefly for what is queued to be sent."""

        async def sent() -> None:
            self._drain()
            while self._sender and not self._sender.done() and not self._failing:
                await asyncio.sleep(0.002)

        with suppress(Exception):
            asyncio.run_coroutine_threadsafe(sent(), self._loop).result(_FLUSH_SECONDS)

    def _drain(self) -> None:
        self._scheduled = False
        commits = [self._commits.popleft() for _ in range(len(self._commits))]
        if not commits and not self._overflowed:
            return
        self._scheduled = True
        self._loop.call_later(min(_PAUSE_PER_COMMIT * len(commits), _MAX_PAUSE), self._drain)
        overflowed, self._overflowed = self._overflowed, False
        hints = _summary(commits)
        hints.everything |= overflowed
        self._deliver(hints)
        if unsettled := [commit for commit in commits if commit.unsettled]:
            echo = _summary(unsettled)
            echo.rows = [[table, row, scope, {}] for table, row, scope, _ in echo.rows]
            self._loop.call_later(_ECHO_SECONDS, self._deliver, echo)

    def _deliver(self, hints: Hints) -> None:
        for listener in list(listeners):
            listener(hints)
        if layer.is_shared():
            self._queue(hints)
            # An empty message follows the last, so that a hub can tell if it missed that one.
            if self._trailer:
                self._trailer.cancel()
            self._trailer = self._loop.call_later(_TRAILER_SECONDS, self._queue, Hints())

    def _queue(self, hints: Hints) -> None:
        self._unsent.append(hints)
        if len(self._unsent) > _MAX_UNSENT:
            self._unsent = deque([Hints(everything=True)])
        if self._sender is None or self._sender.done():
            self._sender = self._loop.create_task(self._send())

    async def _send(self) -> None:
        while self._unsent and layer.is_shared():
            self._sequence += 1
            message = {"type": "hints", "origin": self.origin, "sequence": self._sequence}
            try:
                if self._layer is None:
                    with _publisher.lock:  # A fork amid its imports would leave them half done.
                        self._layer = layer.open_layer()
                async with asyncio.timeout(layer.TIMEOUT_SECONDS):
                    await self._layer.group_send(
                        layer.GROUP, message | vars(self._unsent.popleft())
                    )
                self._failing = False
            except Exception as error:
                if not self._failing:
                    logger.warning("Hints cannot reach the channel layer: %r", error)
                self._failing = True
                self._unsent = deque([Hints(everything=True)])
                await asyncio.sleep(1)


def _summary(commits: list[Commit]) -> Hints:
    try:
        return summarise(commits)
    except Exception:  # The values are the site's objects, which it may be changing even now.
        written = (write.tables for commit in commits for write, _ in commit.statements)
        return Hints(tables=sorted(set().union(*written, *(commit.tables for commit in commits))))


_publisher = PerProcess(Publisher, flush=Publisher.flush, forked=listeners.clear)
flush = _publisher.flush


def has_audience() -> bool:
    return bool(listeners) or layer.is_shared()


def own_origin() -> str | None:
    return _publisher.current.origin if _publisher.current else None


def publish(commit: Commit | None) -> None:
    """None stands for any write at all. Never raises."""
    try:
        _publisher.get().publish(commit)
    except Exception:
        logger.exception("A hint was lost. Subscribers will see the change at the next sweep.")
