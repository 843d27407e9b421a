"""Families whose rows many users can see."""

from benchmarks.site.shop.mcp import OrderResource
from benchmarks.site.shop.models import Order
from mcp_resources import register
from mcp_resources.policies import Guardian, Where


@register(Order)
class Shared(OrderResource):
    name = "shop.shared"
    policy = Where(paid=True)


@register(Order)
class Granted(OrderResource):
    name = "shop.granted"
    policy = Guardian()
