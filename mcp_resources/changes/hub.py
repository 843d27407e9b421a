"""One process's subscriptions: hints in, rechecks out, and a notification if a digest moved."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from functools import partial

from mcp_resources.background import only_sqlite
from mcp_resources.catalog import current as catalog
from mcp_resources.changes import layer, publisher, served, stored
from mcp_resources.changes.hints import Hints
from mcp_resources.changes.lanes import Lane
from mcp_resources.changes.receiver import Receiver
from mcp_resources.changes.recheck import BROKEN, UNREADABLE, Outcome, Reading
from mcp_resources.changes.subscription import (
    LIST_INTERVAL_SECONDS,
    Listing,
    Stored,
    Subscription,
    Topic,
)
from mcp_resources.changes.watches import Caller, Index, Watch
from mcp_resources.conf import conf
from mcp_resources.protocol.errors import ProtocolError, Refusal
from mcp_resources.reading.trace import ADDED

REAUTHENTICATE_SECONDS = 30.0
_RETRY_SECONDS = (1, 2, 4, 8, 16)  # After these, it is left to the hints and the sweep.
_MAX_TABLES = 10_000  # Temporary tables can have a new name each time.


class Hub:
    """Lives on one event loop, and is touched only from it."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.callers: dict[object, Caller] = {}
        self.closing = False
        self.streams = 0  # Also those that are closed, but have yet to send their last message.
        self._index = Index()
        self._clock = 0  # Counts batches of hints.
        self._written_at: dict[str, int] = {}
        self._everything_at = 0
        self._dirty: dict[str, bool] = {}  # Written tables; True where the rows are not known.
        self._all_dirty = False
        self._resting: dict[Watch, bool] = {}  # Lists just read; True if due again.
        self._sweep_due = False

        # While one thread waits for a database server, another can work.
        self._urgent = Lane("urgent", 1, self._begin, threads=1 if only_sqlite() else 2)
        self._opening = Lane("opening", 1, self._begin)
        self._broad = Lane("broad", 1 / 3, self._begin, self._refill_broad)
        self._sweep = Lane("sweep", 1 / 10, self._begin, self._refill_sweep)
        self._credentials = Lane("credentials", 1 / 2, self._begin)

        self._receiver = Receiver(self.hear) if layer.is_shared() else None
        jobs = [self._sweep_regularly(), self._reauthenticate_regularly()]
        jobs += [self._receiver.run()] if self._receiver else []
        self._tasks = [asyncio.create_task(job, context=Context()) for job in jobs]
        self._tasks[0].add_done_callback(lambda _: self._stop())  # The loop is shutting down.
        publisher.listeners.append(self._hear_from_thread)

    def _stop(self) -> None:
        _hubs.pop(self.loop, None)
        with suppress(ValueError):
            publisher.listeners.remove(self._hear_from_thread)
        for lane in (self._urgent, self._opening, self._broad, self._sweep, self._credentials):
            lane.stop()

    async def join(self, subscription: Subscription) -> None:
        """Returns once each topic has its first digest, or is dropped as unreadable."""
        self.streams += 1
        if self._receiver:
            await self._receiver.tried.wait()
        if self.closing:
            subscription.close()
            return
        catalog.invalidate()  # Or what another process has just exposed is left out for good.
        credential = subscription.credential
        if credential.key not in self.callers:
            self.callers[credential.key] = Caller(credential, self.loop.time())
            served.add(self.callers[credential.key])
        caller = self.callers[credential.key]
        caller.subscriptions.add(subscription)
        for topic in subscription.topics:
            self._follow(caller, subscription, topic, None)
        await subscription.checked()

    def leave(self, subscription: Subscription) -> None:
        """Follows each ``join``, once the stream has ended."""
        self.streams -= 1
        subscription.release()
        self._end(subscription)

    def _end(self, subscription: Subscription, error: ProtocolError | None = None) -> None:
        subscription.close(error)
        caller = self.callers.get(subscription.credential.key)
        if caller and subscription in caller.subscriptions:
            caller.subscriptions.remove(subscription)
            for topic in list(subscription.topics):
                self._unfollow(caller, subscription, topic)
            if not caller.subscriptions:
                self._index.update(caller.watches.pop(None))
                del self.callers[subscription.credential.key]
                served.remove(caller)

    def close(self) -> None:
        """End every stream, and accept no more."""
        self.closing = True
        for caller in list(self.callers.values()):
            for subscription in list(caller.subscriptions):
                self._end(subscription)

    def _follow(
        self, caller: Caller, subscription: Subscription, topic: Topic, digest: str | None
    ) -> None:
        if topic not in caller.watches:
            caller.watches[topic] = Watch(caller, topic)
        caller.watches[topic].digests[subscription] = digest
        self._opening.add(caller.watches[topic])

    def _unfollow(self, caller: Caller, subscription: Subscription, topic: Topic) -> None:
        subscription.forget(topic)
        watch = caller.watches[topic]
        del watch.digests[subscription]
        if not watch.digests:
            del caller.watches[topic]
            self._index.update(watch)

    # Hints

    def _hear_from_thread(self, hints: Hints) -> None:
        try:
            self.loop.call_soon_threadsafe(self.hear, hints, context=Context())
        except RuntimeError:  # The loop has closed.
            self._stop()

    def hear(self, hints: Hints) -> None:
        self._clock += 1
        if len(self._written_at) > _MAX_TABLES:
            self._written_at, self._everything_at = {}, self._clock
        written = dict.fromkeys((row[0] for row in hints.rows), False)
        written |= dict.fromkeys(hints.tables, True)
        for table, whole in written.items():
            self._written_at[table.removeprefix(ADDED)] = self._clock
            self._dirty[table] = whole or self._dirty.get(table, False)
            if table.removeprefix(ADDED) in catalog.TABLES:
                catalog.invalidate()
        if hints.everything:
            self._everything_at, self._all_dirty = self._clock, True
            catalog.invalidate()
        for _, row, scope, prints in hints.rows:
            for watch in self._index.of_row(row):
                watch.compare(row, scope, prints, self._clock)
                self._mark(watch, self._urgent)
        if self._dirty or self._all_dirty:
            self._broad.start()

    def _mark(self, watch: Watch, lane: Lane) -> None:
        # What a credential stands on can change everything that it reads.
        for one in watch.caller.watches.values() if watch.topic is None else (watch,):
            if one in self._resting:
                self._resting[one] = True
            else:
                lane.add(one)

    def _mark_all(self, lane: Lane) -> None:
        for caller in self.callers.values():
            self._mark(caller.watches[None], lane)

    def _refill_broad(self) -> None:
        dirty, self._dirty = self._dirty, {}
        if self._all_dirty:
            self._all_dirty = False
            self._mark_all(self._broad)
            return
        for table, whole in dirty.items():
            for watch in self._index.of_table(table, whole=whole):
                self._mark(watch, self._broad)

    def _refill_sweep(self) -> None:
        if self._sweep_due:
            self._sweep_due = False
            self._mark_all(self._sweep)

    async def _sweep_regularly(self) -> None:
        while True:
            await asyncio.sleep(conf.SWEEP_SECONDS)
            self._sweep_due = True
            self._sweep.start()

    async def _reauthenticate_regularly(self) -> None:
        """Apart from the sweep, which may have stretched to minutes."""
        while True:
            await asyncio.sleep(REAUTHENTICATE_SECONDS / 6)
            stale = self.loop.time() - REAUTHENTICATE_SECONDS
            for caller in self.callers.values():
                if caller.checked_at < stale:
                    self._credentials.add(caller.watches[None])

    # Outcomes

    def _begin(self) -> Callable[[Caller, list[Watch], Outcome], None]:
        return partial(self._finish, self._clock)

    def _finish(self, began: int, caller: Caller, watches: list[Watch], outcome: Outcome) -> None:
        if outcome.error:
            for subscription in list(caller.subscriptions):
                if outcome.refused or subscription.unchecked:
                    self._end(subscription, outcome.error if subscription.unchecked else None)
            caller.checked_at = self.loop.time() - REAUTHENTICATE_SECONDS / 2
            for failed in watches:
                self._retry(failed)
            return
        caller.checked_at, caller.context = self.loop.time(), outcome.context
        for topic, reading in outcome.readings.items():
            watch = caller.watches.get(topic)
            if watch is None or (topic is not None and watch not in watches):
                continue
            if topic is not None and reading.value in (None, BROKEN):
                self._failed(watch, topic, reading)
                continue
            if topic is not None and watch.doubts(reading):
                self._retry(watch)
                continue
            watch.failures = 0
            # A write during the read could not find a watch that did not yet stand on its table.
            if gained := self._index.update(watch, reading):
                times = (self._written_at.get(t.removeprefix(ADDED), 0) for t in gained)
                if max(self._everything_at, *times) > began:
                    self._mark(watch, self._opening)
            if isinstance(topic, Stored):
                self._adopt(watch, reading.value)
            elif topic is not None:
                self._announce(watch, topic, reading, began)

    def _failed(self, watch: Watch, topic: Topic, reading: Reading) -> None:
        """Says nothing to an open stream: a fault is no change."""
        for subscription in [one for one in watch.digests if topic in one.unchecked]:
            if reading.value == BROKEN and isinstance(topic, str):
                self._unfollow(watch.caller, subscription, topic)
                self._checked(subscription, topic)
            else:
                self._end(subscription, Refusal(503, "A resource cannot be read just now."))
        self._retry(watch)

    def _retry(self, watch: Watch) -> None:
        if watch.retry:
            watch.retry.cancel()
        if watch.is_live and watch.failures < len(_RETRY_SECONDS):
            delay = _RETRY_SECONDS[watch.failures]
            watch.retry = self.loop.call_later(delay, self._broad.add, watch)
        watch.failures += 1

    def _announce(self, watch: Watch, topic: Topic, reading: Reading, began: int) -> None:
        # A write heard during this read is for the next one to announce, or both would.
        if swayed := 0 < watch.swayed <= began:
            watch.swayed = 0
        suspect = watch.misled or (swayed and reading.value != UNREADABLE)
        watch.misled = told = False
        for subscription, before in list(watch.digests.items()):
            watch.digests[subscription] = reading.value
            if before is None:
                if reading.value == UNREADABLE:
                    self._unfollow(watch.caller, subscription, topic)
                self._checked(subscription, topic)
            elif suspect or before != reading.value:
                subscription.tell(topic)
                told = True
                if subscription.stored and isinstance(topic, str):
                    self._remember(watch.caller.watches[subscription.stored], topic)
        if told:
            watch.note_told(began)
        if isinstance(topic, Listing) and watch not in self._resting:
            self._resting[watch] = False
            self.loop.call_later(LIST_INTERVAL_SECONDS, self._rested, watch)

    def _remember(self, session: Watch, uri: str) -> None:
        """Or the session's next stream would be silent, if the value had gone back by then."""
        if isinstance(session.topic, Stored) and session.last.value.get(uri) != stored.MOVED:
            session.topic.moved.add(uri)
            self._opening.add(session)

    def _rested(self, watch: Watch) -> None:
        if self._resting.pop(watch):
            self._broad.add(watch)

    def _adopt(self, watch: Watch, uris: dict[str, str]) -> None:
        for subscription in list(watch.digests):
            try:
                subscription.reserve(len(uris))
            except Refusal as refusal:
                self._end(subscription, refusal)
                continue
            for topic in list(subscription.topics):
                if isinstance(topic, str) and topic not in uris:
                    self._unfollow(watch.caller, subscription, topic)
            for uri in uris.keys() - subscription.topics.keys():
                subscription.topics[uri] = None
                self._follow(watch.caller, subscription, uri, uris[uri])
            self._checked(subscription, watch.topic)

    def _checked(self, subscription: Subscription, topic: Topic | None) -> None:
        if topic in subscription.unchecked:
            subscription.unchecked.remove(topic)
            subscription.wake()


_hubs: dict[asyncio.AbstractEventLoop, Hub] = {}


def current_hub() -> Hub:
    loop = asyncio.get_running_loop()
    if loop not in _hubs:
        _hubs[loop] = Hub()
    return _hubs[loop]
