"""That OAuth is wired up, and that it has opened nothing of the site's unasked."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error
from django.urls import NoReverseMatch, get_resolver, get_script_prefix, resolve, reverse

from mcp_resources.conf import conf
from mcp_resources.contrib.oauth import OPEN_REGISTRATION, SCOPE, SHARED


def check_oauth(**kwargs: Any) -> list[CheckMessage]:
    return [Error(message, hint, id=f"mcp_resources.{id_}") for id_, message, hint in _problems()]


def _problems() -> Iterator[tuple[str, str, str]]:
    from oauth2_provider.settings import oauth2_settings

    from mcp_resources.contrib.oauth.authentication import OAuthAuthentication

    given = getattr(settings, "OAUTH2_PROVIDER", {})
    if OPEN_REGISTRATION not in given:
        yield (
            "E061",
            "OAUTH2_PROVIDER was not made by oauth_settings().",
            "Write OAUTH2_PROVIDER = oauth_settings(), or pass it the settings that you have.",
        )
    elif not given.get(SHARED) and _site_serves_oauth():
        yield (
            "E062",
            "The site has OAuth URLs of its own, and oauth_settings() would change their rules.",
            "Write oauth_settings(YOUR_SETTINGS, open_registration=True or False); "
            "pass {} if you had none.",
        )
    if not _is_listed(OAuthAuthentication):
        yield (
            "E063",
            "The endpoint does not accept OAuth tokens.",
            "Set MCP_RESOURCES['AUTHENTICATION_CLASSES'] to AUTHENTICATION_CLASSES from "
            "mcp_resources.contrib.oauth, or add its OAuthAuthentication to your own list.",
        )
    if SCOPE in oauth2_settings.SCOPES:
        yield (
            "E064",
            f"The site's own OAuth URLs can grant the scope {SCOPE!r}, without the consent page.",
            "Remove it from OAUTH2_PROVIDER['SCOPES']. It is not needed there.",
        )
    if not oauth2_settings.RESOURCE_SERVER_TOKEN_RESOURCE_VALIDATOR:
        yield (
            "E065",
            "The site's own API would accept tokens that were issued for assistants.",
            "Remove RESOURCE_SERVER_TOKEN_RESOURCE_VALIDATOR from OAUTH2_PROVIDER, or name one.",
        )
    if path := _shadowed():
        yield (
            "E066",
            f"Another URL pattern answers at {path}, so clients cannot sign in.",
            'Put include("mcp_resources.urls") before it. It takes none of the site\'s own URLs.',
        )


def _is_listed(authenticator: type) -> bool:
    try:
        return any(issubclass(one, authenticator) for one in conf.AUTHENTICATION_CLASSES)
    except (ImportError, TypeError):
        return True  # The check of MCP_RESOURCES reports this.


def _views(patterns: Any) -> Iterator[Any]:
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from _views(pattern.url_patterns)
        elif view := getattr(pattern.callback, "view_class", None):
            yield view


def _site_serves_oauth() -> bool:
    from oauth2_provider.views.mixins import OAuthLibMixin

    return any(
        issubclass(view, OAuthLibMixin) and not view.__module__.startswith("mcp_resources.")
        for view in _views(get_resolver().url_patterns)
    )


def _shadowed() -> str | None:
    for name in ("metadata-endpoint", "metadata-issuer", "authorize", "token"):
        try:
            path = "/" + reverse(f"mcp_resources:oauth-{name}").removeprefix(get_script_prefix())
        except NoReverseMatch:
            return None  # The endpoint is in a URLconf that middleware chooses.
        if "mcp_resources" not in resolve(path).app_names:
            return path
    return None
