"""Families over the test app. Each hides the rows whose ``shown`` is off."""

import pytest

from mcp_resources import ModelResource, register
from mcp_resources.policies import Policy, Where
from mcp_resources.testing import CallError
from tests.methods.testapp.models import Item, Label, Manual, Remark, Seat, Shelf

VALUES = [
    *("text", "body", "state", "stars", "count", "price", "weight", "flag"),
    *("day", "moment", "clock", "length", "code", "address", "data"),
]
FIELDS = {
    Item: [*VALUES, "shelf", "labels", "remarks", "manual"],
    Shelf: ["slug", "items"],
    Label: ["items"],
    Remark: ["about"],
    Manual: [],
    Seat: [],
}


class RowByRow(Policy):
    def allows(self, request, obj):
        return obj.shown


POLICIES = {"sql": Where(shown=True), "row by row": RowByRow()}


def expose(model, **options):
    defaults = {
        "fields": ["name", *FIELDS.get(model, ())],
        "policy": POLICIES["sql"],
        "title_field": "name",
    }
    register(model)(type("Declared", (ModelResource,), defaults | options))


def expose_all(policy=POLICIES["sql"]):
    for model in FIELDS:
        expose(model, policy=policy)


def uri(row):
    return f"django://tools/{row._meta.model_name}/{row.pk}"


def where(field, op, value):
    return [{"field": field, "op": op, "value": value}]


def titles(caller, family="tools.item", **arguments):
    """Of every page."""
    found, cursor = [], ""
    for _ in range(200):
        page = caller.tool("query", family=family, cursor=cursor, **{"fields": ["pk"]} | arguments)
        found += [item["title"] for item in page["items"]]
        if not (cursor := page.get("next_cursor")):
            return found
    raise AssertionError("The pages never end.")


def refusal(caller, tool, /, **arguments):
    """The text of a tool error, which the model gets to see."""
    with pytest.raises(CallError) as raised:
        caller.tool(tool, **arguments)
    assert raised.value.code is None, raised.value
    return str(raised.value)
