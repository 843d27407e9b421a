"""Errors that a caller is told about."""

from typing import Any


class ProtocolError(Exception):
    """A JSON-RPC error, with the HTTP status that revision 2026-07-28 gives it."""

    code = -32603
    status = 200

    def __init__(self, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.message = message
        self.data = data


class ParseError(ProtocolError):
    code = -32700
    status = 400


class InvalidRequest(ProtocolError):
    code = -32600
    status = 400


class MethodNotFound(ProtocolError):
    code = -32601
    status = 404


class InvalidParams(ProtocolError):
    code = -32602


class Malformed(InvalidParams):
    """``params`` or its ``_meta`` is wrong, so that no method was asked."""

    status = 400


class NotFound(InvalidParams):
    """Unknown, invalid and hidden URIs all give this, so that they cannot be told apart."""

    def __init__(self, uri: str) -> None:
        super().__init__("Resource not found", {"uri": uri})


class HeaderMismatch(ProtocolError):
    code = -32020
    status = 400


class UnsupportedVersion(ProtocolError):
    code = -32022
    status = 400


class TimedOut(ProtocolError):
    """The database did not answer within the time limit."""


class Refusal(ProtocolError):
    """A refusal whose HTTP status is the same in every revision.

    MCP reserves JSON-RPC's server range, so the code is the status itself.
    """

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.headers = headers or {}
        wait = self.headers.get("Retry-After", "")  # Also in the body: stdio has no headers.
        super().__init__(message, {"retryAfter": int(wait)} if wait.isdecimal() else None)
        self.code = self.status = status


def shown(value: object, limit: int = 80) -> str:
    """Quote a caller's value for a message, briefly and with no control characters."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}…"
