"""Which web pages may call the endpoint."""

from contextlib import suppress

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest
from django.utils.http import is_same_domain

from mcp_resources.conf import conf
from mcp_resources.protocol.errors import Refusal


def check_origin(request: HttpRequest) -> None:
    origin = request.META.get("HTTP_ORIGIN")
    if origin is None:
        return
    scheme, host = _parts(origin)
    # ALLOWED_HOSTS is what defeats DNS rebinding. Without it, only having no credentials does.
    if not (conf.ALLOW_ANONYMOUS and "*" in settings.ALLOWED_HOSTS):
        with suppress(DisallowedHost):
            if host == request.get_host().lower():
                return
    for listed in (*conf.ALLOWED_ORIGINS, *settings.CSRF_TRUSTED_ORIGINS):
        listed_scheme, pattern = _parts(listed)
        if scheme == listed_scheme and is_same_domain(host, pattern.lstrip("*")):
            return
    raise Refusal(403, "This Origin is not allowed. See MCP_RESOURCES['ALLOWED_ORIGINS'].")


def _parts(origin: str) -> tuple[str, str]:
    scheme, _, host = origin.strip().rstrip("/").lower().partition("://")
    return scheme, host
