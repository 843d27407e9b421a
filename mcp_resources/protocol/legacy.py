"""How the 2025 revisions differ from 2026-07-28. Methods produce the modern shapes."""

from typing import Any

from mcp_resources.protocol.errors import InvalidRequest, NotFound, ProtocolError, Refusal
from mcp_resources.protocol.jsonrpc import JSON

REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
OLDEST = REVISIONS[-1]
ONLY_LEGACY = frozenset({"initialize", "ping", "resources/subscribe", "resources/unsubscribe"})
ONLY_MODERN = frozenset({"server/discover", "subscriptions/listen"})

MAX_BATCH = 50
RESOURCE_NOT_FOUND = -32002


def negotiate(requested: str) -> str:
    return requested if requested in REVISIONS else REVISIONS[0]


def check_batch(messages: list[Any], revision: str) -> None:
    if revision != OLDEST:
        raise InvalidRequest(f"Only revision {OLDEST} has batches. Send one message at a time.")
    if not 1 <= len(messages) <= MAX_BATCH:
        raise InvalidRequest(f"A batch holds 1 to {MAX_BATCH} messages.")


def check_batched(method: str, revision: str) -> None:
    if method == "initialize" or revision != OLDEST:
        raise InvalidRequest("This request cannot be part of a batch.")


def shape_error(error: ProtocolError) -> ProtocolError:
    # These clients take any other status for a broken transport, and 404 for a lost session.
    if not isinstance(error, Refusal | InvalidRequest):
        error.status = 200
    if isinstance(error, NotFound):
        error.code = RESOURCE_NOT_FOUND
    return error


def shape_result(result: JSON, revision: str) -> JSON:
    result.pop("ttlMs", None)
    result.pop("cacheScope", None)
    if revision == OLDEST:
        result.pop("structuredContent", None)
        for key in ("resources", "resourceTemplates", "prompts", "tools"):
            if key in result:
                result[key] = [_oldest_entry(entry) for entry in result[key]]
    return result


def _oldest_entry(entry: JSON) -> JSON:
    entry = {key: value for key, value in entry.items() if key != "outputSchema"}
    title = entry.pop("title", None)
    if "uri" in entry or "uriTemplate" in entry:
        entry.pop("annotations", None)
        # With no titles in this revision, the name is what a person sees.
        entry["name"] = title or entry["name"]
    elif title and "inputSchema" in entry:
        entry["annotations"] = {**entry.get("annotations", {}), "title": title}
    return entry
