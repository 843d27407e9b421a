import json
import random

import pytest
from django.db import connection

from tests.methods.families import refusal, titles, where
from tests.methods.test_filters import ORDERED, UNORDERED
from tests.methods.testapp.models import Item, Shelf

SORTABLE = ORDERED | UNORDERED


def in_order(rows, terms):
    """The oracle: nulls last in both directions, ties by descending key."""

    def value(row, name):
        if name == "shelf":
            return row.shelf_id if row.shelf and row.shelf.shown else None
        return getattr(row, name)

    rows = sorted(rows, key=lambda row: -row.pk)
    for term in reversed(terms):
        name = term.lstrip("-")
        known = [row for row in rows if value(row, name) is not None]
        known.sort(key=lambda row: value(row, name), reverse=term != name)
        rows = known + [row for row in rows if value(row, name) is None]
    return [row.name for row in rows]


@pytest.mark.parametrize("seed", [1, 2])
def test_pages_match_a_plain_sort_with_ties_and_nulls(caller, each_policy, settings, seed):
    settings.MCP_RESOURCES = {"MAX_SCANNED": 6}  # So that scans also stop on hidden rows.
    pick = random.Random(seed)
    shelves = [Shelf.objects.create(shown=shown) for shown in (True, False, True)]
    options = SORTABLE | {"shelf": shelves}
    if connection.vendor == "mysql":  # MariaDB sorts its UUID type by segments, last first.
        options["code"] = [type(SORTABLE["code"][0])(int=n) for n in (1, 2)]
    rows = [
        Item.objects.create(
            name=str(number),
            shown=pick.random() < 0.7,
            **{name: pick.choice([*values, None]) for name, values in options.items()},
        )
        for number in range(24)
    ]
    visible = [row for row in rows if row.shown]
    for first in options:
        names = [first, *pick.sample(sorted({"pk", *options} - {first}), pick.randint(0, 2))]
        terms = [pick.choice(["", "-"]) + name for name in names]
        got = titles(caller, order_by=terms, limit=pick.randint(2, 5))
        assert got == in_order(visible, terms), terms


def test_paging_survives_rows_coming_and_going(caller, exposed):
    for count in range(1, 6):
        Item.objects.create(name=str(count), count=count)
    call = {"family": "item", "order_by": ["count"], "limit": 2}
    cursor = caller.tool("query", **call)["next_cursor"]
    Item.objects.filter(count=2).delete()
    Item.objects.create(name="0", count=0)
    assert [i["title"] for i in caller.tool("query", **call, cursor=cursor)["items"]] == ["3", "4"]


def test_a_cursor_serves_only_its_own_query(caller, exposed):
    Item.objects.bulk_create(Item(count=count) for count in range(3))
    cursor = caller.tool("query", family="item", limit=1)["next_cursor"]
    for other in ({"order_by": ["count"]}, {"filters": where("count", "gt", 0)}):
        assert "cursor" in refusal(caller, "query", family="item", cursor=cursor, **other)


def test_long_fields_come_on_request_and_pages_stay_small(caller, exposed):
    Item.objects.bulk_create(Item(name=str(n), body=f"{n} " + "x" * 50_000) for n in range(6))
    page = caller.tool("query", family="item")
    assert "body" in page["omitted"]
    assert "body" not in page["items"][0]["fields"]
    call = {"fields": ["body"], "order_by": ["body"]}
    result = caller.call("tools/call", name="query", arguments={"family": "item", **call})
    text = result["content"][0]["text"]
    assert len(text) < 40_000
    assert json.loads(text) == result["structuredContent"]
    assert titles(caller, **call) == list("012345")
