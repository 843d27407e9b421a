"""What a site's function returns or raises, in the protocol's terms."""

import base64
from typing import Any

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied, ValidationError
from django.db.models import Model
from django.http import Http404
from django.utils.functional import Promise

from mcp_resources.content import Audio, Embedded, Image, ToolError
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading.contents import Contents, dumps
from mcp_resources.reading.projection import linked
from mcp_resources.reading.reader import Reader

CONTENT = (Image, Audio, Embedded)


def explained(error: Exception) -> str | None:
    """What the caller may be told of an exception, if it is one that is meant for them."""
    if isinstance(error, ToolError):
        return str(error) or "That cannot be done."
    if isinstance(error, ValidationError):
        if not hasattr(error, "error_dict"):
            return " ".join(error.messages)
        by_field = error.message_dict.items()
        return " ".join(
            f"{name}: {' '.join(texts)}".removeprefix("__all__: ") for name, texts in by_field
        )
    if isinstance(error, Http404 | ObjectDoesNotExist | PermissionDenied):
        return "That does not exist, or you may not use it."
    return None


def text_block(text: str) -> JSON:
    return {"type": "text", "text": text}


def block(reader: Reader, value: Any) -> JSON:
    if isinstance(value, str | Promise):
        return text_block("".join(str(value)))
    if isinstance(value, Image | Audio):
        kind = "image" if isinstance(value, Image) else "audio"
        data = base64.b64encode(value.data).decode()
        return {"type": kind, "data": data, "mimeType": value.mime_type}
    if isinstance(value, Model) and (link := linked(reader, value)):
        value = Embedded(link["uri"])
    if not isinstance(value, Embedded):
        return text_block(dumps(linked(reader, value)))
    if value.data is None:
        contents = reader.read(value.uri)
    else:
        default = "text/plain" if isinstance(value.data, str) else "application/octet-stream"
        contents = Contents(value.data, value.mime_type or default)
    return {"type": "resource", "resource": contents.entry(value.uri)}
