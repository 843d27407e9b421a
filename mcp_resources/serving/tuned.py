"""The application behind ``mcp_resources.asgi``."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any

from asgiref.sync import sync_to_async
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

_MAX_KNOWN_PATHS = 1000


class TunedApplication:
    def __init__(self, django_application: ASGIHandler) -> None:
        self._django = django_application
        self._endings = (f"/{conf.PATH}", f"/{conf.PATH}/signed-in")
        self._is_ours: dict[tuple[str, str], bool] = {}
        pool = ThreadPoolExecutor(conf.THREADS, "mcp-request")
        # Through asgiref, so that async middleware runs back on the server's own loop.
        self._respond = sync_to_async(self._handle, thread_sensitive=False, executor=pool)
        self._resolves = sync_to_async(_is_endpoint, thread_sensitive=False, executor=pool)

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
        response = await self._respond(scope | {TUNED: True}, body)
        del body
        if not response.streaming:
            await self._django.send_response(response, send)
            return
        sending = asyncio.create_task(self._django.send_response(response, send))
        leaving = asyncio.create_task(_disconnect(receive))
        leaving.add_done_callback(lambda _: sending.cancel())
        try:
            await asyncio.wait([sending])
        finally:
            leaving.cancel()
        if not sending.cancelled():
            sending.result()

    async def _takes(self, scope: JSON) -> bool:
        if not scope["path"].removesuffix("/").endswith(self._endings):
            return False
        key = (get_script_prefix(scope), scope["path"])
        if (known := self._is_ours.get(key)) is None:
            if len(self._is_ours) > _MAX_KNOWN_PATHS:
                self._is_ours.clear()
            known = self._is_ours[key] = await self._resolves(key[1].removeprefix(key[0]))
        return known

    def _handle(self, scope: JSON, body: bytes) -> HttpResponseBase:
        set_script_prefix(get_script_prefix(scope))
        signals.request_started.send(sender=ASGIHandler, scope=scope)
        request, response = self._django.create_request(scope, BytesIO(body))
        if request is not None:
            response = site_handler().get_response(request)
        assert response is not None
        response._handler_class = ASGIHandler  # type: ignore[attr-defined]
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
    body = b""
    while (message := await receive())["type"] != "http.disconnect":
        body += message.get("body", b"")
        if not message.get("more_body") or len(body) > conf.MAX_BODY_BYTES:
            return body
    return None


async def _disconnect(receive: Any) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
