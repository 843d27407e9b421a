"""Products and order lines are picked in the admin. Suppliers are not exposed at all."""

from mcp_resources import ModelResource, ToolError, register, resource, tool
from mcp_resources.policies import Owner, SignedIn
from project.shop.models import Order


@register(Order)
class OrderResource(ModelResource):
    description = "Your orders from the shop."
    fields = ["number", "status", "total", "placed_at", "shipped_on", "lines"]
    policy = Owner("customer")
    title_field = "number"
    search_fields = ["number"]


@resource("shop://shipping-states", policy=SignedIn(), mime_type="text/markdown")
def shipping_states(request) -> str:
    """Where the shop delivers, and how long it takes."""
    return (
        "# Where we ship\n\n"
        "| State | Working days |\n|---|---|\n"
        "| Oregon | 2 |\n| Washington | 2 |\n| Idaho | 3 |\n| California | 4 |\n"
    )


@tool(policy=SignedIn())
def cancel_order(request, number: str) -> str:
    """Cancel one of your orders that is still awaiting payment, by its number, such as FS-1017."""
    orders = request.user.orders.filter(status=Order.Status.PENDING)
    if not orders.filter(number__iexact=number.strip()).update(status=Order.Status.CANCELLED):
        raise ToolError("You have no order with that number awaiting payment.")
    return "The order is cancelled."
