"""JSON-RPC 2.0 messages."""

from dataclasses import dataclass
from typing import Any

import msgspec

from mcp_resources.protocol.errors import (
    InvalidParams,
    InvalidRequest,
    Malformed,
    ParseError,
    ProtocolError,
)

JSON = dict[str, Any]
RequestId = str | int

MAX_DEPTH = 32
MAX_ID_LENGTH = 256
MAX_TEXT_LENGTH = 8192

_TOO_DEEP = f"The message is nested more than {MAX_DEPTH} levels deep."

# Twice, because str() gives some subclasses of str back as they are.
encode = msgspec.json.Encoder(enc_hook=lambda value: str.__str__(str(value))).encode
_decode = msgspec.json.Decoder().decode


@dataclass(slots=True)
class Call:
    """A request, or a notification when ``id`` is None."""

    id: RequestId | None
    method: str
    params: JSON
    revision: str = ""
    client: str = ""


class Envelope(msgspec.Struct):
    id: RequestId | msgspec.UnsetType | None = msgspec.UNSET
    method: str = ""

    @property
    def request_id(self) -> RequestId | None:
        return valid_id(self.id)

    @property
    def is_notification(self) -> bool:
        return self.id is msgspec.UNSET and bool(self.method)


def peek(body: bytes) -> Envelope:
    """What it takes to route or refuse a message, without building the rest of it."""
    try:
        return msgspec.json.decode(body, type=Envelope)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return Envelope()


def decode(body: bytes) -> Any:
    try:
        message = _decode(body)
    except RecursionError:
        raise InvalidRequest(_TOO_DEEP) from None
    except (msgspec.DecodeError, ValueError) as error:
        raise ParseError(f"The message is not valid JSON: {error}") from None
    if body.count(b"{") + body.count(b"[") > MAX_DEPTH:
        _check_depth(message)
    return message


def _check_depth(message: Any) -> None:
    level = [message]
    for _ in range(MAX_DEPTH + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [v for item in level for v in (item.values() if isinstance(item, dict) else item)]
    raise InvalidRequest(_TOO_DEEP)


def request_id(message: Any) -> RequestId | None:
    """The message's id, if it has a valid one."""
    return valid_id(message.get("id")) if isinstance(message, dict) else None


def valid_id(value: Any) -> RequestId | None:
    if type(value) is int or (type(value) is str and len(value) <= MAX_ID_LENGTH):
        return value
    return None


def is_response(message: Any) -> bool:
    """The 2025 revisions let a client send these. We ask nothing, so none is awaited."""
    keys = message.keys() if isinstance(message, dict) else ()
    return "method" not in keys and ("result" in keys or "error" in keys)


def parse(message: Any) -> Call:
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise InvalidRequest('A message must be an object with "jsonrpc": "2.0".')
    method = message.get("method")
    if not isinstance(method, str):
        raise InvalidRequest('A message needs a "method", as a string.')
    id_ = request_id(message)
    if id_ is None and "id" in message:
        raise InvalidRequest(
            f'"id" must be an integer or a string of at most {MAX_ID_LENGTH} characters.'
        )
    return Call(id_, method, mapping(message, "params", Malformed))


def mapping(params: JSON, name: str, error: type[InvalidParams] = InvalidParams) -> JSON:
    """An optional object parameter."""
    value = params.get(name)
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise error(f'"{name}" must be an object.')
    return value


def text(params: JSON, name: str, default: str | None = None) -> str:
    """A string parameter, required unless it has a default."""
    value = params.get(name)
    return checked_text(default if value is None else value, name)


def checked_text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise InvalidParams(f'"{name}" must be given, as a string.')
    if len(value) > MAX_TEXT_LENGTH:
        raise InvalidParams(f'"{name}" is longer than {MAX_TEXT_LENGTH} characters.')
    return value


def result(id_: RequestId | None, value: JSON) -> JSON:
    return {"jsonrpc": "2.0", "id": id_, "result": value}


def notification(method: str, params: JSON) -> JSON:
    return {"jsonrpc": "2.0", "method": method, **({"params": params} if params else {})}


def failure(id_: RequestId | None, error: ProtocolError) -> JSON:
    body: JSON = {"code": error.code, "message": error.message}
    if error.data is not None:
        body["data"] = error.data
    return {"jsonrpc": "2.0", **({} if id_ is None else {"id": id_}), "error": body}
