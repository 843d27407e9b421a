"""One message in, one reply out, whatever the transport."""

from mcp_resources.conf import conf
from mcp_resources.methods import dispatch
from mcp_resources.methods.context import Context, holder_of
from mcp_resources.methods.dispatch import Reply
from mcp_resources.protocol import jsonrpc, legacy
from mcp_resources.protocol.errors import Refusal
from mcp_resources.serving import rates


def too_large(limit: int | None = None) -> Refusal:
    return Refusal(413, f"A message may have at most {limit or conf.MAX_BODY_BYTES} bytes.")


def exchange(context: Context, body: bytes) -> Reply:
    """Raises ProtocolError past the rate limit, or if the body cannot be decoded."""
    holder = holder_of(context.request)
    rates.charge(holder)  # Before decoding, so that nonsense counts too.
    message = jsonrpc.decode(body)
    if isinstance(message, list) and 1 < len(message) <= legacy.MAX_BATCH:
        rates.charge(holder, len(message) - 1)
    return dispatch.answer(context, message)
