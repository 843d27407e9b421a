"""A subscription as server-sent events."""

import asyncio
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing
from typing import Any

from asgiref.sync import sync_to_async
from django.db import connections
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse

from mcp_resources.changes.hub import current_hub
from mcp_resources.changes.subscription import Subscription
from mcp_resources.methods import subscriptions
from mcp_resources.methods.context import Listen
from mcp_resources.protocol.jsonrpc import JSON, encode
from mcp_resources.serving import shutdown

TUNED = "mcp_resources.tuned"  # In the scope of a request that came by our own ASGI path.

_CONTENT_TYPE = "text/event-stream"
_HEADERS = {
    "Cache-Control": "no-store, no-transform",
    "X-Accel-Buffering": "no",
    "Content-Encoding": "identity",  # Or GZipMiddleware would hold events back.
}
_BYTES_BETWEEN_CHECKS = 64 * 1024


def _frames(messages: Iterable[JSON]) -> bytes:
    return b"".join(b"event: message\ndata: %s\n\n" % encode(message) for message in messages)


def ended_at_once(listen: Listen) -> HttpResponseBase:
    """Under WSGI a stream would hold a worker, so it accepts nothing and ends."""
    body = _frames([subscriptions.acknowledgment(listen, []), subscriptions.ending(listen)])
    return HttpResponse(body, content_type=_CONTENT_TYPE, headers=_HEADERS)


def stream(listen: Listen, subscription: Subscription, scope: JSON) -> HttpResponseBase:
    events = _events(listen, subscription, scope["headers"], TUNED in scope)
    return StreamingHttpResponse(events, content_type=_CONTENT_TYPE, headers=_HEADERS)


async def _events(
    listen: Listen, subscription: Subscription, headers: Any, tuned: bool
) -> AsyncIterator[bytes]:
    if not tuned:  # Django's handler keeps the request's thread, but need not keep its connection.
        await sync_to_async(_release_connections)()
    shutdown.guard(current_hub())
    unchecked = 0
    async with aclosing(subscriptions.messages(listen, subscription)) as messages:
        async for batch in messages:
            frames = _frames(batch) or b": keep-alive\n\n"
            yield frames
            if (unchecked := unchecked + len(frames)) > _BYTES_BETWEEN_CHECKS:
                unchecked, pause = 0, 0.005
                while _is_backed_up(headers) and not subscription.closed:
                    await asyncio.sleep(pause := min(pause * 2, 0.5))


def _release_connections() -> None:
    for connection in connections.all(initialized_only=True):
        if not connection.in_atomic_block:
            connection.close()


def _is_backed_up(headers: Any) -> bool:
    """Whether Daphne holds output that this client has not taken.

    Other servers make ``send`` wait. Daphne buffers without end, so ask its reactor. Only
    the very list of headers identifies the request: behind a proxy, clients share an address.
    """
    reactor: Any = sys.modules.get("twisted.internet.reactor")
    for writer in reactor.getWriters() if reactor else ():
        if getattr(writer, "producerPaused", False):
            protocol = getattr(writer.protocol, "wrappedProtocol", writer.protocol)
            requests = getattr(getattr(protocol, "_channel", protocol), "requests", ())
            if any(getattr(request, "clean_headers", None) is headers for request in requests):
                return True
    return False
