"""The documents by which a client finds out how to sign in (RFC 9728 and RFC 8414)."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe
from oauth2_provider.settings import oauth2_settings

from mcp_resources.contrib.oauth import SCOPE, registration
from mcp_resources.contrib.oauth.addresses import absolute, issuer
from mcp_resources.serving.pages import site_name


@require_safe
def protected_resource(request: HttpRequest, name: str) -> JsonResponse:
    document = {
        "resource": absolute(request, name) + ("/" if request.path.endswith("/") else ""),
        "resource_name": site_name(request),
        "authorization_servers": [issuer(request)],
        "scopes_supported": [SCOPE],
        "bearer_methods_supported": ["header"],
    }
    return JsonResponse(document)


@require_safe
def authorization_server(request: HttpRequest) -> JsonResponse:
    document = {
        "issuer": issuer(request),
        "authorization_endpoint": absolute(request, "oauth-authorize"),
        "token_endpoint": absolute(request, "oauth-token"),
        "revocation_endpoint": absolute(request, "oauth-revoke"),
        "scopes_supported": [SCOPE],
        "response_types_supported": ["code"],
        "grant_types_supported": registration.GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": registration.AUTH_METHODS,
        "revocation_endpoint_auth_methods_supported": registration.AUTH_METHODS,
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": oauth2_settings.CIMD_ENABLED,
    }
    if registration.is_open():
        document["registration_endpoint"] = absolute(request, "oauth-register")
    return JsonResponse(document)
