"""The ``MCP_RESOURCES`` setting."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.core.signals import setting_changed
from django.utils.module_loading import import_string


class Defaults:
    PATH: str = "mcp"
    SERVER_NAME: str = "django-mcp-resources"
    INSTRUCTIONS: str = ""

    ALLOW_ANONYMOUS: bool = False
    ALLOWED_ORIGINS: Sequence[str] = ()
    AUTHENTICATION_CLASSES: Sequence[Any] = (
        "mcp_resources.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    )
    CONNECT_POLICY: Any = None
    POLICIES: Mapping[str, Any] = {}
    TOKEN_DAYS: int = 90
    ACTIVITY_DAYS: int | None = None

    RATE_LIMIT: str | None = "6000/min"
    MAX_BODY_BYTES: int = 1024 * 1024
    MAX_FILE_BYTES: int = 5 * 1024 * 1024
    MAX_LISTED: int | None = 1000
    MAX_SCANNED: int = 5000
    QUERY_SECONDS: float | None = 10

    CHANNEL_LAYER: str = "default"
    SWEEP_SECONDS: float = 30
    MAX_STREAMS_PER_USER: int = 1024
    MAX_URIS_PER_STREAM: int = 2000
    THREADS: int = 8


DEFAULTS = {name: value for name, value in vars(Defaults).items() if name.isupper()}


def _imported(value: Any) -> Any:
    return import_string(value) if isinstance(value, str) else value


class Settings:
    """Reads each key once, importing dotted paths, and follows ``override_settings``."""

    def __getattr__(self, name: str) -> Any:
        if name not in DEFAULTS:
            raise AttributeError(name)
        value = getattr(settings, "MCP_RESOURCES", {}).get(name, DEFAULTS[name])
        if name == "AUTHENTICATION_CLASSES":
            value = [_imported(item) for item in value]
        elif name == "POLICIES":
            value = {label: _imported(item) for label, item in value.items()}
        elif name == "CONNECT_POLICY":
            value = _imported(value)
        elif name == "PATH":
            value = value.strip("/ ")
        setattr(self, name, value)
        return value


conf: Defaults = Settings()  # type: ignore[assignment]


def _reload(setting: str, **kwargs: Any) -> None:
    if setting == "MCP_RESOURCES":
        vars(conf).clear()


setting_changed.connect(_reload)
