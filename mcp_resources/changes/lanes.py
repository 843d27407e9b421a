"""Queues of rechecks, each with its own threads and share of a core, so none holds up another."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from itertools import chain, islice
from math import ceil
from time import monotonic

from django.db import close_old_connections, connections, reset_queries

from mcp_resources.changes.recheck import Move, Outcome, confirmed, unavailable
from mcp_resources.changes.subscription import Listing
from mcp_resources.changes.watches import Caller, Watch

logger = logging.getLogger("mcp_resources")

_WATCHES_PER_SLICE = 32
_CALLERS_PER_THREAD = 8  # Fewer are not worth another connection.
_LISTS_PER_ROUND = 4
_LINGER_SECONDS = 0.25

Work = list[tuple[Caller, list[Watch]]]


class Lane:
    def __init__(
        self,
        name: str,
        share: float,
        begin: Callable[[], Callable[[Caller, list[Watch], Outcome], None]],
        refill: Callable[[], None] | None = None,
        *,
        threads: int = 1,
    ) -> None:
        """``begin`` is called before each slice, and returns what takes its outcomes."""
        self._rest_factor = 1 / share - 1
        self._begin = begin
        self._refill = refill
        self._queue: dict[Caller, dict[Watch, None]] = {}
        self._lists: dict[Watch, None] = {}
        self._threads = [ThreadPoolExecutor(1, f"mcp-{name}") for _ in range(threads)]
        self._started = 0  # How many of them have had work.
        self._work = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def add(self, watch: Watch) -> None:
        if watch.busy:  # The read in hand may be from before the change.
            if watch.again is None or watch.again._rest_factor > self._rest_factor:
                watch.again = self
            return
        if watch.topic is Listing.RESOURCES:
            self._lists[watch] = None
        else:
            self._queue.setdefault(watch.caller, {})[watch] = None
        self.start()

    def start(self) -> None:
        self._work.set()
        if self._task is None or self._task.done():
            # In an empty context, or it would hold on to a finished request's executor.
            self._task = asyncio.create_task(self._run(), context=Context())

    async def _run(self) -> None:
        while self._work.is_set():
            self._work.clear()
            while work := self._take():
                finish, started = self._begin(), monotonic()
                for (caller, watches), outcome in zip(work, await self._recheck(work), strict=True):
                    for watch in watches:
                        watch.busy = False
                    try:
                        finish(caller, watches, outcome)
                    except Exception:  # The other callers must not suffer for it.
                        logger.exception("A recheck was lost. The sweep will repeat it.")
                    for watch in watches:
                        lane, watch.again = watch.again, None
                        if lane:
                            lane.add(watch)
                await asyncio.sleep((monotonic() - started) * self._rest_factor)
            self._work.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._work.wait(), _LINGER_SECONDS)
            if not self._work.is_set():  # Idle streams hold no database connection.
                with suppress(Exception):
                    await asyncio.gather(*map(asyncio.wrap_future, self._disconnect()))

    async def _recheck(self, work: Work) -> list[Outcome]:
        size = max(_CALLERS_PER_THREAD, ceil(len(work) / len(self._threads)))
        parts = [work[at : at + size] for at in range(0, len(work), size)]
        self._started = max(self._started, len(parts))
        done = await asyncio.gather(*map(self._recheck_on, self._threads, parts))
        return list(chain.from_iterable(done))

    async def _recheck_on(self, thread: ThreadPoolExecutor, work: Work) -> list[Outcome]:
        try:
            return await asyncio.wrap_future(thread.submit(_recheck_all, work))
        except Exception:
            logger.exception("Subscriptions could not be rechecked. They will be tried again.")
            return [unavailable()] * len(work)

    def _disconnect(self) -> list[Future[None]]:
        return [thread.submit(connections.close_all) for thread in self._threads[: self._started]]

    def stop(self) -> None:
        with suppress(RuntimeError):  # The interpreter is exiting.
            self._disconnect()
        for thread in self._threads:
            thread.shutdown(wait=False)

    def _take(self) -> Work:
        work: Work = []
        room = _WATCHES_PER_SLICE
        if not self._queue:
            self._begin_round()
        while self._queue and room > 0:
            caller = next(iter(self._queue))
            waiting = self._queue.pop(caller)
            watches = []
            for watch in list(islice(waiting, room)):
                del waiting[watch]
                if watch.busy:
                    self.add(watch)
                elif watch.is_live:
                    watch.busy = True
                    watches.append(watch)
            if waiting:  # To the back, so that one caller cannot hold up the rest.
                self._queue[caller] = waiting
            if watches:
                work.append((caller, watches))
                room -= len(watches)
            if not self._queue and not work:
                self._begin_round()
        return work

    def _begin_round(self) -> None:
        if self._refill:
            self._refill()
        # A list costs as much as dozens of rows, and most writes touch every caller's. A few
        # join each round, so that rows do not wait for them all.
        for watch in list(islice(self._lists, max(_LISTS_PER_ROUND, len(self._queue)))):
            del self._lists[watch]
            self._queue.setdefault(watch.caller, {})[watch] = None


def _recheck_all(work: Work) -> list[Outcome]:
    # What Django does around a request, once for the slice.
    _tidy()
    outcomes = []
    known: set[Move] = set()
    for caller, watches in work:
        last = {watch.topic: watch.last.value for watch in watches if watch.topic is not None}
        outcomes.append(confirmed(caller.credential, last, known))
    _tidy()
    return outcomes


def _tidy() -> None:
    with suppress(Exception):
        reset_queries()
        close_old_connections()
