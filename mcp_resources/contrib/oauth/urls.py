"""Each path contains the endpoint's own, so none can shadow one of the site's."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path

from mcp_resources.conf import conf
from mcp_resources.contrib.oauth import metadata, registration, views
from mcp_resources.contrib.oauth.cors import public
from mcp_resources.serving.pages import page


def _both(route: str, view: Callable[..., Any], label: str, **kwargs: Any) -> list[URLPattern]:
    """With and without the slash, because clients do not follow a redirect of a POST."""
    return [path(route, view, kwargs, name=f"oauth-{label}"), path(f"{route}/", view, kwargs)]


_resource = f".well-known/oauth-protected-resource/{conf.PATH}"
_issuer = f"{conf.PATH}/oauth"
_about_resource = public(metadata.protected_resource)
_about_issuer = public(metadata.authorization_server)

urlpatterns = [
    *_both(_resource, _about_resource, "metadata-endpoint", name="endpoint"),
    *_both(f"{_resource}/signed-in", _about_resource, "metadata-signed-in", name="signed-in"),
    *_both(f".well-known/oauth-authorization-server/{_issuer}", _about_issuer, "metadata-issuer"),
    # Where clients look last, and the only place that a site under a script prefix can serve.
    path(f"{_issuer}/.well-known/openid-configuration", _about_issuer),
    *_both(f"{_issuer}/authorize", page(views.ConsentView.as_view()), "authorize"),
    *_both(f"{_issuer}/token", public(views.TokenView.as_view()), "token"),
    *_both(f"{_issuer}/revoke", public(views.RevokeView.as_view()), "revoke"),
    *_both(f"{_issuer}/register", public(registration.register), "register"),
    path(f"{conf.PATH}/connect/grants/<str:key>/revoke/", views.revoke_grant, name="revoke-grant"),
]
