"""End streams with their ``complete`` result when the server is told to stop.

Daphne has no lifespan events, and uvicorn waits for open streams before it sends any.
"""

import asyncio
import signal
import threading
from contextvars import Context
from typing import Any
from weakref import WeakSet

from mcp_resources.changes.hub import Hub

_GRACE_SECONDS = 1.0  # With no stream ending: those that are left are not being read.

_guarded: WeakSet[Hub] = WeakSet()
_tasks: set[asyncio.Task[None]] = set()


def guard(hub: Hub) -> None:
    """Put a handler in front of the server's own, which runs once the streams have ended."""
    if hub in _guarded or threading.current_thread() is not threading.main_thread():
        return
    _guarded.add(hub)
    for number in (signal.SIGTERM, signal.SIGINT):
        previous = signal.getsignal(number)
        if previous not in (None, signal.SIG_IGN):
            _chain(hub, number, previous)


def _chain(hub: Hub, number: signal.Signals, previous: Any) -> None:
    def pass_on() -> None:
        if callable(previous):
            previous(number, None)
        else:
            signal.raise_signal(number)

    async def drain() -> None:
        hub.close()
        left, deadline = hub.streams + 1, 0.0
        while hub.streams and (hub.streams < left or hub.loop.time() < deadline):
            if hub.streams < left:
                left, deadline = hub.streams, hub.loop.time() + _GRACE_SECONDS
            await asyncio.sleep(0.02)
        await asyncio.sleep(0.1)  # For the last writes to leave.
        pass_on()

    def handle(*args: Any) -> None:
        signal.signal(number, previous)  # A second signal is the server's alone.
        if hub.loop.is_running():
            start = lambda: _tasks.add(asyncio.create_task(drain()))  # noqa: E731
            hub.loop.call_soon_threadsafe(start, context=Context())
        else:
            pass_on()

    signal.signal(number, handle)
