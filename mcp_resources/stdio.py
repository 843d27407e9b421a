"""The stdio transport: one JSON-RPC message a line, for one user."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing, suppress
from contextvars import Context as Variables
from functools import partial
from queue import SimpleQueue
from typing import Any

from django.db import close_old_connections, reset_queries
from django.http import HttpRequest

from mcp_resources.changes import stored
from mcp_resources.changes.hub import current_hub
from mcp_resources.changes.subscription import Credential, Subscription
from mcp_resources.conf import conf
from mcp_resources.methods import audit, dispatch, subscriptions
from mcp_resources.methods.context import Context, Listen, Session
from mcp_resources.methods.dispatch import Reply
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidRequest, ParseError, ProtocolError
from mcp_resources.protocol.jsonrpc import Envelope, RequestId
from mcp_resources.serving.exchange import exchange, too_large
from mcp_resources.serving.internal import Job, T
from mcp_resources.serving.local import LocalCaller

_MAX_IN_FLIGHT = 64
_OVERSIZE_HELD = 8  # A line up to this many times the limit is read for its id, then refused.
_GRACE_SECONDS = 1.5  # The official clients follow SIGTERM with SIGKILL after two.


class Lines:
    """Both pipes, each on a thread, so that a client that stalls never blocks the loop."""

    def __init__(self, source: int, channel: int, on_broken: Callable[[], Any]) -> None:
        self._loop = asyncio.get_running_loop()
        self._incoming: asyncio.Queue[tuple[Envelope, bytes | None] | None] = asyncio.Queue()
        self._outgoing: SimpleQueue[tuple[bytes, Future[None]]] = SimpleQueue()
        self._room = threading.Semaphore(_MAX_IN_FLIGHT)
        threading.Thread(target=self._read, args=(source,), daemon=True).start()
        threading.Thread(target=self._write, args=(channel, on_broken), daemon=True).start()

    async def receive(self) -> tuple[Envelope, bytes | None] | None:
        """None at the end of input. The line is None if it was too long. Call ``done`` after."""
        return await self._incoming.get()

    def done(self) -> None:
        self._room.release()

    async def send(self, *messages: Any) -> None:
        written: Future[None] = Future()
        self._outgoing.put((b"".join(jsonrpc.encode(one) + b"\n" for one in messages), written))
        await asyncio.wrap_future(written)

    def _post(self, callback: Callable[..., Any], *args: Any) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(callback, *args)

    def _read(self, descriptor: int) -> None:
        held = conf.MAX_BODY_BYTES * _OVERSIZE_HELD
        with suppress(OSError), open(descriptor, "rb") as source:
            while line := source.readline(held):
                rest = line
                while len(rest) == held and not rest.endswith(b"\n"):
                    rest = source.readline(held)
                if line := line.strip():
                    kept = line if len(line) <= conf.MAX_BODY_BYTES else None
                    self._room.acquire()
                    self._post(self._incoming.put_nowait, (jsonrpc.peek(line), kept))
        self._post(self._incoming.put_nowait, None)

    def _write(self, descriptor: int, on_broken: Callable[[], Any]) -> None:
        while True:
            data, written = self._outgoing.get()
            if not written.set_running_or_notify_cancel():
                continue
            try:
                rest = memoryview(data)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            except OSError:
                self._post(on_broken)
            written.set_result(None)


class StdioServer:
    def __init__(self, caller: LocalCaller) -> None:
        self._caller = caller
        self._credential = Credential("stdio", str(caller.user_key), caller.run)
        self._pool = ThreadPoolExecutor(conf.THREADS, "mcp-request")
        self._session: Session | None = None
        self._session_stream: asyncio.Task[None] | None = None
        self._open: dict[RequestId, asyncio.Task[None]] = {}
        self._working: set[asyncio.Task[None]] = set()
        self._streams: set[asyncio.Task[None]] = set()

    async def serve(self, source: int, channel: int) -> None:
        """Until all input is answered, the output is closed, or a signal says to stop."""
        loop = asyncio.get_running_loop()
        serving = asyncio.create_task(self._answer_all())
        self._lines = Lines(source, channel, serving.cancel)
        for number in (signal.SIGTERM, signal.SIGINT):
            # Through the loop, which a signal that lands on another thread would not wake.
            with suppress(NotImplementedError):  # Windows.
                loop.add_signal_handler(number, _stop, serving, number)
        await asyncio.wait([serving])
        current_hub().close()
        if tasks := self._working | self._streams:
            await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        self._pool.shutdown(wait=False, cancel_futures=True)
        if not serving.cancelled():
            serving.result()

    async def _answer_all(self) -> None:
        while received := await self._lines.receive():
            envelope, line = received
            if line and envelope.is_notification and envelope.method == "notifications/cancelled":
                self._cancel(line)
                self._lines.done()
                continue
            id_ = envelope.request_id
            if line is None:
                work, id_ = self._refuse(envelope, too_large()), None
            elif id_ in self._open:
                # With no id, or the client would take it for the open request's answer.
                error = InvalidRequest(f"A request with the id {id_!r} is still open.")
                work, id_ = self._refuse(Envelope(), error), None
            else:
                work = self._answer(envelope, line)
            task = self._start(self._working, work, id_)
            task.add_done_callback(lambda _: self._lines.done())
            if envelope.method == "initialize":  # What follows depends on the revision agreed.
                await asyncio.wait([task])
        if self._working:
            await asyncio.wait(self._working)
        if session := self._session:
            with suppress(Exception):  # If this fails, its subscriptions expire instead.
                await self._as_caller(lambda request: stored.remove(session.key))

    def _start(
        self, group: set[asyncio.Task[None]], work: Coroutine[Any, Any, None], id_: RequestId | None
    ) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        group.add(task)
        task.add_done_callback(group.discard)
        if id_ is not None:
            self._open[id_] = task
        return task

    def _close(self, id_: RequestId | None) -> None:
        """Before a request's last message, after which the client may use its id again."""
        if id_ is not None and self._open.get(id_) is asyncio.current_task():
            del self._open[id_]

    def _cancel(self, line: bytes) -> None:
        with suppress(ProtocolError):  # A malformed cancellation is to be ignored.
            params = jsonrpc.parse(jsonrpc.decode(line)).params
            id_ = jsonrpc.valid_id(params.get("requestId"))
            if id_ is not None and (task := self._open.pop(id_, None)):
                task.cancel()

    async def _refuse(self, envelope: Envelope, error: ProtocolError) -> None:
        self._close(envelope.request_id)
        if not envelope.is_notification or isinstance(error, ParseError | InvalidRequest):
            await self._lines.send(jsonrpc.failure(envelope.request_id, error))

    async def _answer(self, envelope: Envelope, line: bytes) -> None:
        try:
            reply, started = await self._as_caller(partial(self._exchange, line, self._session))
            if started:
                await self._begin(started)
            if isinstance(reply.body, Listen):
                self._listen(reply.body)
            elif reply.error and envelope.is_notification:
                raise reply.error
            else:
                self._close(envelope.request_id)
                if reply.body is not None:
                    await self._lines.send(reply.body)
        except Exception as error:
            await self._refuse(envelope, dispatch.as_protocol_error(error))

    @staticmethod
    def _exchange(
        line: bytes, session: Session | None, request: HttpRequest
    ) -> tuple[Reply, Session | None]:
        context = Context(request, None, True, session.id if session else None)
        try:
            return exchange(context, line), context.started
        except ProtocolError as error:
            audit.record_request(request, str(error.code), {"method": jsonrpc.peek(line).method})
            raise

    async def _as_caller(self, job: Job[T]) -> T:
        def run() -> T:
            try:
                return self._caller.run(job)
            finally:
                reset_queries()
                close_old_connections()

        return await asyncio.get_running_loop().run_in_executor(self._pool, Variables().run, run)

    async def _begin(self, session: Session) -> None:
        """Waits for the stream's first digests, so that no change after the reply is lost."""
        self._session = session
        if self._session_stream:
            self._session_stream.cancel()
        joined = asyncio.Event()
        self._session_stream = self._listen(subscriptions.session_stream(session), joined.set)
        self._session_stream.add_done_callback(lambda _: joined.set())
        await joined.wait()

    def _listen(
        self, listen: Listen, on_batch: Callable[[], None] = lambda: None
    ) -> asyncio.Task[None]:
        subscription = Subscription(self._credential, listen.topics, "stdio")
        task = self._start(self._streams, self._stream(listen, subscription, on_batch), listen.id)
        task.add_done_callback(lambda _: subscription.close())  # Also if it never got to start.
        return task

    async def _stream(
        self, listen: Listen, subscription: Subscription, on_batch: Callable[[], None]
    ) -> None:
        try:
            async with aclosing(subscriptions.messages(listen, subscription)) as messages:
                async for batch in messages:
                    on_batch()
                    if batch and "id" in batch[-1]:
                        self._close(listen.id)
                    if batch and "result" in batch[-1]:
                        # The specification asks for both. With the result second, the official
                        # clients would report a lost stream.
                        params = {"requestId": listen.id, "reason": "The subscription has ended."}
                        batch.append(jsonrpc.notification("notifications/cancelled", params))
                    await self._lines.send(*batch)
        except Exception as raised:
            error = dispatch.as_protocol_error(raised)
            if listen.id is not None:
                await self._refuse(Envelope(listen.id), error)


def _stop(serving: asyncio.Task[None], number: int) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second signal ends the process at once.
    serving.cancel()
