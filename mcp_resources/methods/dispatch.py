"""The one dispatch table, for every transport and revision."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db import DatabaseError, InterfaceError

from mcp_resources.conf import conf
from mcp_resources.methods import (
    audit,
    completion,
    lifecycle,
    prompts,
    resources,
    subscriptions,
    tools,
)
from mcp_resources.methods.context import Context, Listen, server_info
from mcp_resources.protocol import jsonrpc, legacy, revisions
from mcp_resources.protocol.errors import (
    InvalidRequest,
    MethodNotFound,
    ProtocolError,
    Refusal,
    shown,
)
from mcp_resources.protocol.jsonrpc import JSON, Call
from mcp_resources.reading.deadline import Deadline

logger = logging.getLogger("mcp_resources")

METHODS: dict[str, Callable[[Context, Call], JSON | Listen]] = {
    "server/discover": lifecycle.discover,
    "initialize": lifecycle.initialize,
    "ping": lifecycle.ping,
    "resources/list": resources.list_resources,
    "resources/templates/list": resources.list_templates,
    "resources/read": resources.read,
    "resources/subscribe": subscriptions.subscribe,
    "resources/unsubscribe": subscriptions.unsubscribe,
    "subscriptions/listen": subscriptions.listen,
    "prompts/list": prompts.list_prompts,
    "prompts/get": prompts.get_prompt,
    "completion/complete": completion.complete,
    "tools/list": tools.list_tools,
    "tools/call": tools.call_tool,
}


@dataclass(slots=True)
class Reply:
    body: JSON | list[JSON] | Listen | None = None
    error: ProtocolError | None = None
    ttl_ms: int = 0
    public: bool = False


def answer(context: Context, message: Any) -> Reply:
    if not isinstance(message, list):
        return _answer_one(context, message, batched=False)
    try:
        revisions.check_supported(header := revisions.header_version(context.headers))
        legacy.check_batch(message, header or context.agreed_revision())
    except ProtocolError as error:
        audit.record_request(context.request, str(error.code))
        return failed(None, error)
    return Reply(list(_answer_batch(context, message)) or None)


def _answer_batch(context: Context, messages: list[Any]) -> Iterator[JSON]:
    """A batch gets about the time and room of one call, however many it holds."""
    ends_at = time.monotonic() + (conf.QUERY_SECONDS or math.inf)
    room = 2 * conf.MAX_FILE_BYTES
    for message in messages:
        if room > 0 and time.monotonic() < ends_at:
            reply = _answer_one(context, message, batched=True)
        else:
            error = Refusal(413, "The batch used up its time or size. Send this call again.")
            audit.record_request(context.request, str(error.code), message)
            reply = failed(jsonrpc.request_id(message), error)
        if isinstance(reply.body, dict) and (
            "id" in reply.body or isinstance(reply.error, InvalidRequest)
        ):
            room -= len(jsonrpc.encode(reply.body))
            yield reply.body


def failed(id_: jsonrpc.RequestId | None, error: ProtocolError) -> Reply:
    return Reply(jsonrpc.failure(id_, error), error)


def as_protocol_error(error: Exception) -> ProtocolError:
    """What the caller is told. Details, which may hold SQL or data, go only to the log."""
    if isinstance(error, ProtocolError):
        return error
    logger.error("A call failed.", exc_info=error)
    if isinstance(error, DatabaseError | InterfaceError):
        message = "The database is unavailable, or has not been migrated. Try again shortly."
        return Refusal(503, message, {"Retry-After": "5"})
    return ProtocolError("The server failed. The site's log has the cause.")


def _answer_one(context: Context, message: Any, *, batched: bool) -> Reply:
    if jsonrpc.is_response(message):
        return Reply()
    call = None
    try:
        call = jsonrpc.parse(message)
        revisions.identify(call, context.headers, context.agreed_revision)
        if call.id is None:
            return Reply()
        if batched:
            legacy.check_batched(call.method, call.revision)
            vars(context).pop("reader", None)  # An earlier call may have changed the rights.
        result = _run(context, call)
    except Exception as raised:
        error = as_protocol_error(raised)
        if call:
            audit.record(context, call, str(error.code))
            if call.revision in legacy.REVISIONS:
                error = legacy.shape_error(error)
        else:
            audit.record_request(context.request, str(error.code), message)
        return failed(jsonrpc.request_id(message), error)
    if isinstance(result, Listen):
        audit.record(context, call, "ok")
        return Reply(result)
    audit.record(context, call, "error" if "isError" in result else "ok")
    ttl_ms, public = result.get("ttlMs", 0), result.get("cacheScope") == "public"
    shaped = revisions.shape_result(result, call.revision, server_info())
    return Reply(jsonrpc.result(call.id, shaped), None, ttl_ms, public)


def _run(context: Context, call: Call) -> JSON | Listen:
    method = METHODS.get(call.method)
    if method is None or (call.revision == revisions.MODERN and call.method in legacy.ONLY_LEGACY):
        raise MethodNotFound(f"Revision {call.revision} has no method {shown(call.method)} here.")
    if method is tools.call_tool:  # A site's own tool takes as long as it needs.
        return method(context, call)
    with Deadline():
        return method(context, call)
