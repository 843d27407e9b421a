import datetime as dt
import json
import operator
import uuid
from decimal import Decimal

import pytest
from django.db.models import F
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcp_resources import conditions
from mcp_resources.encodings import to_json
from mcp_resources.policies import Policy
from tests.methods.families import FIELDS, expose, refusal, titles, uri, where
from tests.methods.testapp.models import Item, Label, Manual, Remark, Seat, Shelf

NOON = dt.datetime(2026, 3, 5, 12, tzinfo=dt.UTC)
TICK = dt.timedelta(microseconds=1)
ORDERED = {
    "text": ["apple", "melon", "pear"],
    "body": ["apple", "melon", "pear"],
    "state": ["bad", "new", "old"],
    "stars": [1, 3, 5],
    "count": [-(2**63), 2**53, 2**53 + 1],
    "price": [Decimal("-0.10"), Decimal("19.90"), Decimal("9999999999999.99")],
    "weight": [-1e300, 0.1, 0.30000000000000004],
    "day": [dt.date(1999, 12, 31), dt.date(2026, 3, 5), dt.date(2026, 3, 6)],
    "moment": [NOON - TICK, NOON, NOON + TICK],
    "clock": [dt.time(0), dt.time(12), dt.time(12, 0, 0, 1)],
    "length": [dt.timedelta(hours=-1), dt.timedelta(), dt.timedelta(days=2) + TICK],
}
UNORDERED = {
    "flag": [False, True],
    "code": [uuid.UUID(int=1), uuid.UUID(int=2**127)],
    "address": ["10.0.0.1", "2001:db8::1"],
}


def found(caller, field, op, value, family="tools.item"):
    return set(titles(caller, family, filters=where(field, op, value)))


@pytest.mark.parametrize("field", ORDERED | UNORDERED)
def test_every_operator_on_every_type(caller, exposed, field):
    values = (ORDERED | UNORDERED)[field]
    rows = {str(at): value for at, value in enumerate([*values, None])}
    for name, value in rows.items():
        Item.objects.create(name=name, **{field: value})
        Item.objects.create(name="hidden", shown=False, **{field: value})
    first, second = values[:2]

    def check(op, value, test):
        expected = {name for name, stored in rows.items() if test(stored)}
        assert found(caller, field, op, to_json(value)) == expected, (op, value)

    for value in (*values, None):
        check("eq", value, lambda stored, value=value: stored == value)
        check("ne", value, lambda stored, value=value: stored != value)
    for some in ([], [first, second], [first, None]):
        check("in", some, lambda stored, some=some: stored in some)
        check("ne", some, lambda stored, some=some: stored not in some)
    check("is_null", True, lambda stored: stored is None)
    check("is_null", False, lambda stored: stored is not None)
    ops = caller.tool("describe", family="item")["families"][0]["fields"][field]["ops"].split()
    if field in ORDERED:
        for op, name in {"lt": "lt", "lte": "le", "gt": "gt", "gte": "ge"}.items():
            compare = getattr(operator, name)
            check(op, second, lambda s, compare=compare: s is not None and compare(s, second))
        check("range", [first, second], lambda stored: stored in (first, second))
        check("range", [second, None], lambda stored: stored in values[1:])
    if "contains" in ops:
        check("contains", second[1:].upper(), lambda stored: stored == second)
        check("starts_with", second[:2].upper(), lambda stored: stored == second)
    for op in set(conditions.OPERATORS).difference(ops):
        message = refusal(caller, "query", family="item", filters=where(field, op, "1"))
        assert f"Use: {', '.join(ops)}." in message


def test_text_matches_as_people_mean_it(caller, exposed):
    for text in (
        " Oregon  ",
        "oregon",
        "Oregon City",
        "ÉCOLE Σ",
        "Жук",
        "100%",
        "a_b",
        "axb",
        "(é",
    ):
        Item.objects.create(name=text, text=text)
    for op, value, expected in [
        ("eq", "  OREGON ", {" Oregon  ", "oregon"}),
        ("starts_with", "ore", {" Oregon  ", "oregon", "Oregon City"}),
        ("eq", "école σ", {"ÉCOLE Σ"}),
        ("contains", "e\u0301cole", {"ÉCOLE Σ"}),
        ("starts_with", "жУ", {"Жук"}),
        ("in", ["ЖУК", "A_B"], {"Жук", "a_b"}),
        ("in", '["axb"]', {"axb"}),
        ("contains", "%", {"100%"}),
        ("contains", "_", {"a_b"}),
        ("contains", "(É", {"(é"}),
        ("contains", "' OR 1=1 --", set()),
        ("starts_with", 100, {"100%"}),
    ]:
        assert found(caller, "text", op, value) == expected, value


def test_choices_match_by_value_or_label(caller, exposed):
    Item.objects.create(name="a", state="new", stars=5)
    Item.objects.create(name="b", state="old", stars=1)
    for field, value in [("state", " NEW"), ("state", "brand  new"), ("stars", "great")]:
        assert found(caller, field, "eq", value) == {"a"}
    assert found(caller, "stars", "gte", 4) == found(caller, "stars", "eq", 5.0) == {"a"}


def test_a_date_means_its_whole_day_month_or_year_in_the_sites_zone(caller, exposed, settings):
    settings.TIME_ZONE = "America/New_York"
    for name, moment in {"feb": "03-01T04:59", "mar": "03-01T05:00", "apr": "04-01T04:00"}.items():
        Item.objects.create(name=name, moment=f"2026-{moment}Z", day=f"2026-{moment[:5]}")
    for op, value, expected in [
        ("eq", "2026-02-28", {"feb"}),
        ("eq", "2026-03", {"mar"}),
        ("eq", 2026, {"feb", "mar", "apr"}),
        ("lte", "March 2026", {"feb", "mar"}),
        ("gt", "1 March 2026", {"apr"}),
        ("range", ["2026-02-28", "2026-03-01"], {"feb", "mar"}),
        ("eq", "2026-03-01 00:00", {"mar"}),
    ]:
        assert found(caller, "moment", op, value) == expected, value
    assert found(caller, "day", "eq", "2026-03") == {"feb", "mar"}


def test_decimals_compare_as_they_are_read_after_arithmetic(caller, exposed):
    Item.objects.create(name="sum", price=Decimal("0.10"))
    Item.objects.update(price=F("price") + Decimal("0.20"))
    Item.objects.create(name="plain", price=Decimal("0.30"))
    assert found(caller, "price", "eq", "0.30") == {"sum", "plain"}
    assert titles(caller, order_by=["price"], limit=1) == ["plain", "sum"]


def test_the_rows_own_key(caller, each_policy):
    a, b, c = (Item.objects.create(name=name) for name in "abc")
    hidden = Item.objects.create(name="hidden", shown=False)
    assert found(caller, "pk", "in", [a.pk, uri(b), str(hidden.pk)]) == {"a", "b"}
    assert found(caller, "ID", "gt", a.pk) == found(caller, "pk", "ne", a.pk) == {"b", "c"}
    assert found(caller, "pk", "is_null", True) == set()
    assert titles(caller, order_by="id", limit=2) == ["a", "b", "c"]
    assert caller.tool("aggregate", family="item", function="max", field="pk")["value"] == c.pk
    label = Label.objects.create(name="l")
    assert found(caller, "pk", "eq", str(label.pk).upper(), "label") == {"l"}


def test_a_composite_key(caller, each_policy):
    for line, number in [("b", 1), ("a", 2), ("a", 1)]:
        Seat.objects.create(name=f"{line}{number}", line=line, number=number)
    assert found(caller, "pk", "in", ["a,2", "django://tools/seat/b,1"], "seat") == {"a2", "b1"}
    assert found(caller, "pk", "ne", "a,2", "seat") == {"a1", "b1"}
    assert titles(caller, "seat", order_by=["pk"], limit=1) == ["a1", "a2", "b1"]
    assert caller.tool("aggregate", family="seat")["value"] == 3


def attach(field, item, **values):
    if field == "shelf":
        item.shelf = Shelf.objects.create(**values)
        item.save()
        return item.shelf
    if field == "manual":
        return Manual.objects.create(item=item, **values)
    return getattr(item, field).create(**values)


@pytest.mark.parametrize("field", ["shelf", "labels", "remarks", "manual"])
def test_a_link_to_a_hidden_row_is_null(caller, each_policy, field):
    a, b, veiled, _ = (Item.objects.create(name=name) for name in ("a", "b", "veiled", "none"))
    one, two = attach(field, a, name="Red one"), attach(field, b, name="Blue one")
    hidden = attach(field, veiled, name="Red secret", shown=False)
    if field in ("labels", "remarks"):
        attach(field, a, name="Red too")
    for op, value, expected in [
        ("eq", uri(one), {"a"}),
        ("eq", {"uri": uri(one), "title": "x"}, {"a"}),
        ("in", [f" {one.pk} ", uri(two), uri(hidden)], {"a", "b"}),
        ("eq", uri(hidden), set()),
        ("ne", uri(hidden), {"a", "b", "veiled", "none"}),
        ("ne", uri(one), {"b", "veiled", "none"}),
        ("ne", [uri(one), None], {"b"}),
        ("is_null", True, {"veiled", "none"}),
        ("is_null", False, {"a", "b"}),
        ("in", [None, uri(two)], {"b", "veiled", "none"}),
        ("contains", "RED", {"a"}),
        ("contains", uri(two), {"b"}),
    ]:
        assert sorted(titles(caller, filters=where(field, op, value))) == sorted(expected), value


@pytest.mark.parametrize(("model", "field"), [(Shelf, "shelf"), (Label, "labels")])
def test_reverse_links(caller, each_policy, model, field):
    seen, hidden = Item.objects.create(name="seen"), Item.objects.create(shown=False)
    attach(field, seen, name="a")
    attach(field, hidden, name="veiled")
    Item.objects.create(name="loose")
    family = model._meta.label
    assert found(caller, "items", "in", [seen.pk, hidden.pk], family) == {"a"}
    assert found(caller, "items", "is_null", True, family) == {"veiled"}


def test_a_link_offers_contains_only_where_titles_can_be_matched(caller):
    expose(Item)
    expose(Shelf, title_field=None)
    fields = caller.tool("describe", family="item")["families"][0]["fields"]
    assert fields["shelf"]["ops"] == "eq ne in is_null"
    message = refusal(caller, "query", family="item", filters=where("shelf", "contains", "a"))
    assert message.endswith("Use: eq, ne, in, is_null.")


def test_a_generic_link(caller, each_policy):
    item, label = Item.objects.create(pk=7), Label.objects.create()
    hidden, twin = Item.objects.create(pk=8, shown=False), Shelf.objects.create(pk=7)
    targets = {"item": item, "label": label, "veiled": hidden, "twin": twin, "none": None}
    for name, target in targets.items():
        Remark.objects.create(name=name, about=target)
    for op, value, expected in [
        ("in", [uri(item), uri(label), uri(hidden)], {"item", "label"}),
        ("ne", uri(item), {"label", "veiled", "twin", "none"}),
        ("is_null", True, {"veiled", "none"}),
        ("is_null", False, {"item", "label", "twin"}),
    ]:
        assert found(caller, "about", op, value, "remark") == expected, value
    assert "URI" in refusal(caller, "query", family="remark", filters=where("about", "eq", 7))


def test_hidden_and_unknown_fields_get_the_same_error(caller):
    class NoPriceOnOld(Policy):
        def fields(self, request, obj):
            return ["name"] if obj.state == "old" else None

    expose(Item, fields=["name", "price"], policy=NoPriceOnOld())
    Item.objects.create(state="old")
    for name in ("private", "price", "nothing", "shelf__name", "name__regex"):
        for tool, arguments in [
            ("query", {"filters": where(name, "eq", "1")}),
            ("query", {"order_by": [name]}),
            ("aggregate", {"group_by": name}),
            ("aggregate", {"field": name, "function": "maximum"}),
        ]:
            message = refusal(caller, tool, family="item", **arguments)
            assert message.endswith(f"'{name}'. Use one of: name, pk.")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"family": "thing"}, "tools.item, tools.label"),
        ({"where": "x"}, "The arguments are: family, filters"),
        ({"filters": {"state": "new"}}, "field, op, value"),
        ({"filters": "state = new"}, "an object with the keys field, op, value"),
        ({"filters": '[{"field": '}, "not valid JSON"),
        ({"filters": [{"field": "day"}]}, 'needs a "value"'),
        ({"filters": where("state", "like", "x")}, "eq, ne, in"),
        ({"filters": where("state", "eq", "gone")}, "new, old, bad"),
        ({"filters": where("text", "eq", ["a", "b"])}, 'use "in"'),
        ({"filters": where("text", "in", "a, b")}, "needs a list"),
        ({"filters": where("day", "eq", "01/02/2026")}, "YYYY-MM-DD"),
        ({"filters": where("day", "range", "2026-01-01")}, "[lowest, highest]"),
        ({"filters": where("price", "range", [9, 1])}, "Swap"),
        ({"filters": where("price", "gt", "1,234")}, "ambiguous"),
        ({"filters": where("shelf", "eq", "Top shelf")}, "URI"),
        ({"filters": where("shelf", "eq", "django://tools/item/1")}, "URI"),
        ({"filters": where("flag", "eq", True) * 21}, "at most 20"),
        ({"order_by": ["labels"]}, "Use one of: name, text"),
        ({"fields": ["private"]}, "Use one of: name, text"),
        ({"limit": 0}, ">= 1"),
        ({"cursor": "abc"}, "Start again"),
    ],
)
def test_an_error_says_how_to_correct_the_call(caller, exposed, arguments, advice):
    assert advice in refusal(caller, "query", **{"family": "tools.item"} | arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"family": " Tools.Item "},
        {"family": "Items"},
        {"family": "django://tools/item"},
        {"filters": json.dumps(where("price", "gt", 5))},
        {"filters": {"Field": " Unit Price", "operator": ">", "value": " 5,00 "}},
        {"filters": [json.dumps(where("price", "Greater than", "5")[0])]},
        {"order_by": "price DESC"},
        {"order_by": "-price, name"},
        {"order_by": '["-price"]'},
        {"fields": "Price"},
        {"fields": ["uri", "title", "id", "price"]},
        {"limit": "1000", "search": None, "cursor": None},
    ],
)
def test_a_call_as_models_write_it(caller, exposed, arguments):
    for price in (10, 30, 1, 20):
        Item.objects.create(price=price)
    clean = {
        "family": "tools.item",
        "filters": where("price", "gt", 5),
        "order_by": ["-price"],
        "fields": ["price"],
    }
    items = caller.tool("query", **clean | arguments)["items"]
    assert [item["fields"] for item in items] == [{"price": f"{n}.00"} for n in (30, 20, 10)]


AWKWARD = [
    *("", " ", "\0", "%", "\\", "'", "😀", "İ", "x" * 60_000, "é" * 2000, "[" * 2000, "null"),
    *("NaN", "inf", "1e60", "1e-60", "1e999", "0e999999", "9" * 61, "0." + "1" * 1900, "٣"),
    *("0001-01-01", "0002-01-01T00:00+23:59", "9999-12-31", "9998-12-31T23:59-23:59", "2026-02-30"),
    *("2026-03-05T25:00", "2026-03-05T10:00+99:00", "24:00", "P999999999D", "9" * 30 + " days"),
    *("1.2.3", "::1%eth0", "django://tools/shelf/" + "9" * 40, "django://tools/label/x", "a://"),
    *(2**63, -(2**63), 10**40, 1e308, 5e-324, True, None, {}, {"uri": 1}, [[]], ["", None]),
]


def assert_handled(caller, tool, **arguments):
    result = caller.call("tools/call", name=tool, arguments=arguments)  # Raises on -32603 and 503.
    text = result["content"][0]["text"]
    assert len(text) < 40_000
    assert not any(word in text for word in ("Traceback", "tools_item", "SELECT"))


@pytest.mark.parametrize("field", ["pk", *FIELDS[Item]])
def test_no_awkward_value_breaks_the_server(caller, exposed, field):
    Item.objects.create(**{name: values[1] for name, values in (ORDERED | UNORDERED).items()})
    for at, value in enumerate(AWKWARD):
        for op in ("eq", ("lte", "contains")[at % 2 and field in ("text", "labels")]):
            assert_handled(caller, "query", family="item", filters=where(field, op, value))


scalars = st.one_of(
    st.sampled_from(AWKWARD),
    st.text(max_size=12),
    st.text("0123456789-:.,/ TZPe+", max_size=24),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.datetimes().map(str),
)


@settings(max_examples=250, suppress_health_check=list(HealthCheck))
@given(
    tool=st.sampled_from(["query", "aggregate"]),
    field=st.sampled_from(["pk", *FIELDS[Item]]),
    op=st.sampled_from(conditions.OPERATORS),
    value=scalars | st.lists(scalars, max_size=2),
)
def test_no_filter_breaks_the_server(caller, exposed, tool, field, op, value):
    assert_handled(caller, tool, family="item", filters=where(field, op, value))
