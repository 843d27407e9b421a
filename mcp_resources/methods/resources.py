from mcp_resources.changes import served
from mcp_resources.methods.context import Context, uncached
from mcp_resources.protocol import jsonrpc
from mcp_resources.protocol.errors import InvalidParams
from mcp_resources.protocol.jsonrpc import JSON, Call
from mcp_resources.reading import listing


def list_resources(context: Context, call: Call) -> JSON:
    return uncached(listing.page(context.reader, jsonrpc.text(call.params, "cursor", "")))


def list_templates(context: Context, call: Call) -> JSON:
    return uncached(listing.template_page(context.reader, jsonrpc.text(call.params, "cursor", "")))


def one_page(call: Call, key: str, entries: list[JSON]) -> JSON:
    """A list that is always sent whole."""
    if jsonrpc.text(call.params, "cursor", ""):
        raise InvalidParams("The cursor is not valid: this list has only one page.")
    return uncached({key: entries})


def read(context: Context, call: Call) -> JSON:
    uri = jsonrpc.text(call.params, "uri")
    contents = served.read(context.reader, uri)
    return {
        "contents": [contents.entry(uri)],
        "ttlMs": contents.ttl_ms,
        "cacheScope": "public" if contents.public else "private",
    }
