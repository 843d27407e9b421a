"""Who follows what, indexed by the tables and rows that it stands on."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from mcp_resources.changes.recheck import Reading
from mcp_resources.changes.sql import EXISTS
from mcp_resources.changes.subscription import Credential, Subscription, Topic
from mcp_resources.reading.trace import ADDED

_NOTHING = Reading(None, frozenset(), {})


class Caller:
    """The streams that share a credential, and so share their rechecks."""

    __slots__ = ("checked_at", "context", "credential", "subscriptions", "watches")

    def __init__(self, credential: Credential, now: float) -> None:
        self.credential = credential
        self.checked_at = now
        self.context = 0
        self.subscriptions: set[Subscription] = set()
        self.watches: dict[Topic | None, Watch] = {None: Watch(self, None)}


class Watch:
    """One topic of one caller. With no topic, it stands for the credential itself."""

    __slots__ = (
        "again",
        "busy",
        "caller",
        "digests",
        "failures",
        "last",
        "misled",
        "prints",
        "retry",
        "swayed",
        "told",
        "topic",
    )

    def __init__(self, caller: Caller, topic: Topic | None) -> None:
        self.caller = caller
        self.topic = topic
        self.digests: dict[Subscription, str | None] = {}
        self.last = _NOTHING
        self.busy = False
        self.again: Any = None  # The lane to go back to once the recheck in hand is over.
        self.prints: dict[tuple[str, str], tuple[str, int]] = {}  # With when each was heard.
        self.swayed = 0  # When two differing writes were first heard, by the hub's clock.
        self.misled = False  # The client has read something other than the last digest.
        self.told = 0
        self.failures = 0
        self.retry: asyncio.TimerHandle | None = None

    @property
    def is_live(self) -> bool:
        return self.caller.watches.get(self.topic) is self

    def doubts(self, reading: Reading) -> bool:
        """Whether to read again before believing a new fault, which is no change if it passes.

        Only once: a change may have come with the fault, and others may follow while it lasts.
        """
        is_new = reading.degraded and not self.last.degraded and not self.failures
        return is_new and None not in self.digests.values()

    def compare(self, row: str, scope: str, prints: dict[str, str], clock: int) -> None:
        """Notice two commits that wrote different values to a column that the caller reads.

        The value may be back where it was by the recheck, and the client have read in between.
        """
        shown = self.last.rows[row][1]
        for column, new in prints.items():
            if (scope, column) in shown or (column == EXISTS and scope in dict(shown)):
                if self.prints.get((row, column), (new,))[0] != new:
                    self.swayed = self.swayed or clock
                self.prints[row, column] = new, clock

    def note_told(self, began: int) -> None:
        """The client will now read afresh, so what was written before the recheck is settled."""
        self.told += 1
        self.swayed = 0
        self.prints = {key: heard for key, heard in self.prints.items() if heard[1] > began}


class Index:
    def __init__(self) -> None:
        self._by_table: dict[str, set[Watch]] = defaultdict(set)
        self._by_row: dict[str, set[Watch]] = defaultdict(set)
        self._by_table_of_row: dict[str, set[Watch]] = defaultdict(set)

    def of_row(self, row: str) -> Iterable[Watch]:
        return self._by_row.get(row, ())

    def of_table(self, table: str, *, whole: bool) -> Iterator[Watch]:
        """Those who stand on all of the table; with ``whole``, also on any one of its rows."""
        yield from self._by_table.get(table, ())
        if table.startswith(ADDED):
            yield from self._by_table.get(table[1:], ())
        elif whole:
            yield from self._by_table_of_row.get(table, ())
            yield from self._by_table.get(ADDED + table, ())

    def update(self, watch: Watch, reading: Reading = _NOTHING) -> set[str]:
        """Returns the tables in which the watch now follows something that it did not before."""
        old, watch.last = watch.last, reading
        if old.tables == reading.tables and old.rows.keys() == reading.rows.keys():
            return set()
        for index, before, after in zip(
            (self._by_table, self._by_row, self._by_table_of_row),
            _keys(old),
            _keys(reading),
            strict=True,
        ):
            for key in after - before:
                index[key].add(watch)
            for key in before - after:
                index[key].discard(watch)
                if not index[key]:
                    del index[key]
        watch.prints = {key: value for key, value in watch.prints.items() if key[0] in reading.rows}
        gained = {reading.rows[row][0] for row in reading.rows.keys() - old.rows.keys()}
        return gained | (reading.tables - old.tables)


def _keys(reading: Reading) -> tuple[set[str], set[str], set[str]]:
    return set(reading.tables), set(reading.rows), {table for table, _ in reading.rows.values()}
