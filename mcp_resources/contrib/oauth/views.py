"""The toolkit's views, held to one flow, one scope and one audience whatever its settings say."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from django.views.generic import View
from oauth2_provider import views as toolkit
from oauth2_provider.exceptions import OAuthToolkitError
from oauth2_provider.http import OAuth2ResponseRedirect
from oauth2_provider.oauth2_backends import OAuthLibCore
from oauth2_provider.settings import oauth2_settings
from oauth2_provider.views.mixins import OAuthLibMixin
from oauthlib.oauth2 import Server

from mcp_resources.contrib.oauth import SCOPE, addresses, grants, registration
from mcp_resources.serving import pages

_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


class _OnlyMcp:
    """Goes in front of the site's validator. The scope exists here and at no URL of the site's."""

    def _load_application(self, client_id: str | None, request: Any) -> Any:
        inherited: Any = super()
        # PostgreSQL would raise, and the toolkit catches only the old driver's error.
        return (
            None if "\0" in (client_id or "") else inherited._load_application(client_id, request)
        )

    def is_pkce_required(self, *args: Any, **kwargs: Any) -> bool:
        return True

    def get_default_scopes(self, *args: Any, **kwargs: Any) -> list[str]:
        return [SCOPE]

    def validate_scopes(self, client_id: str, scopes: Any, client: Any, request: Any) -> bool:
        # Some clients ask for "openid" or "offline_access" everywhere. RFC 6749 allows fewer.
        request.scopes = [SCOPE]
        return True

    def validate_response_type(self, client_id: str, kind: str, *args: Any, **kwargs: Any) -> bool:
        inherited: Any = super()
        return kind == "code" and inherited.validate_response_type(client_id, kind, *args, **kwargs)

    def validate_code(self, client_id: str, code: str, client: Any, request: Any) -> bool:
        inherited: Any = super()
        return inherited.validate_code(client_id, code, client, request) and SCOPE in request.scopes

    def validate_refresh_token(self, token: str, client: Any, request: Any) -> bool:
        inherited: Any = super()
        valid = inherited.validate_refresh_token(token, client, request) and request.user.is_active
        return bool(valid) and SCOPE in inherited.get_original_scopes(token, request)


class _Narrowed(OAuthLibMixin):  # type: ignore[misc]
    server_class = Server  # Without OpenID Connect.

    @classmethod
    def get_validator_class(cls) -> type:
        return type("Validator", (_OnlyMcp, oauth2_settings.OAUTH2_VALIDATOR_CLASS), {})

    @classmethod
    def get_oauthlib_core(cls) -> Any:
        # The toolkit's cache is inherited, so it could hold the core of a view of the site's.
        return OAuthLibCore(cls.get_server())


def _wrong_target(request: HttpRequest, resources: list[str]) -> str | None:
    if all(addresses.is_endpoint(request, resource) for resource in resources):
        return None
    return f"The resource must be {addresses.absolute(request, 'endpoint')}."


class ConsentView(_Narrowed, View):
    """Asks every time. The answer is posted to the same URL, whose request is validated again."""

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not pages.may_connect(request):
            return pages.show(request, "connect/denied.html", status=403)
        try:
            self.asked = self._validated(request)
        except ValueError as error:
            # Not a redirect: anyone may have registered the address that it would go to.
            return pages.show(request, "oauth/failed.html", status=400, reason=str(error))
        self.client = self.asked.pop("request").client
        return super().dispatch(request, *args, **kwargs)

    def _validated(self, request: HttpRequest) -> dict[str, Any]:
        try:
            asked: dict[str, Any] = self.validate_authorization_request(request)[1]
        except OAuthToolkitError as error:
            cause = error.oauthlib_error
            raise ValueError(cause.description or cause.error) from None
        if asked["code_challenge_method"] != "S256" or not _CHALLENGE.fullmatch(
            asked["code_challenge"]
        ):
            raise ValueError("The code_challenge must be made by the method S256.")
        if not registration.is_protected(asked["redirect_uri"]):
            raise ValueError(registration.UNPROTECTED)
        if wrong := _wrong_target(request, request.GET.getlist("resource")):
            raise ValueError(wrong)
        # Also for a client that names no resource: this issuer serves no other.
        audience = [addresses.absolute(request, "endpoint")]
        return asked | {"resource": audience, "nonce": None, "claims": None, "response_mode": None}

    def get(self, request: HttpRequest) -> HttpResponse:
        client = self.client
        source, sources = client.registration_source, client.RegistrationSource
        target = urlsplit(self.asked["redirect_uri"])
        is_web = target.scheme in ("http", "https")
        return pages.show(
            request,
            "oauth/consent.html",
            client=str(client),
            publisher=urlsplit(client.client_id).hostname if source == sources.CIMD else None,
            unverified=source == sources.DCR,
            destination=target.hostname if is_web else f"{target.scheme}://",
            on_device=registration.is_on_device(self.asked["redirect_uri"]),
            **pages.offers(request),
        )

    def post(self, request: HttpRequest) -> Any:
        try:
            allow = "allow" in request.POST
            uri = self.create_authorization_response(request, SCOPE, self.asked, allow)[0]
        except OAuthToolkitError as error:
            uri = self.error_response(error)[1]["url"]
        parts = urlsplit(uri)
        query = [pair for pair in parse_qsl(parts.query, True) if pair[0] != "iss"]
        query.append(("iss", addresses.issuer(request)))  # Ours, not the toolkit's (RFC 9207).
        uri = parts._replace(query=urlencode(query)).geturl()
        return OAuth2ResponseRedirect(uri, self.client.get_allowed_schemes())


class TokenView(_Narrowed, toolkit.TokenView):  # type: ignore[misc]
    def post(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        if request.POST.get("grant_type") not in registration.GRANT_TYPES:
            message = f"Send a form whose grant_type is {' or '.join(registration.GRANT_TYPES)}."
            return registration.error("unsupported_grant_type", message)
        if request.GET or not "".join(request.POST.dict().values()).isprintable():
            message = "Send the parameters in the body, with no control characters."
            return registration.error("invalid_request", message)
        # A token inherits both from its grant. The toolkit would take a slash for another resource.
        request.POST = request.POST.copy()
        request.POST.pop("scope", None)
        if wrong := _wrong_target(request, request.POST.pop("resource", [])):
            return registration.error("invalid_target", wrong)
        return super().post(request, *args, **kwargs)


class RevokeView(_Narrowed, toolkit.RevokeTokenView):  # type: ignore[misc]
    pass


@pages.page
@require_POST
def revoke_grant(request: HttpRequest, key: str) -> HttpResponse:
    grants.revoke(request.user, key)
    return pages.back("revoked")
