"""Who called what, and how it went. Never content, arguments or credentials."""

import logging
from typing import Any

from django.http import HttpRequest

from mcp_resources.methods import activity
from mcp_resources.methods.context import Context
from mcp_resources.protocol.jsonrpc import Call
from mcp_resources.protocol.revisions import NAMED_BY

logger = logging.getLogger("mcp_resources.audit")


def record(context: Context, call: Call, outcome: str) -> None:
    if _is_wanted():
        client = call.client or (context.session.client if context.session else "")
        _record(context.request, client, call.method, call.params, outcome)


def record_request(request: HttpRequest, outcome: str, message: Any = None) -> None:
    """For a request that reaches no method: a refusal, or a 2025 client's GET or DELETE."""
    if _is_wanted():
        sent = message if isinstance(message, dict) else {}
        _record(
            request, "", _text(sent.get("method")) or request.method, sent.get("params"), outcome
        )


def _is_wanted() -> bool:
    return logger.isEnabledFor(logging.INFO) or activity.is_on()


def _record(request: Any, client: str, method: str | None, params: Any, outcome: str) -> None:
    try:
        # Until a caller is authenticated, request.user is only whoever a cookie names.
        known = hasattr(request, "auth") and request.user.is_authenticated
        named = params.get(NAMED_BY.get(method or "", "uri")) if isinstance(params, dict) else None
        if (method, named) == ("tools/call", "fetch") and isinstance(params.get("arguments"), dict):
            named = f"fetch {_text(params['arguments'].get('id'), 500)}"
        entry = {
            "user": _text(str(request.user.get_username()), 255) if known else "",
            "client": _text(client or request.META.get("HTTP_USER_AGENT")),
            "method": _text(method),
            "target": _text(named, 500).partition("?")[0],  # The query may hold search words.
            "outcome": outcome,
            "address": _text(request.META.get("REMOTE_ADDR"), 45),
        }
        logger.info(
            "user=%r client=%r method=%r target=%r outcome=%s address=%r",
            *entry.values(),
            extra={"mcp": entry},
        )
        if activity.is_on():
            activity.store(entry)
    except Exception:
        logging.getLogger("mcp_resources").exception("A call could not be logged.")


def _text(value: Any, limit: int = 100) -> str:
    """Short and printable: one NUL would make PostgreSQL refuse a whole batch."""
    text = value[:limit] if isinstance(value, str) else ""
    return text if text.isprintable() else repr(text)[1:-1][:limit]
