"""Cursors are sealed: a scan may stop on a hidden row, whose key the caller must not learn."""

import base64
from functools import lru_cache
from typing import Any

import msgspec
from django.conf import settings
from django.utils.crypto import salted_hmac

from mcp_resources.protocol.errors import InvalidParams

_BLOCK = 48  # Padding hides the length of a key.


@lru_cache(maxsize=4)
def _cipher(secret: str) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    return AESSIV(salted_hmac("mcp_resources.cursors", "", secret, algorithm="sha256").digest())


def seal(position: Any, context: Any) -> str:
    """``context`` names the caller and the query. The cursor opens under no other."""
    data = msgspec.json.encode(position, enc_hook=str)
    data += b" " * (-len(data) % _BLOCK)
    sealed = _cipher(settings.SECRET_KEY).encrypt(data, [repr(context).encode()])
    return base64.urlsafe_b64encode(sealed).decode().rstrip("=")


def unseal(cursor: str, context: Any) -> Any:
    from cryptography.exceptions import InvalidTag

    try:
        sealed = base64.urlsafe_b64decode(cursor.strip() + "==")
        data = _cipher(settings.SECRET_KEY).decrypt(sealed, [repr(context).encode()])
    except (ValueError, InvalidTag):
        raise InvalidParams(
            "The cursor is not valid for this request. Start again without it."
        ) from None
    return msgspec.json.decode(data)
