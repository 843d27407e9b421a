from django.db.models import Model

from benchmarks.site.wide import models
from benchmarks.site.wide.admin import by_row
from mcp_resources import ModelResource, ResourceURI, prompt, register, resource, tool
from mcp_resources.policies import (
    Guardian,
    ModelPermission,
    ObjectPermission,
    Owner,
    Policy,
    SameAsAdmin,
    SignedIn,
    Via,
    Where,
)

ITEM = ["title", "state", "points", "due"]
# All but the last give user 1 the same tickets.
POLICIES = {
    "ticket": Owner("owner"),
    "where": Where(owner=1),
    "members": Owner("project__members"),
    "via": Via("project"),
    "guardian": Guardian(),
    "either": Owner("owner") | Via("project") | Guardian(),
    "admin": SameAsAdmin(),
    "rowadmin": SameAsAdmin(by_row),
    "object": ObjectPermission(),
    "permitted": ModelPermission(),
}


def family(model: type[Model], policy: Policy, fields: list[str], **options: object) -> None:
    attributes = {"fields": fields, "policy": policy, "title_field": "title", **options}
    register(model)(type(f"{model.__name__}Resource", (ModelResource,), attributes))


for extra in models.EXTRAS:
    family(extra, Owner("owner"), ITEM)

if not models.EXTRAS:
    for name, policy in POLICIES.items():
        family(models.Ticket, policy, ITEM, name=f"wide.{name}")
    linked = [*ITEM, "project", "board", "parent", "children", "labels"]
    family(models.Task, Owner("owner"), linked, list_fields=linked)
    family(models.Project, Owner("owner"), ["title", "tasks"], list_fields=["title", "tasks"])
    family(models.Label, SignedIn(), ["title", "tasks"], list_fields=["title", "tasks"])
    family(models.Board, SignedIn(), ["title", "tasks"])
    long = ["title", "body", "html", "records", "scan", "transcript"]
    family(models.Paper, SignedIn(), long, html_fields=["html"], search_fields=["title", "body"])
    family(models.Counter, SignedIn(), ["title", "value"])


@resource("wide://square/{number}", policy=SignedIn())
def square(request, number: int):
    return {"square": number**2}


@prompt(policy=SignedIn())
def review(request, uri: ResourceURI):
    """Review a row."""
    return "Review the attached row."


@tool(policy=SignedIn())
def bump(request, key: int):
    """Add one to a counter."""
    return {"value": models.Counter.bump(key)}


@tool(policy=SignedIn(), read_only=True)
def total(request, numbers: list[int]):
    """Add numbers up."""
    return {"total": sum(numbers)}
