"""The application behind ``mcp_resources.asgi``."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from io import BytesIO
from typing import Any

from django.core import signals
from django.core.handlers.asgi import ASGIHandler, get_script_prefix
from django.http import HttpResponseBase
from django.urls import Resolver404, resolve, set_script_prefix

from mcp_resources.changes import publisher
from mcp_resources.conf import conf
from mcp_resources.methods import activity
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.serving.events import TUNED
from mcp_resources.serving.internal import site_handler
from mcp_resources.serving.workers import T, Workers

_MAX_KNOWN_PATHS = 1000


class TunedApplication:
    def __init__(self, django_application: ASGIHandler) -> None:
        self._django: Any = django_application
        self._endings = (f"/{conf.PATH}", f"/{conf.PATH}/signed-in")
        self._is_ours: dict[tuple[str, str], bool] = {}
        self._workers: Workers | None = None

    def _run(self, job: Callable[..., T], *args: Any) -> Awaitable[T]:
        if self._workers is None or self._workers.loop is not asyncio.get_running_loop():
            self._workers = Workers(conf.THREADS)
        return self._workers.run(job, *args)

    async def __call__(self, scope: JSON, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            await _lifespan(receive, send)
            return
        if scope["type"] != "http" or not await self._takes(scope):
            await self._django(scope, receive, send)
            return
        body = await _read_body(receive)
        if body is None:
            return
        response = await self._run(self._handle, scope | {TUNED: True}, body)
        del body
        if not getattr(response, "is_async", False):
            await self._django.send_response(response, send)
            return
        # Django's send_response() would keep the response alive, and two generators around it.
        frames = response._iterator  # type: ignore[attr-defined]
        await send(_start_of(response))
        del response
        await _stream(frames, receive, send)

    async def _takes(self, scope: JSON) -> bool:
        if not scope["path"].removesuffix("/").endswith(self._endings):
            return False
        key = (get_script_prefix(scope), scope["path"])
        if (known := self._is_ours.get(key)) is None:
            if len(self._is_ours) > _MAX_KNOWN_PATHS:
                self._is_ours.clear()
            known = self._is_ours[key] = await self._run(_is_endpoint, key[1].removeprefix(key[0]))
        return known

    def _handle(self, scope: JSON, body: bytes) -> HttpResponseBase:
        set_script_prefix(get_script_prefix(scope))
        signals.request_started.send(sender=ASGIHandler, scope=scope)
        response: HttpResponseBase | None
        request, response = self._django.create_request(scope, BytesIO(body))
        if request is not None:
            response = site_handler().get_response(request)
        assert response is not None
        response._handler_class = ASGIHandler  # type: ignore[union-attr]
        response.close()  # Sends request_finished, on the thread that has the connections.
        return response


async def _lifespan(receive: Any, send: Any) -> None:
    """uvicorn ends by raising its signal again, which skips ``atexit``."""
    while (await receive())["type"] == "lifespan.startup":
        await send({"type": "lifespan.startup.complete"})
    for flush in (activity.flush, publisher.flush):
        await asyncio.to_thread(flush)
    await send({"type": "lifespan.shutdown.complete"})


def _is_endpoint(path: str) -> bool:
    try:
        return resolve(path).app_name.rpartition(":")[2] == "mcp_resources"
    except Resolver404:
        return False


async def _read_body(receive: Any) -> bytes | None:
    """None if the client has gone. Past the limit it stops reading, and the view refuses."""
    body: bytes = b""
    while (message := await receive())["type"] != "http.disconnect":
        body += bytes(message.get("body", b""))
        if not message.get("more_body") or len(body) > conf.MAX_BODY_BYTES:
            return body
    return None


def _start_of(response: HttpResponseBase) -> JSON:
    cookies = (("Set-Cookie", one.OutputString()) for one in response.cookies.values())
    headers = [(k.encode(), v.encode("latin-1")) for k, v in (*response.items(), *cookies)]
    return {"type": "http.response.start", "status": response.status_code, "headers": headers}


async def _stream(frames: Any, receive: Any, send: Any) -> None:
    with suppress(TimeoutError):
        async with aclosing(frames), asyncio.timeout(None) as timeout:
            leaving = asyncio.create_task(_end_on_disconnect(receive, timeout))
            try:
                async for frame in frames:
                    await send({"type": "http.response.body", "body": frame, "more_body": True})
            finally:
                leaving.cancel()
        await send({"type": "http.response.body"})


async def _end_on_disconnect(receive: Any, timeout: asyncio.Timeout) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    timeout.reschedule(0)
