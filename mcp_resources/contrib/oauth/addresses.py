"""This site's URLs, as the request saw them. They are compared exactly, never by prefix."""

from urllib.parse import urlsplit

from django.http import HttpRequest
from django.urls import reverse

_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def absolute(request: HttpRequest, name: str) -> str:
    return request.build_absolute_uri(reverse(f"mcp_resources:{name}"))


def issuer(request: HttpRequest) -> str:
    """It has a path of its own, so that a site's own issuer and metadata stay as they are."""
    return f"{absolute(request, 'endpoint')}/oauth"


def is_endpoint(request: HttpRequest, resource: str) -> bool:
    """Whether the URL is one of the endpoint's, give or take its slash and the host's case."""
    try:
        wanted = _canonical(resource)
    except ValueError:
        return False
    return any(wanted == _canonical(absolute(request, name)) for name in ("endpoint", "signed-in"))


def _canonical(url: str) -> tuple[str, ...]:
    scheme, host, path, *rest = urlsplit(url)
    host = host.lower().removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return scheme, host, path.removesuffix("/"), *rest
