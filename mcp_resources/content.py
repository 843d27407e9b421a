"""What a site's tools and prompts can take and return, besides text and JSON data."""

from dataclasses import dataclass
from typing import Any, Literal, NewType

ResourceURI = NewType("ResourceURI", str)
"""Marks a prompt argument as a resource, which is checked and embedded."""


class ToolError(Exception):
    """Raise in a tool to roll it back and show the assistant this message."""


@dataclass(frozen=True)
class Image:
    data: bytes
    mime_type: str = "image/png"


@dataclass(frozen=True)
class Audio:
    data: bytes
    mime_type: str = "audio/wav"


@dataclass(frozen=True)
class Embedded:
    """A resource in a result. With no ``data``, it is read as the caller would read it."""

    uri: str
    data: str | bytes | None = None
    mime_type: str | None = None


@dataclass(frozen=True)
class Message:
    """A prompt message with a chosen role."""

    content: Any
    role: Literal["user", "assistant"] = "user"
