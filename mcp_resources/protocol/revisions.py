"""Which revision a call speaks, and what revision 2026-07-28 asks of it."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

from mcp_resources.protocol import legacy
from mcp_resources.protocol.errors import (
    HeaderMismatch,
    Malformed,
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

_NEEDS_META = f'params._meta needs "{VERSION}" (a string) and "{CAPABILITIES}" (an object).'


def header_version(headers: Mapping[str, Any] | None) -> str | None:
    value = None if headers is None else headers.get(VERSION_HEADER)
    return None if value is None else str(value).strip(" \t")


def check_supported(version: str | None) -> None:
    if version is not None and version not in SUPPORTED:
        data = {"supported": SUPPORTED, "requested": version[:100]}
        raise UnsupportedVersion("Unsupported protocol version", data)


def identify(call: Call, headers: Mapping[str, Any] | None, agreed: Callable[[], str]) -> None:
    """Set the call's revision and client, or raise.

    ``headers`` has CGI names and is None on stdio. ``agreed`` is asked if the call does not say.
    """
    meta = mapping(call.params, "_meta", Malformed)
    header = header_version(headers)
    if VERSION in meta:
        claimed = meta[VERSION]
        if not isinstance(claimed, str):
            raise Malformed(_NEEDS_META)
        if headers is not None and call.id is not None:
            _compare("MCP-Protocol-Version", header, claimed)
    else:
        claimed = None if call.method == "initialize" else header
    check_supported(claimed)
    if claimed != MODERN and call.method not in legacy.ONLY_MODERN:
        call.revision = claimed or agreed()
        return

    call.revision = MODERN
    if call.id is None:
        return
    if VERSION not in meta or not isinstance(meta.get(CAPABILITIES), dict):
        raise Malformed(_NEEDS_META)
    if headers is not None:
        _compare("Mcp-Method", headers.get("HTTP_MCP_METHOD"), call.method)
        if call.method in NAMED_BY and isinstance(
            name := call.params.get(NAMED_BY[call.method]), str
        ):
            _compare("Mcp-Name", headers.get("HTTP_MCP_NAME"), name, _decoded)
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


def _compare(name: str, header: str | None, body: str, decode: Callable[[str], str] = str) -> None:
    if header is None:
        raise HeaderMismatch(f"The {name} header is missing. It must be {shown(body)}.")
    if not (header.isascii() and header.replace("\t", " ").isprintable()):
        raise HeaderMismatch(f"The {name} header may hold only printable ASCII characters.")
    if (value := decode(header.strip(" \t"))) != body:
        raise HeaderMismatch(f"The {name} header is {shown(value)}; the body has {shown(body)}.")


def _decoded(header: str) -> str:
    if not (header.startswith("=?base64?") and header.endswith("?=")):
        return header
    try:
        return base64.b64decode(header[9:-2], validate=True).decode()
    except ValueError:
        raise HeaderMismatch("The Mcp-Name header is not valid base64 of UTF-8 text.") from None
