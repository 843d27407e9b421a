from mcp_resources import ModelResource, register
from mcp_resources.policies import SignedIn


def expose(model, *fields, **options):
    """Register a family, for any signed-in user unless a policy is given."""
    options = {"fields": fields, "policy": SignedIn()} | options
    register(model)(type("Declared", (ModelResource,), options))


def uri_of(row):
    return f"django://{row._meta.app_label}/{row._meta.model_name}/{row.pk}"


def link(row, title):
    return {"uri": uri_of(row), "title": title}
