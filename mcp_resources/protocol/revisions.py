"""Which revision a call speaks, and what revision 2026-07-28 asks of it."""

import base64
from collections.abc import Mapping
from typing import Any

from mcp_resources.protocol import legacy
from mcp_resources.protocol.errors import (
    HeaderMismatch,
    InvalidParams,
    UnsupportedVersion,
    shown,
)
from mcp_resources.protocol.jsonrpc import JSON, Call, mapping

MODERN = "2026-07-28"
SUPPORTED = (MODERN, *legacy.REVISIONS)

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"
SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"

VERSION_HEADER = "HTTP_MCP_PROTOCOL_VERSION"
NAMED_BY = {"resources/read": "uri", "tools/call": "name", "prompts/get": "name"}


def identify(call: Call, headers: Mapping[str, Any] | None, negotiated: str) -> None:
    """Set the call's revision and client, or raise.

    ``headers`` has CGI names and is None on stdio. ``negotiated`` is what ``initialize`` agreed.
    """
    meta = mapping(call.params, "_meta")
    header = None if headers is None else headers.get(VERSION_HEADER)
    claimed = meta.get(VERSION, header)
    if VERSION not in meta and call.method == "initialize":
        claimed = None
    if call.method not in legacy.ONLY_MODERN and (claimed is None or claimed in legacy.REVISIONS):
        if VERSION in meta and headers is not None:
            _compare("MCP-Protocol-Version", header, claimed)
        call.revision = claimed or negotiated
        return

    call.revision = MODERN
    if call.id is None:
        return
    if VERSION not in meta and header is not None and header not in SUPPORTED:
        raise _unsupported(header)
    if not isinstance(meta.get(VERSION), str) or not isinstance(meta.get(CAPABILITIES), dict):
        raise InvalidParams(
            f'params._meta needs "{VERSION}" (a string) and "{CAPABILITIES}" (an object).'
        )
    if headers is not None:
        _compare("MCP-Protocol-Version", header, claimed)
    if claimed not in SUPPORTED:
        raise _unsupported(claimed)
    if headers is not None:
        _compare("Mcp-Method", headers.get("HTTP_MCP_METHOD"), call.method)
        name = call.params.get(NAMED_BY.get(call.method, ""))
        if isinstance(name, str) and call.method in NAMED_BY:
            _compare("Mcp-Name", _decoded(headers.get("HTTP_MCP_NAME")), name)
    call.client = client_name(meta.get(CLIENT_INFO))


def client_name(info: Any) -> str:
    name = info.get("name") if isinstance(info, dict) else None
    return name[:100] if isinstance(name, str) else ""


def shape_result(result: JSON, revision: str, server_info: JSON) -> JSON:
    if revision != MODERN:
        return legacy.shape_result(result, revision)
    result["resultType"] = "complete"
    result.setdefault("_meta", {})[SERVER_INFO] = server_info
    return result


def _unsupported(requested: Any) -> UnsupportedVersion:
    return UnsupportedVersion(
        "Unsupported protocol version", {"supported": SUPPORTED, "requested": requested[:100]}
    )


def _compare(name: str, header: str | None, body: Any) -> None:
    if header is None:
        raise HeaderMismatch(f"The {name} header is missing. It must be {shown(body)}.")
    if header != body and header.strip(" \t") != body:
        raise HeaderMismatch(f"The {name} header is {shown(header)}; the body has {shown(body)}.")


def _decoded(header: str | None) -> str | None:
    if header is None or not (value := header.strip(" \t")).startswith("=?base64?"):
        return header
    if not value.endswith("?="):
        return header
    try:
        return base64.b64decode(value[9:-2], validate=True).decode()
    except ValueError:
        raise HeaderMismatch("The Mcp-Name header is not valid base64 of UTF-8 text.") from None
