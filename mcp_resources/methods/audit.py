"""Who called what, and how it went. Never content, arguments or credentials."""

import logging

from mcp_resources.methods.context import Context
from mcp_resources.protocol.jsonrpc import Call
from mcp_resources.protocol.revisions import NAMED_BY

logger = logging.getLogger("mcp_resources.audit")


def record(context: Context, call: Call, outcome: str) -> None:
    if not logger.isEnabledFor(logging.INFO):
        return
    user = context.request.user
    named = call.params.get(NAMED_BY.get(call.method, "uri"))
    entry = {
        "user": user.get_username() if user.is_authenticated else "",
        "client": call.client or (context.session.client if context.session else ""),
        "method": call.method[:100],
        # The query may hold search words.
        "target": named.partition("?")[0][:500] if isinstance(named, str) else "",
        "outcome": outcome,
    }
    logger.info(
        "user=%r client=%r method=%r target=%r outcome=%s", *entry.values(), extra={"mcp": entry}
    )
