"""The threads that answer requests on the tuned path.

An executor behind ``sync_to_async`` does the same job, but its two futures and its wake-up for
each result cost a tenth of a whole request.
"""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, TypeVar

from asgiref.sync import SyncToAsync
from django.db import connections

from mcp_resources.background import only_sqlite

T = TypeVar("T")

_KEPT_THREADS = 2  # With their database connections, where the site keeps those open.
_IDLE_SECONDS = 2.0
_PATIENCE_SECONDS = 0.025
_QUICK_REQUESTS = 4  # So many in that time.


class Workers:
    """Used from one event loop.

    With SQLite, whose driver drops the interpreter's lock at every row, one thread is quickest.
    So there, others join only while requests are slow.
    """

    def __init__(self, most: int) -> None:
        self.loop = asyncio.get_running_loop()
        self._most = most
        self._eager = 1 if only_sqlite() else most
        self._threads = 0
        self._counting = threading.Lock()
        self._started = self._finished = 0
        self._slow_at = 0.0
        self._watching = self._woken = False
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        self._results: deque[tuple[Any, Any, BaseException | None]] = deque()

    def run(self, job: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
        future = self.loop.create_future()
        self._started += 1
        self._jobs.put((future, copy_context(), job, args))
        self._staff(self._eager)
        if self._eager < self._most and not self._watching:
            self._watch()
        return future

    def _staff(self, limit: int) -> None:
        with self._counting:
            if self._threads < min(self._started - self._finished, limit):
                threading.Thread(target=self._work, name="mcp-request", daemon=True).start()
                self._threads += 1

    def _watch(self, finished_before: int | None = None) -> None:
        if finished_before is not None and self._finished - finished_before < _QUICK_REQUESTS:
            self._slow_at = monotonic()
            self._staff(self._most)
        self._watching = self._started > self._finished
        if self._watching:
            self.loop.call_later(_PATIENCE_SECONDS, self._watch, self._finished, context=Context())

    def _work(self) -> None:
        # As sync_to_async does, so that async middleware and tools run on the server's own loop.
        SyncToAsync.threadlocal.main_event_loop = self.loop
        SyncToAsync.threadlocal.main_event_loop_pid = os.getpid()
        while not self._retires(idle=not self._do_one()):
            pass
        connections.close_all()

    def _retires(self, *, idle: bool) -> bool:
        with self._counting:
            spare = self._threads > self._eager and monotonic() > self._slow_at + _IDLE_SECONDS / 4
            unused = idle and self._threads > max(self._started - self._finished, _KEPT_THREADS)
            if retires := spare or unused or (idle and self.loop.is_closed()):
                self._threads -= 1
            return retires

    def _do_one(self) -> bool:
        try:
            future, context, job, args = self._jobs.get(timeout=_IDLE_SECONDS)
        except Empty:
            return False
        try:
            self._results.append((future, context.run(job, *args), None))
        except BaseException as error:
            self._results.append((future, None, error))
        if not self._woken:
            self._woken = True
            with suppress(RuntimeError):  # The loop has closed.
                self.loop.call_soon_threadsafe(self._settle)
        return True

    def _settle(self) -> None:
        self._woken = False
        while self._results:
            future, result, error = self._results.popleft()
            self._finished += 1
            if future.cancelled():
                continue
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)
