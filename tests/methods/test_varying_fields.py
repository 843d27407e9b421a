"""A row that hides a field, and is older than those from which the usable fields are learnt."""

import json

import pytest
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User

from mcp_resources.policies import Policy, SameAsAdmin
from mcp_resources.testing import Client
from tests.methods.families import expose, refusal, where
from tests.methods.testapp.models import Item, Shelf

NEWER = 210
HIDES = "for a total: it is hidden from you on some rows"


class OldOnesHide(Policy):
    """Row 1 shows only its state."""

    def allows(self, request, obj):
        return obj.shown

    def fields(self, request, obj):
        return ["state"] if obj.pk == 1 else None


def fill(model, newer=NEWER, **values):
    model.objects.bulk_create(model(pk=key, name="oak", **values) for key in range(1, newer + 2))


@pytest.fixture
def items(caller):
    expose(Item, fields=["name", "state", "count"], policy=OldOnesHide())
    fill(Item, count=1, state="new")


def total(caller, **arguments):
    return caller.tool("aggregate", family="item", **arguments)["value"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"function": "sum", "field": "count"}, "count"),
        ({"group_by": "count"}, "count"),
        ({"filters": where("count", "eq", 1)}, "count"),
        ({"filters": where("count", "eq", 2)}, "count"),
        ({"filters": where("state", "eq", "new"), "search": "oak"}, "name"),
    ],
)
def test_a_total_is_refused_rather_than_partial(caller, items, arguments, named):
    message = refusal(caller, "aggregate", family="item", **arguments)
    assert f"use {named} of tools.item {HIDES}" in message


def test_a_total_is_exact_where_no_row_hides_what_it_uses(caller, items):
    Item.objects.filter(pk=2).update(state="old")
    Item.objects.filter(pk=3).update(shown=False)
    assert total(caller) == NEWER
    assert total(caller, filters=where("state", "eq", "new")) == NEWER - 1
    assert total(caller, function="sum", field="count", filters=where("pk", "gt", 1)) == NEWER - 1
    Item.objects.filter(pk=1).update(shown=False)
    assert total(caller, function="sum", field="count") == NEWER - 1


def test_past_the_bound_only_keys_narrow_a_total(caller, items, settings):
    settings.MCP_RESOURCES = {"MAX_SCANNED": NEWER}
    few = where("count", "eq", 2)
    assert 'only a filter on "pk"' in refusal(caller, "aggregate", family="item", filters=few)
    Item.objects.filter(pk__in=[5, 50]).update(count=2)
    assert total(caller, filters=few + where("pk", "range", [2, 9])) == 1


def test_every_page_says_that_it_may_leave_rows_out(caller, items):
    for arguments, named in [
        ({"filters": where("count", "eq", 1)}, "count"),
        ({"order_by": ["count"]}, "count"),
        ({"search": "oak"}, "name"),
    ]:
        first = caller.tool("query", family="item", **arguments)
        second = caller.tool("query", family="item", cursor=first["next_cursor"], **arguments)
        assert f"may hide {named} from you" in first["incomplete"] == second["incomplete"]
    assert "may hide name" in caller.read("django://tools/item?search=oak")["incomplete"]
    assert caller.tool("search", query="elm") == {"results": [], "incomplete": ["tools.item"]}


def test_a_page_that_is_certainly_whole_has_no_notice(caller, items):
    by_key = {"filters": where("pk", "lt", 9), "order_by": ["pk"]}
    assert "incomplete" not in caller.tool("query", family="item", **by_key)
    assert "incomplete" not in caller.read("django://tools/item")
    Item.objects.filter(pk__lt=100).update(shown=False)  # Which leaves few enough to ask them all.
    assert "incomplete" not in caller.tool("query", family="item", order_by=["count"])
    assert "incomplete" not in caller.tool("search", query="oak")


@pytest.mark.parametrize("asked", [{"search": "oak"}, {"filters": where("shelf", "contains", "o")}])
def test_a_linked_row_that_hides_the_field(caller, asked):
    expose(Shelf, policy=OldOnesHide())
    expose(Item, search_fields=["shelf__name"])
    fill(Shelf)
    Item.objects.bulk_create(Item(name=str(key), shelf_id=key) for key in (1, 2))
    page = caller.tool("query", family="item", **asked)
    assert [item["title"] for item in page["items"]] == ["2"]
    assert "name of tools.shelf" in page["incomplete"]
    assert f"name of tools.shelf {HIDES}" in refusal(caller, "aggregate", family="item", **asked)
    assert total(caller, filters=where("shelf", "in", [1, 2])) == 2
    Shelf.objects.filter(pk=1).update(shown=False)
    assert total(caller, **asked) == 1


@pytest.mark.parametrize("bound", [NEWER, 5000])
def test_the_hidden_values_decide_no_byte(caller, items, settings, bound):
    settings.MCP_RESOURCES = {"MAX_SCANNED": bound}
    Item.objects.filter(pk=2).update(name="elm", count=7)

    def answers():
        calls = [("search", {"query": "elm"})]
        for asked in (
            {"filters": where("count", "eq", 7)},
            {"filters": where("count", "eq", 7) + where("pk", "lt", 5)},
            {"search": "elm"},
        ):
            calls += [(tool, {"family": "item"} | asked) for tool in ("query", "aggregate")]
        calls.append(("aggregate", {"family": "item", "filters": where("count", "eq", 1)}))
        return [json.dumps(caller.call("tools/call", name=n, arguments=a)) for n, a in calls]

    before = answers()
    Item.objects.filter(pk=1).update(name="elm", count=7)
    assert answers() == before


def test_the_user_admin_stays_queryable(db, registry):
    site = admin.AdminSite()
    site.register(User, UserAdmin)
    expose(User, fields=["username", "is_staff"], title_field="username", policy=SameAsAdmin(site))
    root = Client(User.objects.create(username="root", is_staff=True, is_superuser=True))
    User.objects.bulk_create(User(username=f"user{n}") for n in range(NEWER))
    staff = {"family": "auth.user", "filters": where("is_staff", "eq", True)}
    assert [item["title"] for item in root.tool("query", **staff)["items"]] == ["root"]
    assert root.tool("aggregate", **staff)["value"] == 1
