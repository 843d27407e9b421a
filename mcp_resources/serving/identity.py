"""Who is calling: the configured DRF authenticators, with this endpoint's own rules."""

from typing import Any, NamedTuple

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject, empty
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import APIException
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request

from mcp_resources.authentication import bearer_token
from mcp_resources.conf import conf
from mcp_resources.models import Token
from mcp_resources.protocol.errors import Refusal


class Identity(NamedTuple):
    user: Any
    auth: Any = None


class _Unparsed(BaseContentNegotiation):
    """Authenticators get an empty ``request.data``: the body is JSON-RPC, and ours to parse."""

    media_type = "*/*"

    def select_parser(self, request: Any, parsers: Any) -> Any:
        return self

    def parse(self, *args: Any) -> dict[str, Any]:
        return {}


_UNPARSED = _Unparsed()


def authenticate(request: HttpRequest, *, always_challenge: bool = False) -> Identity:
    """Raises Refusal."""
    wrapped = Request(request, negotiator=_UNPARSED)
    has_bearer = bearer_token(request) is not None
    for kind in conf.AUTHENTICATION_CLASSES:
        if has_bearer and issubclass(kind, SessionAuthentication):
            continue  # A bad token is 401 whatever cookie comes with it; a good one needs no CSRF.
        try:
            found = kind().authenticate(wrapped)
        except APIException as error:
            challenge = getattr(error, "auth_header", None)
            if error.status_code == 401:
                raise unauthorized(request, str(error.detail), challenge) from None
            headers = {"WWW-Authenticate": challenge} if challenge else {}
            raise Refusal(error.status_code, str(error.detail), headers) from None
        if found and found[0] is not None and found[0].is_active:
            return Identity(*found)
        if found:
            raise unauthorized(request, "The credentials do not belong to an active user.")
    if request.META.get("HTTP_AUTHORIZATION"):
        raise unauthorized(request, "The credentials are not valid.")
    if always_challenge or not conf.ALLOW_ANONYMOUS:
        raise unauthorized(request, 'Sign in, or send a token as "Authorization: Bearer ...".')
    return Identity(AnonymousUser())


def unauthorized(request: HttpRequest, message: str, challenge: str | None = None) -> Refusal:
    if not challenge:
        wrapped = Request(request, negotiator=_UNPARSED)
        offered = [
            kind().authenticate_header(wrapped) or "" for kind in conf.AUTHENTICATION_CLASSES
        ]
        # OAuth's goes first, wherever it is listed: it is what lets a client offer to sign in.
        offered.sort(key=lambda header: ("resource_metadata" not in header, not header))
        challenge = next(filter(None, offered), 'Bearer realm="mcp"')
    return Refusal(401, message, {"WWW-Authenticate": challenge})


def user_seen_by_middleware(request: Any) -> Any:
    """The user that middleware has looked at, or None if none has."""
    found = vars(request)
    user = found.get("user")
    if type(user) is SimpleLazyObject and user._wrapped is empty:
        return found.get("_cached_user") or found.get("_acached_user")
    return user


def assume(request: Any, identity: Identity) -> None:
    """Make this the request's user, also for lazy references that middleware has kept."""
    request._cached_user = request._acached_user = request.user = identity.user
    request.auth = identity.auth
    limit = identity.auth.families if isinstance(identity.auth, Token) else None
    request.mcp_families = None if limit is None else frozenset(limit)
