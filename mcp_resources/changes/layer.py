"""The Channels layer, where the site has one that reaches other processes."""

from functools import cache
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed

from mcp_resources.conf import conf

GROUP = "mcp_resources.hints"
TIMEOUT_SECONDS = 2.0


@cache
def is_shared() -> bool:
    config = getattr(settings, "CHANNEL_LAYERS", {}).get(conf.CHANNEL_LAYER) or {}
    return bool(config) and not str(config.get("BACKEND")).endswith(".InMemoryChannelLayer")


def open_layer() -> Any:
    """An instance of our own, since one is not safe to share with the site's event loops."""
    from channels.layers import channel_layers

    return channel_layers.make_backend(conf.CHANNEL_LAYER)


def _reload(**kwargs: Any) -> None:
    is_shared.cache_clear()


setting_changed.connect(_reload)
