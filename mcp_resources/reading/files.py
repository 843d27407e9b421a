"""A file field's content, through the storage API."""

import mimetypes
from pathlib import PurePosixPath
from typing import Any

from mcp_resources import degraded
from mcp_resources.conf import conf
from mcp_resources.policies.rules import logger
from mcp_resources.protocol.errors import ProtocolError
from mcp_resources.reading.contents import Contents

# Python 3.11 knows these only if the machine has a mime.types file that does.
_NEWER_TYPES = {".webp": "image/webp", ".md": "text/markdown"}
_TEXT_ENDINGS = ("/json", "+json", "/xml", "+xml", "/yaml", "/toml")


def mime_type(name: str) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    kind, compression = mimetypes.guess_type(f"file{suffix}")
    if compression:
        return "application/gzip" if compression == "gzip" else f"application/x-{compression}"
    return kind or _NEWER_TYPES.get(suffix, "application/octet-stream")


def read_file(storage: Any, name: str, uri: str) -> Contents:
    limit = conf.MAX_FILE_BYTES
    try:
        size = storage.size(name)
        if size <= limit:
            with storage.open(name, "rb") as file:
                data = file.read(limit + 1)
            size = len(data)
    except Exception:
        logger.exception("A file could not be read from storage.")
        raise ProtocolError("The file is missing or its storage failed.", {"uri": uri}) from None
    if size > limit:
        raise ProtocolError(f"The file has {size} bytes; the limit is {limit}.", {"uri": uri})
    kind = mime_type(name)
    if kind.startswith("text/") or kind.endswith(_TEXT_ENDINGS):
        try:
            return Contents(data.decode(), kind)
        except UnicodeDecodeError:
            pass
    return Contents(data, kind)


def fingerprint(storage: Any, name: str) -> Contents:
    """What a digest takes in place of the content, which would be a download at every sweep."""
    facts = [name]
    for ask in (storage.size, storage.get_modified_time):
        try:
            facts.append(str(ask(name)))
        except Exception as error:  # Each storage has errors of its own.
            if not isinstance(error, NotImplementedError):
                degraded.note()
            facts.append("")
    return Contents(" ".join(facts))
