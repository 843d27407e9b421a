"""Hearing other processes' hints on one layer channel, and noticing when some were lost.

Layers drop messages and forget groups without a word. Publishers number their messages, and the
receiver pings itself through a group of its own. A gap in either means: recheck everything.
"""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp_resources.changes import layer, publisher
from mcp_resources.changes.hints import Hints

logger = logging.getLogger("mcp_resources")

_PING_SECONDS = (
    0.5  # After an error the pub/sub layer is deaf for a second; a ping must fall in it.
)
_PINGS_PER_RENEWAL = 600  # Group membership expires.
_MAX_ORIGINS = 10_000


class Receiver:
    def __init__(self, deliver: Callable[[Hints], None]) -> None:
        self._deliver = deliver
        self._own_group = f"mcp_resources.ping.{os.urandom(8).hex()}"
        self._sequences: dict[str, int] = {}
        self._echo = asyncio.Event()
        self._interrupted = False
        self.tried = asyncio.Event()
        """Set once the first attempt to join has worked or failed."""

    async def run(self) -> None:
        while True:
            try:
                await self._session(layer.open_layer())
            except Exception as error:
                if not self._interrupted:
                    logger.warning("The channel layer is not delivering hints: %r", error)
                self._interrupted = True
            self.tried.set()
            await asyncio.sleep(_PING_SECONDS)

    async def _session(self, channels: Any) -> None:
        """Lasts until a ping goes missing."""
        listening = channel = None
        try:
            async with asyncio.timeout(layer.TIMEOUT_SECONDS):
                channel = await channels.new_channel("mcp_resources.")
            # Never under a timeout: the pub/sub layer would lose the next message.
            listening = asyncio.create_task(self._listen(channels, channel))
            while True:
                async with asyncio.timeout(layer.TIMEOUT_SECONDS):
                    for group in (layer.GROUP, self._own_group):
                        await channels.group_add(group, channel)
                # No pause before renewing, which would hide a restart that fell in the pause.
                for count in range(_PINGS_PER_RENEWAL):
                    await asyncio.sleep(_PING_SECONDS if count else 0)
                    await self._ping(channels)
                    if self._interrupted:
                        self._interrupted = False
                        logger.info("The channel layer is delivering hints again.")
                        self._deliver(Hints(everything=True))
                    self.tried.set()
        finally:
            if listening:
                listening.cancel()
            with suppress(Exception):
                async with asyncio.timeout(_PING_SECONDS):
                    await channels.group_discard(layer.GROUP, channel)
            with suppress(Exception):
                async with asyncio.timeout(layer.TIMEOUT_SECONDS):
                    await _close(channels)

    async def _ping(self, channels: Any) -> None:
        self._echo.clear()
        async with asyncio.timeout(layer.TIMEOUT_SECONDS):
            await channels.group_send(self._own_group, {"type": "ping"})
            await self._echo.wait()

    async def _listen(self, channels: Any, channel: str) -> None:
        with suppress(Exception):  # The next ping goes missing, and reports it.
            while True:
                self._heard(await channels.receive(channel))

    def _heard(self, message: dict[str, Any]) -> None:
        if message["type"] == "ping":
            self._echo.set()
        elif (origin := message["origin"]) != publisher.own_origin():
            missed = message["sequence"] != self._sequences.pop(origin, 0) + 1
            self._sequences[origin] = message["sequence"]
            if len(self._sequences) > _MAX_ORIGINS:
                del self._sequences[next(iter(self._sequences))]
            everything = missed or message["everything"]
            self._deliver(Hints(everything, message["tables"], message["rows"]))


async def _close(channels: Any) -> None:
    # Only the pub/sub layer's flush() is local. Any other's would delete the site's messages.
    if hasattr(type(channels), "close_pools"):
        await channels.close_pools()
    elif type(channels).__name__ == "RedisPubSubChannelLayer":
        await channels.flush()
