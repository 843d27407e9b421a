"""Serve a Django site's rows to each user's assistant over the Model Context Protocol."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_resources.changes.notify import (
        notify_changed,
        notify_prompts_changed,
        notify_tools_changed,
    )
    from mcp_resources.content import Audio, Embedded, Image, Message, ResourceURI, ToolError
    from mcp_resources.encodings import register_encoding
    from mcp_resources.families import ModelResource, register, register_base
    from mcp_resources.functions import prompt, resource, tool

__version__ = "0.1.0"

__all__ = [
    "Audio",
    "Embedded",
    "Image",
    "Message",
    "ModelResource",
    "ResourceURI",
    "ToolError",
    "notify_changed",
    "notify_prompts_changed",
    "notify_tools_changed",
    "prompt",
    "register",
    "register_base",
    "register_encoding",
    "resource",
    "tool",
]


def __getattr__(name: str) -> Any:
    # Django imports this package before models can load, so the public names resolve on use.
    if name in __all__:
        for module in ("families", "functions", "content", "encodings", "changes.notify"):
            if name in (names := vars(import_module(f"{__name__}.{module}"))):
                return names[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
