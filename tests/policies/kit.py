"""What the tests of permissions share."""

from django.contrib.auth.models import Permission, User

from mcp_resources import ModelResource, register
from mcp_resources.policies import Policy
from mcp_resources.testing import CallError, Client


def expose(model, policy, fields=("title",), **options):
    """Register a family, and return its collection's URI."""
    options = {"title_field": "title" if "title" in fields else None} | options
    declared = {"fields": list(fields), "policy": policy} | options
    register(model)(type("Declared", (ModelResource,), declared))
    return "django://" + options.get("name", model._meta.label_lower).replace(".", "/")


def custom(**hooks):
    """A policy with these hooks, which take no ``self``."""
    methods = {n: staticmethod(hook) if callable(hook) else hook for n, hook in hooks.items()}
    return type("Custom", (Policy,), methods)()


def person(name, *perms, **fields):
    user = User.objects.create(username=name, **fields)
    user.user_permissions.set(
        Permission.objects.filter(content_type__app_label__in=["perms", "auth"], codename__in=perms)
    )
    return user


def seen(caller, model, uri=None):
    """The titles that the caller lists, having checked that reads and counts say the same."""
    client = caller if isinstance(caller, Client) else Client(caller)
    uri = uri or f"django://{model._meta.label_lower.replace('.', '/')}"
    items = client.rows(uri) if client.can_read(uri) else None
    listed = [item["uri"] for item in items or ()]
    every = [f"{uri}/{key}" for key in model._base_manager.values_list("pk", flat=True)]
    assert sorted(listed) == sorted(filter(client.can_read, every))
    if items is not None:
        assert client.tool("aggregate", family=uri)["value"] == len(listed)
    return sorted(item["title"] for item in items or ())


def refusal(client, tool, **arguments):
    """The tool's error message, or None."""
    try:
        client.tool(tool, **arguments)
    except CallError as error:
        return str(error)
    return None
