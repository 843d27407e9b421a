"""What reading a URI gives."""

import base64
from dataclasses import dataclass
from typing import Any

from mcp_resources.protocol.jsonrpc import JSON, encode

JSON_TYPE = "application/json"
MAX_CHARACTERS = 38_000  # Some clients cut a result at 40,000, without a word.


@dataclass(slots=True)
class Contents:
    data: str | bytes
    mime_type: str = JSON_TYPE
    title: str = ""
    url: str = ""
    ttl_ms: int = 0
    public: bool = False
    degraded: bool = False  # Made despite a fault, which may have passed by the next read.
    uncut: "Contents | None" = None  # The text file of which this is the first part.

    def entry(self, uri: str) -> JSON:
        """The protocol's ``ResourceContents``."""
        if isinstance(self.data, str):
            return {"uri": uri, "mimeType": self.mime_type, "text": self.data}
        blob = base64.b64encode(self.data).decode()
        return {"uri": uri, "mimeType": self.mime_type, "blob": blob}


def size(value: Any) -> int:
    """Of the value's JSON. In bytes, which no client's count of characters exceeds."""
    return len(encode(value))


def dumps(value: Any) -> str:
    return encode(value).decode()
