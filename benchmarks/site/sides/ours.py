"""mcp_resources. The families are in shop/mcp.py."""

from django.contrib.auth.models import User
from django.urls import include, path

from mcp_resources.models import Token

urlpatterns = [path("", include("mcp_resources.urls"))]


def issue(user: User) -> str:
    _, secret = Token.objects.issue(user, name="benchmark")
    return secret
