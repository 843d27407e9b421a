"""The stdio transport: one JSON-RPC message a line, for one user."""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from contextvars import Context as Variables
from typing import IO, Any

from django.db import close_old_connections, reset_queries
from django.http import HttpRequest

from mcp_resources.changes.hub import current_hub
from mcp_resources.changes.subscription import Credential, Subscription
from mcp_resources.conf import conf
from mcp_resources.methods import dispatch, subscriptions
from mcp_resources.methods.context import Context, Listen, Session
from mcp_resources.methods.dispatch import Reply
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidRequest
from mcp_resources.serving import shutdown
from mcp_resources.serving.exchange import exchange, too_large
from mcp_resources.serving.local import LocalCaller

_MAX_IN_FLIGHT = 64


def claim_stdout() -> IO[bytes]:
    """Keep the real stdout for the protocol. Whatever else is printed goes to stderr."""
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout.flush()  # What was printed while Django started is still in this buffer.
    return channel


class StdioServer:
    def __init__(self, caller: LocalCaller, source: IO[bytes], channel: IO[bytes]) -> None:
        self._caller = caller
        self._source = source
        self._channel = channel
        self._credential = Credential("stdio", str(caller.user_key), caller.run)
        self._pool = ThreadPoolExecutor(conf.THREADS, "mcp-request")
        self._session: Session | None = None
        self._session_stream: asyncio.Task[None] | None = None
        self._requests: dict[jsonrpc.RequestId, asyncio.Task[None]] = {}
        self._working: set[asyncio.Task[None]] = set()
        self._streams: set[asyncio.Task[None]] = set()
        self._room = threading.Semaphore(_MAX_IN_FLIGHT)

    async def serve(self) -> None:
        """Until the end of input."""
        loop = asyncio.get_running_loop()
        lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        threading.Thread(target=self._read, args=(loop, lines), daemon=True).start()
        shutdown.guard(current_hub())
        while (line := await lines.get()) is not None:
            await self._receive(line)
        await asyncio.gather(*self._working, return_exceptions=True)
        current_hub().close()
        await asyncio.gather(*self._streams, return_exceptions=True)

    def _read(self, loop: asyncio.AbstractEventLoop, lines: "asyncio.Queue[bytes | None]") -> None:
        limit = conf.MAX_BODY_BYTES + 1
        while line := self._source.readline(limit):
            rest = line
            while len(rest) == limit and not rest.endswith(b"\n"):
                rest = self._source.readline(limit)  # Too long: skipped, never held.
            if line.strip():
                self._room.acquire()
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, None)

    async def _receive(self, line: bytes) -> None:
        id_ = None
        try:
            if len(line.rstrip(b"\n")) > conf.MAX_BODY_BYTES:
                raise too_large()
            message = jsonrpc.decode(line)
            method = message.get("method") if isinstance(message, dict) else None
            if (id_ := jsonrpc.request_id(message)) in self._requests:
                raise InvalidRequest("A request with this id is still open.")
        except Exception as error:
            self._write(jsonrpc.failure(id_, dispatch.as_protocol_error(error)))
            self._room.release()
            return
        if method == "notifications/cancelled":
            self._cancel(message.get("params"))
            self._room.release()
            return
        task = self._start(self._working, self._answer(message, id_), id_)
        task.add_done_callback(lambda _: self._room.release())
        if method == "initialize":  # What follows depends on the revision that it agrees.
            await asyncio.wait([task])

    def _start(self, group: set[asyncio.Task[None]], work: Any, id_: Any) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        group.add(task)
        if id_ is not None:
            self._requests[id_] = task

        def forget(done: asyncio.Task[None]) -> None:
            group.discard(done)
            if self._requests.get(id_) is done:
                del self._requests[id_]

        task.add_done_callback(forget)
        return task

    def _cancel(self, params: Any) -> None:
        id_ = jsonrpc.request_id(
            {"id": params.get("requestId")} if isinstance(params, dict) else {}
        )
        if id_ is not None and (task := self._requests.get(id_)):
            task.cancel()

    async def _answer(self, message: Any, id_: jsonrpc.RequestId | None) -> None:
        loop = asyncio.get_running_loop()
        try:
            reply, started = await loop.run_in_executor(
                self._pool, Variables().run, self._exchange, message
            )
            if isinstance(reply.body, Listen):
                self._listen(reply.body)
                return
        except Exception as error:
            reply, started = dispatch.failed(id_, dispatch.as_protocol_error(error)), None
            if isinstance(message, dict) and "id" not in message:
                return
        if reply.body is not None:
            self._requests.pop(id_, None)  # type: ignore[arg-type]
            self._write(reply.body)
        if started:
            self._session = started
            if self._session_stream:
                self._session_stream.cancel()
            self._session_stream = self._listen(subscriptions.session_stream(started))

    def _exchange(self, message: Any) -> tuple[Reply, Session | None]:
        session = self._session

        def job(request: HttpRequest) -> tuple[Reply, Session | None]:
            context = Context(
                request, None, True, session and session.id, session and session.revision
            )
            return exchange(context, message), context.started

        try:
            return self._caller.run(job)
        finally:
            reset_queries()
            close_old_connections()

    def _listen(self, listen: Listen) -> asyncio.Task[None]:
        subscription = Subscription(self._credential, listen.topics, "stdio")
        return self._start(self._streams, self._stream(listen, subscription), listen.id)

    async def _stream(self, listen: Listen, subscription: Subscription) -> None:
        async with aclosing(subscriptions.messages(listen, subscription)) as messages:
            async for batch in messages:
                for message in batch:
                    self._write(message)
        if listen.id is not None and not subscription.error:
            params = {"requestId": listen.id, "reason": "The server ended the subscription."}
            self._write(jsonrpc.notification("notifications/cancelled", params))

    def _write(self, message: Any) -> None:
        with suppress(BrokenPipeError):
            self._channel.write(jsonrpc.encode(message) + b"\n")
            self._channel.flush()
