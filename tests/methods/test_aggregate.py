import datetime as dt
import random
from collections import Counter
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.db.models import Count

from mcp_resources.policies import Where
from mcp_resources.statements import Statements
from tests.harness import mcp_client
from tests.methods.families import POLICIES, expose, refusal, uri, where
from tests.methods.testapp.models import Item, Label, Shelf

FUNCTIONS = ("count", "sum", "average", "minimum", "maximum")


def figure(caller, function, field="", **more):
    return caller.tool("aggregate", family="item", function=function, field=field, **more)["value"]


def groups(caller, **arguments):
    found = caller.tool("aggregate", family="item", **arguments)["groups"]
    return [(group["group"], group["value"]) for group in found]


@pytest.mark.parametrize(
    ("field", "values", "expected"),
    [
        ("count", [1, 2, 4], [3, 7, 7 / 3, 1, 4]),
        (
            "count",
            [2**63 - 1, 2**63 - 2],
            [2, str(2**64 - 3), f"{2**63 - 2}.5000", str(2**63 - 2), str(2**63 - 1)],
        ),
        ("price", ["0.10", "0.20", "19.90"], [3, "20.20", "6.733333", "0.10", "19.90"]),
        (
            "price",
            ["9999999999999.99"] * 99 + ["0.02"],
            [100, "989999999999999.03", "9899999999999.990300", "0.02", "9999999999999.99"],
        ),
        ("weight", [0.5, 2.0], [2, 2.5, 1.25, 0.5, 2.0]),
        (
            "length",
            [dt.timedelta(days=2), dt.timedelta(hours=-1)],
            [2, "P1DT23H00M00S", "P0DT23H30M00S", "-P0DT01H00M00S", "P2DT00H00M00S"],
        ),
        ("price", [], [0, "0.00", None, None, None]),
        ("count", [], [0, 0, None, None, None]),
        ("weight", [], [0, 0, None, None, None]),
        ("length", [], [0, "P0DT00H00M00S", None, None, None]),
    ],
)
def test_figures_are_exact_and_cover_visible_rows(caller, each_policy, field, values, expected):
    Item.objects.bulk_create(Item(**{field: value}) for value in [*values, None])
    Item.objects.bulk_create(Item(shown=False, **{field: value}) for value in values)
    assert [figure(caller, function, field) for function in FUNCTIONS] == expected
    assert [groups(caller, function=f, field=field, group_by="flag") for f in FUNCTIONS] == [
        [(None, value)] for value in expected
    ]
    assert figure(caller, "count") == len(values) + 1


def test_extremes_of_dates_and_text_and_other_spellings(caller, exposed):
    Item.objects.create(text="a", day="2026-01-02", moment="2026-01-02T03:04Z", count=1)
    Item.objects.create(text="b", day="2025-01-02", clock="10:30", count=2)
    assert figure(caller, "min", "day") == "2025-01-02"
    assert figure(caller, " MAX", "moment") == "2026-01-02T03:04:00Z"
    assert figure(caller, "max", "clock") == "10:30:00"
    assert figure(caller, "max", "text") == "b"
    assert figure(caller, "avg", "count") == 1.5
    assert figure(caller, "count", "*") == 2
    assert figure(caller, "sum", "price", filters=where("pk", "in", [])) == "0.00"


def test_groups_by_value(caller, exposed):
    for text, state, price in [("Oak", "new", 1), ("Oak", "new", 1), (" oak ", "old", "2.5")]:
        Item.objects.create(text=text, state=state, price=price)
    Item.objects.create()
    assert groups(caller, group_by="text") == [("Oak", 3), (None, 1)]
    assert groups(caller, group_by="price") == [("1.00", 2), ("2.50", 1), (None, 1)]
    by_state = caller.tool(
        "aggregate", family="item", function="sum", field="price", group_by="state"
    )
    assert by_state["groups"] == [
        {"group": "new", "label": "Brand new", "value": "2.00", "rows": 2},
        {"group": "old", "label": "Used", "value": "2.50", "rows": 1},
        {"group": None, "value": "0.00", "rows": 1, "nulls": 1},
    ]


def test_hidden_targets_fall_in_the_null_group(caller, each_policy):
    top = Shelf.objects.create(name="Top")
    for shelf in (top, None, *(Shelf.objects.create(shown=False) for _ in range(2))):
        Item.objects.create(shelf=shelf)
    assert groups(caller, group_by="shelf") == [({"uri": uri(top), "title": "Top"}, 1), (None, 3)]
    assert figure(caller, "count", "shelf") == 1


def test_a_link_with_no_visible_family_is_one_null_group(caller):
    expose(Item)
    expose(Shelf, policy=Where(pk__in=[]))
    Item.objects.create(shelf=Shelf.objects.create())
    assert groups(caller, group_by="shelf") == [(None, 1)]


@pytest.fixture
def no_zone_tables(monkeypatch):
    """As on a MariaDB that was never given them: it cannot convert between named zones."""

    def refuse_conversion(execute, sql, *rest):
        assert "CONVERT_TZ" not in sql
        return execute(sql, *rest)

    monkeypatch.setitem(vars(connection.features), "has_zoneinfo_database", False)
    with connection.execute_wrapper(refuse_conversion):
        yield


def test_centuries_without_zone_tables_are_an_error(caller, exposed, settings, no_zone_tables):
    settings.TIME_ZONE = "Europe/Paris"
    call = {"group_by": "moment", "period": "year"}
    assert groups(caller, **call) == []
    Item.objects.bulk_create(Item(moment=f"{year}-01-01T00:00Z") for year in (1000, 2026))
    assert "range filter" in refusal(caller, "aggregate", family="item", **call)


@pytest.mark.parametrize("site", ["aware", "naive", "no zone tables"])
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Australia/Lord_Howe"])
def test_periods_follow_the_sites_clock(caller, exposed, settings, request, zone, site):
    if site == "no zone tables":
        request.getfixturevalue("no_zone_tables")
    use_tz = site != "naive"
    # Statements that were compiled under USE_TZ keep its converters.
    request.getfixturevalue("monkeypatch").setattr(Statements, "enabled", use_tz)
    settings.TIME_ZONE, settings.USE_TZ = zone, use_tz
    pick = random.Random(1)
    local = [
        dt.datetime(pick.randint(2024, 2026), pick.randint(1, 12), pick.choice([1, 1, 8, 9]))
        + pick.choice([dt.timedelta(), dt.timedelta(microseconds=-1), dt.timedelta(minutes=40)])
        for _ in range(120)
    ]
    tzinfo = ZoneInfo(zone) if use_tz else None
    Item.objects.bulk_create(Item(moment=m.replace(tzinfo=tzinfo), day=m.date()) for m in local)
    Item.objects.create()
    for period, length in {"day": 10, "month": 7, "year": 4}.items():
        expected = [*sorted(Counter(str(m)[:length] for m in local).items()), (None, 1)]
        assert groups(caller, group_by="moment", period=period) == expected
        assert groups(caller, group_by="day", period=period) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"policy": Where(labels__shown=True)},
        {"policy": Where(labels__shown=True) | POLICIES["row by row"]},
        {"get_queryset": lambda self, request: Item.objects.filter(labels__shown=True)},
        {"get_queryset": lambda self, request: Item.objects.annotate(n=Count("labels"))},
        {"search": lambda self, request, rows, text: rows.filter(labels__name=text)},
        {"search_fields": ["labels__name"]},
    ],
)
def test_joins_never_inflate_a_sum(caller, options):
    expose(Item, **options)
    expose(Label)
    labels = [Label.objects.create(name="oak") for _ in range(3)]
    for _ in range(2):
        Item.objects.create(name="oak", price=10).labels.set(labels)
    call = {"filters": where("labels", "in", list(map(uri, labels))), "search": "oak"}
    assert figure(caller, "sum", "price", **call) == "20.00"
    assert groups(caller, function="sum", field="price", group_by="name") == [("oak", "20.00")]


def test_past_the_scan_bound_there_is_no_partial_total(caller, settings):
    settings.MCP_RESOURCES = {"MAX_SCANNED": 5}
    expose(Item, policy=POLICIES["row by row"])
    expose(Item, name="engine", search=lambda self, request, rows, text: list(rows))
    Item.objects.bulk_create(Item(count=count) for count in range(6))
    assert "Narrow it" in refusal(caller, "aggregate", family="tools.item")
    assert "Add more words" in refusal(caller, "aggregate", family="engine", search="x")
    narrowed = caller.tool("aggregate", family="tools.item", filters=where("count", "gt", 0))
    assert narrowed["value"] == 5


def test_too_many_groups_are_an_error(caller, exposed):
    Item.objects.bulk_create(Item(count=count) for count in range(1001))
    assert "too many groups" in refusal(caller, "aggregate", family="item", group_by="count")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"function": "sum"}, "stars, count, price, weight, length."),
        ({"function": "sum", "field": "text"}, "stars, count, price, weight, length."),
        ({"function": "median"}, "count, maximum, minimum, sum"),
        ({"period": "month"}, "day, moment."),
        ({"group_by": "day", "period": "week"}, "day, month, year"),
        ({"group_by": "labels"}, "shelf"),
    ],
)
def test_an_error_says_how_to_correct_the_call(caller, exposed, arguments, advice):
    assert advice in refusal(caller, "aggregate", family="item", **arguments)


@pytest.mark.anyio
async def test_what_did_my_paid_orders_total_each_month(demo):
    """On the demo: describe, and one call made only from what it says."""
    async with mcp_client(demo.mcp_url, demo.token("alice")) as client:
        families = (await client.call_tool("describe", {})).structured_content["families"]
        [orders] = [family for family in families if family["title"] == "Orders"]
        by_type = {field["type"]: name for name, field in orders["fields"].items()}
        assert {"value": "paid", "label": "Paid"} in orders["fields"]["status"]["choices"]
        call = {
            "family": orders["family"],
            "function": "sum",
            "field": by_type["decimal"],
            "filters": where("status", "eq", "paid"),
            "group_by": by_type["datetime"],
            "period": "month",
        }
        answer = (await client.call_tool("aggregate", call)).structured_content
    expected = Counter()
    for line in demo.shell(
        "from django.utils.timezone import localtime; from project.shop.models import Order\n"
        "for o in Order.objects.filter(customer__username='alice', status='paid'):\n"
        "    print(f'{localtime(o.placed_at):%Y-%m}', o.total)"
    ).splitlines():
        expected[line.split()[0]] += Decimal(line.split()[1])
    assert len(expected) > 1
    assert {group["group"]: Decimal(group["value"]) for group in answer["groups"]} == expected
