"""Cancel a query in the database once its call has run past ``QUERY_SECONDS``.

One watchdog thread does it from outside, so that a call that is in time pays no round trip
and leaves no setting behind on the site's connection.
"""

import logging
import threading
import time
from types import TracebackType
from typing import Any

from django.db import connections
from django.db.backends.signals import connection_created
from django.dispatch import receiver

from mcp_resources.background import PerProcess
from mcp_resources.conf import conf
from mcp_resources.protocol.errors import TimedOut

logger = logging.getLogger("mcp_resources")

_TICK_SECONDS = 0.1

_running: set["Deadline"] = set()


def check() -> None:
    """Stop, if this thread's call has run out of time."""
    thread = threading.get_ident()
    if any(one.passed and one.thread == thread for one in _running.copy()):
        raise _timed_out()


def _timed_out() -> TimedOut:
    return TimedOut(
        f"The query ran past the limit of {conf.QUERY_SECONDS:g} s and was cancelled. "
        "Narrow it with filters, or ask for less."
    )


class Deadline:
    def __enter__(self) -> None:
        self.passed = False
        self.thread = threading.get_ident()
        if conf.QUERY_SECONDS is not None:
            self.at = time.monotonic() + conf.QUERY_SECONDS
            self.connections = [connections[alias] for alias in connections]
            for connection in self.connections:
                _identify(connection)
            self.lock = threading.Lock()
            _running.add(self)
            _watchdog.get()

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self in _running:
            with self.lock:  # So that no cancellation can land on a later query.
                _running.remove(self)
        if self.passed:
            raise _timed_out() from None

    def enforce(self) -> None:
        with self.lock:
            if self in _running:
                self.passed = True
                for connection in self.connections:
                    try:
                        if connection.connection is not None:
                            _cancel(connection)
                    except Exception:  # One stale connection must not spare the others.
                        logger.exception("A query past its time limit could not be cancelled.")


@receiver(connection_created)
def _identify(connection: Any, **kwargs: Any) -> None:
    """Now, because mysqlclient tells another thread nothing of a connection that is busy."""
    if connection.vendor == "mysql" and hasattr(connection.connection, "thread_id"):
        connection.mcp_server_id = connection.connection.thread_id()


def _cancel(connection: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.interrupt()
    elif connection.vendor == "mysql":
        other = connection.copy()
        try:
            with other.cursor() as cursor:
                cursor.execute("KILL QUERY %s", [connection.mcp_server_id])
        finally:
            other.close()
    else:
        connection.connection.cancel()


def _watch() -> None:
    while True:
        time.sleep(_TICK_SECONDS)
        for deadline in _running.copy():
            if deadline.at < time.monotonic():
                deadline.enforce()


def _start() -> threading.Thread:
    thread = threading.Thread(target=_watch, name="mcp-deadlines", daemon=True)
    thread.start()
    return thread


_watchdog = PerProcess(_start, forked=_running.clear)
