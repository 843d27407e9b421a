"""Clients that introduce themselves: by registering (RFC 7591), or by a metadata document.

The toolkit's own registration view would need ``DCR_ENABLED``, which opens the site's too. It also
admits password and client-credentials clients, and gives each a token that never expires.
"""

from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_variables
from django.views.decorators.http import require_POST
from oauth2_provider.cimd import SafeMetadataFetcher
from oauth2_provider.models import get_application_model

from mcp_resources.conf import conf
from mcp_resources.contrib.oauth import OPEN_REGISTRATION, SCOPE
from mcp_resources.protocol.errors import Refusal
from mcp_resources.serving import rates

GRANT_TYPES = ["authorization_code", "refresh_token"]
AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post"]
UNPROTECTED = "A redirect URI needs https, except on localhost."

_LOOPBACK = ("localhost", "127.0.0.1", "::1")

RedirectURI = Annotated[str, msgspec.Meta(max_length=2000, pattern=r"^[!-~]+\Z")]


class Metadata(msgspec.Struct):
    redirect_uris: Annotated[list[RedirectURI], msgspec.Meta(min_length=1, max_length=20)]
    client_name: Annotated[str, msgspec.Meta(pattern=r"^[^\x00-\x1f]*\Z")] | None = None
    grant_types: list[str] | None = None
    token_endpoint_auth_method: (
        Literal["none", "client_secret_basic", "client_secret_post"] | None
    ) = None


def is_open() -> bool:
    return getattr(settings, "OAUTH2_PROVIDER", {}).get(OPEN_REGISTRATION) is True


def is_on_device(redirect_uri: str) -> bool:
    """Whether the code goes to a program on the user's own computer, rather than to a site."""
    parts = urlsplit(redirect_uri)
    return parts.hostname in _LOOPBACK or parts.scheme not in ("http", "https")


def is_protected(redirect_uri: str) -> bool:
    return urlsplit(redirect_uri).scheme == "https" or is_on_device(redirect_uri)


@never_cache
@require_POST
@sensitive_variables()
def register(request: HttpRequest) -> JsonResponse:
    if not is_open():
        raise Http404
    try:
        # Each stores a row, so an address gets a hundred of them in the rate limit's period.
        cost = rates.parse_rate(conf.RATE_LIMIT)[0] // 100 if conf.RATE_LIMIT else 0
        rates.charge(f"register:{request.META.get('REMOTE_ADDR')}", max(cost, 1))
    except Refusal as refusal:
        return error("temporarily_unavailable", refusal.message, 429, refusal.headers)
    try:
        asked = msgspec.json.decode(request.body, type=Metadata)
    except (msgspec.DecodeError, ValueError, RecursionError) as problem:
        return error("invalid_client_metadata", str(problem))
    if GRANT_TYPES[0] not in (asked.grant_types or GRANT_TYPES):
        return error("invalid_client_metadata", "grant_types must include authorization_code.")

    clients = get_application_model()
    method = asked.token_endpoint_auth_method or "client_secret_basic"
    client = clients(
        name=(asked.client_name or "").strip(),
        redirect_uris=" ".join(asked.redirect_uris),
        client_type=clients.CLIENT_PUBLIC if method == "none" else clients.CLIENT_CONFIDENTIAL,
        authorization_grant_type=clients.GRANT_AUTHORIZATION_CODE,
        registration_source=clients.RegistrationSource.DCR,
    )
    if method == "none":
        client.hash_client_secret = False  # Nobody is told it, and hashing is slow by design.
    secret = {"client_secret": client.client_secret, "client_secret_expires_at": 0}
    try:
        client.full_clean()
    except ValidationError as problem:
        about = "redirect_uri" if "redirect_uris" in problem.message_dict else "client_metadata"
        return error(f"invalid_{about}", " ".join(problem.messages))
    if not all(map(is_protected, asked.redirect_uris)):
        return error("invalid_redirect_uri", UNPROTECTED)
    client.save()
    registered = {
        "client_id": client.client_id,
        "client_name": client.name,
        "redirect_uris": asked.redirect_uris,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "scope": SCOPE,
        "token_endpoint_auth_method": method,
    }
    return JsonResponse(registered | ({} if method == "none" else secret), status=201)


def error(
    code: str, description: str, status: int = 400, headers: dict[str, str] | None = None
) -> JsonResponse:
    body = {"error": code, "error_description": description}
    return JsonResponse(body, status=status, headers=headers)


class MetadataFetcher(SafeMetadataFetcher):  # type: ignore[misc]
    """A document lists all that its client can do anywhere, and the toolkit refuses any extra."""

    def fetch(self, client_id: str) -> tuple[dict[str, Any], int]:
        document, max_age = super().fetch(client_id)
        if GRANT_TYPES[0] in document.get("grant_types", ()):
            document["grant_types"] = GRANT_TYPES
        if "none" in document.get("token_endpoint_auth_methods_supported", ()):
            document["token_endpoint_auth_method"] = "none"
        return document, max_age
