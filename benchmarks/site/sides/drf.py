"""djangorestframework-mcp-server: selectors as resources, with an output serializer."""

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import path
from django_service_specs import SelectorKind
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework_mcp import MCPServer
from rest_framework_mcp.auth.backends.allow_any_backend import AllowAnyBackend
from rest_framework_mcp.auth.types.token_info import TokenInfo
from rest_framework_services.types.selector_spec import SelectorSpec

from benchmarks.data import FIELDS, PAGE
from benchmarks.site.shop.models import ApiToken, Order


class TokenBackend(AllowAnyBackend):
    """One query, and lighter than the default backend, django-oauth-toolkit."""

    def authenticate(self, request: HttpRequest) -> TokenInfo | None:
        secret = request.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            token = ApiToken.matching(secret).select_related("user").get()
        except ApiToken.DoesNotExist:
            return None
        return TokenInfo(user=token.user, raw=token)


class OrderSerializer(serializers.ModelSerializer[Order]):
    class Meta:
        model = Order
        fields = ("id", *FIELDS)


def order(*, user: User, pk: str) -> Order:
    return Order.objects.get(owner=user, pk=pk)


def orders(*, user: User) -> list[Order]:
    return list(Order.objects.filter(owner=user).order_by("-pk")[:PAGE])


server = MCPServer(name="shop", auth_backend=TokenBackend())
for selector, kind, template in [
    (order, SelectorKind.RETRIEVE, "django://shop/order/{pk}"),
    (orders, SelectorKind.LIST, "django://shop/order"),
]:
    server.register_resource(
        name=selector.__name__,
        uri_template=template,
        selector=SelectorSpec(
            kind=kind,
            selector=selector,
            output_serializer=OrderSerializer,
            permission_classes=[IsAuthenticated],
        ),
    )

# Its documentation gives `urls` for WSGI and `async_urls` for ASGI.
urlpatterns = [path("mcp/", server.async_urls if settings.BENCH["asgi"] else server.urls)]
issue = ApiToken.issue
