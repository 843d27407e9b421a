"""Workers of which each process has one, on threads that a fork does not carry over."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from django.db import connections

T = TypeVar("T")


def only_sqlite() -> bool:
    """Then nothing waits for a server, and more threads only fight over the interpreter's lock."""
    return all(connections[alias].vendor == "sqlite" for alias in connections)


class PerProcess(Generic[T]):
    """Starts its worker on first use, and again in the child of a fork."""

    def __init__(
        self,
        start: Callable[[], T],
        *,
        flush: Callable[[T], None] | None = None,
        forked: Callable[[], None] | None = None,
    ) -> None:
        """``flush`` is called at exit too, and ``forked`` in each child."""
        self.current: T | None = None
        self.lock = threading.RLock()
        """No fork happens while this is held."""
        self._start, self._flush, self._forked = start, flush, forked
        self._inherited: list[T | None] = []
        atexit.register(self.flush)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=lambda: self.lock.acquire(),
                after_in_parent=lambda: self.lock.release(),
                after_in_child=self._reset,
            )

    def get(self) -> T:
        if self.current is None:
            with self.lock:
                if self.current is None:
                    self.current = self._start()
                    if util := sys.modules.get("multiprocessing.util"):  # Its children skip atexit.
                        util.Finalize(None, self.flush, exitpriority=0)
        return self.current

    def flush(self) -> None:
        """Wait briefly for the worker, if there is one, to finish what is queued."""
        if self.current is not None and self._flush:
            self._flush(self.current)

    def _reset(self) -> None:
        # Kept, because collecting its sockets would take them out of the parent's selector too.
        self._inherited.append(self.current)
        self.current, self.lock = None, threading.RLock()
        if self._forked:
            self._forked()
