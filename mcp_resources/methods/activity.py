"""The stored log. A call only queues its entry; one thread writes batches and prunes."""

import logging
import sys
import threading
import time
from collections import defaultdict, deque
from datetime import datetime, timedelta

from django.db import InterfaceError, OperationalError, connections, router
from django.utils import timezone

from mcp_resources.background import PerProcess
from mcp_resources.conf import conf
from mcp_resources.models import Activity
from mcp_resources.reading.trace import Trace

logger = logging.getLogger("mcp_resources")

BATCH_SECONDS = 1.0
_FLUSH_SECONDS = 5.0
_PRUNE_SECONDS = 3600
_PRUNED_AT_ONCE = 5000  # Short statements, so that SQLite's one write lock is soon free again.
_MAX_QUEUED = 50_000

Queued = tuple[datetime, dict[str, str]]


class Writer:
    def __init__(self) -> None:
        self._queues: dict[str, deque[Queued]] = defaultdict(lambda: deque(maxlen=_MAX_QUEUED))
        self._waiters: deque[threading.Event] = deque()
        self._wake = threading.Event()
        self._hurry = threading.Event()
        self._prune_at: dict[str, float] = {}
        self._failing: set[str] = set()
        threading.Thread(target=self._run, name="mcp-activity", daemon=True).start()

    def add(self, alias: str, entry: dict[str, str]) -> None:
        self._queues[alias].append((timezone.now(), entry))
        if not self._wake.is_set():
            self._wake.set()

    def flush(self) -> None:
        done = threading.Event()
        self._waiters.append(done)
        self._hurry.set()
        self._wake.set()
        done.wait(_FLUSH_SECONDS)

    def _run(self) -> None:
        while True:
            self._wake.wait(_PRUNE_SECONDS)
            self._hurry.wait(BATCH_SECONDS)
            self._wake.clear()
            self._hurry.clear()
            waiters = [self._waiters.popleft() for _ in range(len(self._waiters))]
            for alias in list(self._queues):
                self._attempt(alias)
            for waiter in waiters:
                waiter.set()

    def _attempt(self, alias: str) -> None:
        try:
            try:
                with Trace().running():  # So that the writes raise no hints.
                    self._write(alias)
                    self._prune(alias)
            finally:
                connections[alias].close()
            self._failing.discard(alias)
        except Exception as error:
            if alias not in self._failing:
                logger.warning("The activity log cannot be written: %r", error)
            self._failing.add(alias)

    def _write(self, alias: str) -> None:
        queue = self._queues[alias]
        batch = _thinned([queue.popleft() for _ in range(len(queue))])
        try:
            rows = [Activity(at=at, **entry) for at, entry in batch]
            Activity.objects.using(alias).bulk_create(rows, batch_size=1000)
        except (OperationalError, InterfaceError):  # Down or locked, which passes.
            queue.extendleft(reversed(batch))
            self._wake.set()
            raise

    def _prune(self, alias: str) -> None:
        if conf.ACTIVITY_DAYS is None or time.monotonic() < self._prune_at.get(alias, 0):
            return
        rows = Activity.objects.using(alias)
        old = rows.filter(at__lt=timezone.now() - timedelta(days=conf.ACTIVITY_DAYS))
        keys = list(old.values_list("pk", flat=True)[:_PRUNED_AT_ONCE])
        rows.filter(pk__in=keys).delete()
        if len(keys) == _PRUNED_AT_ONCE:
            self._wake.set()
        else:
            self._prune_at[alias] = time.monotonic() + _PRUNE_SECONDS


def _thinned(batch: list[Queued]) -> list[Queued]:
    """One entry for each caller past the rate limit, who could otherwise fill the table."""
    limited: set[tuple[str, str]] = set()
    kept = []
    for at, entry in batch:
        if entry["outcome"] == "429":
            if (caller := (entry["user"], entry["address"])) in limited:
                continue
            limited.add(caller)
        kept.append((at, entry))
    return kept


_writer = PerProcess(Writer, flush=Writer.flush)
flush = _writer.flush


def under_test() -> bool:
    # A thread's writes would outlive a test's rollback, and at exit reach the real database.
    utils = sys.modules.get("django.test.utils")
    return hasattr(getattr(utils, "_TestState", None), "saved_data")


def is_on() -> bool:
    return conf.ACTIVITY_DAYS is not None and not under_test()


def store(entry: dict[str, str]) -> None:
    _writer.get().add(router.db_for_write(Activity), entry)
