"""Our side's families. No other side imports this module."""

from django.conf import settings

from benchmarks.data import FIELDS
from benchmarks.site.shop.models import OTHER_MODELS, Order
from mcp_resources import ModelResource, register
from mcp_resources.policies import Guardian, Owner


class OrderResource(ModelResource):
    fields = list(FIELDS)
    policy = Guardian() if settings.BENCH["policy"] == "guardian" else Owner("owner")
    title_field = "reference"


# The family that is read comes last, so that a scan of the families would show.
for model in [*OTHER_MODELS, Order]:
    register(model)(type(f"{model.__name__}Resource", (OrderResource,), {}))
