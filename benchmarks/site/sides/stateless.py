"""django-stateless-mcp: the official SDK's resources, behind its token verifier."""

from typing import Any

from django.urls import path
from django_stateless_mcp import mcp_view, request_state_security
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceNotFoundError

from benchmarks.data import FIELDS, PAGE
from benchmarks.site.shop.models import ApiToken, Order

server = MCPServer(
    name="shop",
    version="1.0.0",
    request_state_security=request_state_security(),
    log_level="ERROR",
)


class Verifier:
    """Carries the user as the token's subject: a `user_resolver` would cost a second lookup."""

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            user = await ApiToken.matching(token).values_list("user_id", flat=True).aget()
        except ApiToken.DoesNotExist:
            return None
        return AccessToken(token=token, client_id="benchmark", scopes=[], subject=str(user))


def visible() -> Any:
    token = get_access_token()
    assert token and token.subject
    return Order.objects.filter(owner_id=int(token.subject)).values("id", *FIELDS)


@server.resource("django://shop/order/{key}", mime_type="application/json")
async def order(key: int) -> dict[str, Any]:
    try:
        row: dict[str, Any] = await visible().aget(pk=key)
    except Order.DoesNotExist:
        raise ResourceNotFoundError("No such order.") from None
    return row


@server.resource("django://shop/order", mime_type="application/json")
async def orders() -> dict[str, Any]:
    return {"items": [row async for row in visible().order_by("-pk")[:PAGE]]}


urlpatterns = [path("mcp/", mcp_view(server, token_verifier=Verifier()))]
issue = ApiToken.issue
