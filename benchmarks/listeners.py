"""Many open streams, held cheaply enough that the server is what gets measured."""

import asyncio
import time
from typing import Any

from benchmarks.calls import BenchmarkError, Call

PATIENCE = 60


class Listener(asyncio.Protocol):
    transport: Any

    def __init__(self, token: str, uri: str) -> None:
        wanted = {"resourceSubscriptions": [uri]}
        self.call = Call(token, "subscriptions/listen", {"notifications": wanted})
        self.uri = uri
        self.lost = False
        self.unexpected = 0
        self.expect(b"resourceSubscriptions")

    def expect(self, marker: bytes = b"notifications/resources/updated") -> None:
        self.marker, self.received = marker, b""
        self.arrival: asyncio.Future[float] = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        transport.write(self.call.raw(transport.get_extra_info("peername")[1]))

    def data_received(self, data: bytes) -> None:
        if self.arrival.done():
            self.unexpected += b"data:" in data
            return
        self.received += data
        if self.marker in self.received and f'"{self.uri}"'.encode() in self.received:
            self.arrival.set_result(time.monotonic())

    def connection_lost(self, error: Exception | None) -> None:
        self.lost = True


async def arrivals(listeners: list[Listener]) -> list[float]:
    """When each got what it expected."""
    await asyncio.wait([one.arrival for one in listeners], timeout=PATIENCE)
    for one in listeners:
        if not one.arrival.done():
            raise BenchmarkError(f"A stream for {one.uri} got only {one.received[-300:]!r}.")
    return [one.arrival.result() for one in listeners]


async def open_streams(port: int, wanted: list[tuple[str, str]]) -> list[Listener]:
    """One for each token and URI, a few at a time, all acknowledged."""
    loop, listeners = asyncio.get_running_loop(), []
    for start in range(0, len(wanted), 20):
        batch = [Listener(*pair) for pair in wanted[start : start + 20]]
        for one in batch:
            await loop.create_connection(lambda one=one: one, "127.0.0.1", port)
        await arrivals(batch)
        listeners += batch
    return listeners


async def close_streams(listeners: list[Listener]) -> None:
    if any(one.lost or one.unexpected for one in listeners):
        raise BenchmarkError("A stream was closed, or was told of a change that was not its own.")
    for one in listeners:
        one.transport.abort()
    await asyncio.sleep(1)
