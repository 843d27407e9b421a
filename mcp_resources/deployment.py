"""``check --deploy``: settings that work on a laptop and are a risk in production."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core import checks

from mcp_resources.changes import layer
from mcp_resources.conf import conf


def check_deployment(**kwargs: Any) -> list[checks.CheckMessage]:
    return [
        checks.Warning(message, hint, id=f"mcp_resources.{id}") for id, message, hint in _risks()
    ]


def _risks() -> Iterator[tuple[str, str, str]]:
    backend = str(
        getattr(settings, "CHANNEL_LAYERS", {}).get(conf.CHANNEL_LAYER, {}).get("BACKEND")
    )
    if not layer.is_shared():
        yield (
            "W040",
            "No channel layer joins the site's processes, so a save in another one reaches "
            f"subscribers only with the sweep, every {conf.SWEEP_SECONDS:g} s or more.",
            'Install the "redis" extra and set CHANNEL_LAYERS to use '
            "channels_redis.pubsub.RedisPubSubChannelLayer.",
        )
    elif backend.startswith("channels_postgres."):
        yield (
            "W041",
            "channels-postgres fails when it is used from several threads, so hints would be lost.",
            "Add a Redis layer and name its alias in MCP_RESOURCES['CHANNEL_LAYER'].",
        )

    cache = settings.CACHES.get("default", {}).get("BACKEND", "").rpartition(".")[2]
    if conf.RATE_LIMIT is None:
        yield (
            "W042",
            "The rate limit is off, so one assistant in a loop can load the site without bound.",
            "Remove MCP_RESOURCES['RATE_LIMIT'], or limit the endpoint in a proxy.",
        )
    elif cache in ("DummyCache", "LocMemCache", "FileBasedCache", "DatabaseCache"):
        yield (
            "W043",
            f"The default cache is a {cache}, so the rate limit applies to each process apart.",
            "Use a cache that processes share, such as Redis or Memcached.",
        )

    if conf.QUERY_SECONDS is None:
        yield (
            "W044",
            "Queries have no time limit, so one call can occupy the database.",
            "Remove MCP_RESOURCES['QUERY_SECONDS'].",
        )
