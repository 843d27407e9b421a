"""OAuth, by django-oauth-toolkit. This module imports nothing, so settings.py can use it."""

from collections.abc import Mapping
from typing import Any

__all__ = ["AUTHENTICATION_CLASSES", "SCOPE", "oauth_settings"]

SCOPE = "mcp"

AUTHENTICATION_CLASSES = (
    "mcp_resources.authentication.TokenAuthentication",
    "mcp_resources.contrib.oauth.authentication.OAuthAuthentication",
    "rest_framework.authentication.SessionAuthentication",
)

# Our own keys in OAUTH2_PROVIDER, which the toolkit ignores.
OPEN_REGISTRATION = "MCP_OPEN_REGISTRATION"
SHARED = "MCP_SHARED"

_ADMINS = "mcp_resources.contrib.oauth.model_admins"
_FRESH = {
    "APPLICATION_ADMIN_CLASS": f"{_ADMINS}.ApplicationAdmin",
    "ACCESS_TOKEN_ADMIN_CLASS": f"{_ADMINS}.AccessTokenAdmin",
    "REFRESH_TOKEN_ADMIN_CLASS": f"{_ADMINS}.RefreshTokenAdmin",
    "GRANT_ADMIN_CLASS": f"{_ADMINS}.GrantAdmin",
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 90 * 86400,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}
_OPEN = {
    "CIMD_ENABLED": True,
    "CIMD_METADATA_FETCHER": "mcp_resources.contrib.oauth.registration.MetadataFetcher",
    # Desktop clients listen on localhost, on whichever port is free.
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "ALLOWED_REDIRECT_URI_SCHEMES": ["http", "https", "cursor", "vscode"],
}


def oauth_settings(
    existing: Mapping[str, Any] | None = None, *, open_registration: bool | None = None
) -> dict[str, Any]:
    """The value of ``OAUTH2_PROVIDER``.

    A site that already uses the toolkit passes its settings, whose values all stay, and must say
    whether clients may register themselves: they could then ask for its other scopes too.
    """
    if existing is not None and open_registration is None:
        raise TypeError(
            "Pass open_registration=True to let any client register itself, and so ask your users "
            "for any of the site's scopes, or False to add each client in the admin."
        )
    if not isinstance(open_registration, bool | None):
        raise TypeError(f"open_registration must be True or False, not {open_registration!r}.")
    is_open = open_registration is not False
    return {
        **(_OPEN if is_open else {}),
        **(_FRESH if existing is None else existing),
        OPEN_REGISTRATION: is_open,
        SHARED: existing is not None,
    }
