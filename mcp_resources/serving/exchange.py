"""One message in, one reply out, whatever the transport."""

from typing import Any

from mcp_resources.conf import conf
from mcp_resources.methods import dispatch
from mcp_resources.methods.context import Context, holder_of
from mcp_resources.methods.dispatch import Reply
from mcp_resources.protocol.errors import Refusal
from mcp_resources.serving import rates


def too_large() -> Refusal:
    return Refusal(413, f"A message may have at most {conf.MAX_BODY_BYTES} bytes.")


def exchange(context: Context, message: Any) -> Reply:
    """Raises Refusal past the rate limit."""
    rates.charge(holder_of(context.request), len(message) if isinstance(message, list) else 1)
    return dispatch.answer(context, message)
