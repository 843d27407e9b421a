"""django-mcpz, with its own bearer tokens. It has no resources, so tools serve the rows."""

from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import path
from django_mcpz.bearer_tokens.auth import token_auth
from django_mcpz.bearer_tokens.models import Token
from django_mcpz.server import MCPServer, ToolError

from benchmarks.data import FIELDS, PAGE
from benchmarks.site.shop.models import Order

server = MCPServer(name="shop", version="1.0.0", auth=token_auth)


class Key(msgspec.Struct):
    id: int


class Row(msgspec.Struct):
    id: int
    reference: str
    customer: str
    status: str
    quantity: int
    total: Decimal
    paid: bool
    placed_at: datetime


class Page(msgspec.Struct):
    items: list[Row]


def visible(request: HttpRequest) -> Any:
    return Order.objects.filter(owner_id=request.user.pk).values_list("id", *FIELDS)


@server.tool(description="Read one of your orders.", read_only=True)
def get_order(request: HttpRequest, params: Key) -> Row:
    try:
        return Row(*visible(request).get(pk=params.id))
    except Order.DoesNotExist:
        raise ToolError("No such order.") from None


@server.tool(description="Read your latest orders.", read_only=True)
def list_orders(request: HttpRequest) -> Page:
    return Page([Row(*values) for values in visible(request).order_by("-pk")[:PAGE]])


urlpatterns = [path("mcp/", server)]


def issue(user: User) -> str:
    return Token.create(name="benchmark", user=user)[1]
