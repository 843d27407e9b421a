"""The toolkit's access tokens, accepted only if they were issued for this endpoint."""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import router
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import APIException, AuthenticationFailed, PermissionDenied

from mcp_resources.authentication import bearer_token, record_use
from mcp_resources.contrib.oauth import SCOPE, addresses
from mcp_resources.models.token import digest_of
from mcp_resources.statements import has_plain_manager

if not apps.is_installed(__package__):  # Its own checks would not run to say so.
    raise ImportError(f'OAuth needs "{__package__}" in INSTALLED_APPS')

from oauth2_provider.models import get_access_token_model


class OAuthAuthentication(BaseAuthentication):
    """The toolkit's own class takes tokens with no audience, or from the query string."""

    def authenticate(self, request: Any) -> tuple[Any, Any] | None:
        secret = bearer_token(request)
        if not secret:
            return None
        tokens = get_access_token_model()
        alias = router.db_for_write(tokens)  # Not a replica: a revocation applies at once.
        rows = tokens.objects.using(alias).select_related("user", "application")
        token = rows.filter(token_checksum=digest_of(secret)).first()
        if token is None:
            return None  # It may be another authenticator's.
        if not any(addresses.is_endpoint(request, one) for one in token.resource or ()):
            raise self._invalid(request, "The token was not issued for this endpoint.")
        user, client = _user_of(token), token.application
        if token.is_expired() or user is None or (client and not client.is_usable(request)):
            raise self._invalid(request, "The token is not valid, or has expired.")
        if not token.allow_scopes([SCOPE]):
            refusal = PermissionDenied(f"The token lacks the scope {SCOPE!r}.")
            raise self._challenging(request, refusal, "insufficient_scope")
        record_use(token, "updated", alias)
        return user, token

    def authenticate_header(self, request: Any) -> str:
        return _challenge(request, "invalid_token" if bearer_token(request) else None)

    def _invalid(self, request: Any, message: str) -> APIException:
        return self._challenging(request, AuthenticationFailed(message), "invalid_token")

    def _challenging(self, request: Any, refusal: APIException, error: str) -> APIException:
        refusal.auth_header = _challenge(request, error)  # type: ignore[attr-defined]
        return refusal


def _user_of(token: Any) -> Any:
    users = get_user_model()
    if token.user_id is None or has_plain_manager(users):
        return token.user
    # As for a session, the manager may hide users: deleted ones, or another tenant's.
    return users._default_manager.using(token._state.db).filter(pk=token.user_id).first()


def _challenge(request: Any, error: str | None) -> str:
    # Clients check that the metadata names the very URL that they called.
    name = "signed-in" if request.path.rstrip("/").endswith("/signed-in") else "endpoint"
    url = addresses.absolute(request, f"oauth-metadata-{name}")
    url += "/" if request.path.endswith("/") else ""
    challenge = f'Bearer resource_metadata="{url}", scope="{SCOPE}"'
    return f'{challenge}, error="{error}"' if error else challenge
