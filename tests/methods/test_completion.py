from typing import Literal

import pytest

from mcp_resources import ResourceURI, prompt, resource
from mcp_resources.policies import Policy, SignedIn
from mcp_resources.testing import CallError
from tests.methods.families import POLICIES, expose, uri
from tests.methods.testapp.models import Ghost, Item, Label, Seat, Shelf

ROW = "django://tools/item/{pk}"
OWN = "shop://shelves/{shelf__slug}/items/{pk}"


def offer(caller, ref, name, value, /, **known):
    kind = (
        {"type": "ref/resource", "uri": ref}
        if "://" in ref
        else {"type": "ref/prompt", "name": ref}
    )
    argument = {"name": name, "value": value}
    context = {"arguments": known}
    return caller.call("completion/complete", ref=kind, argument=argument, context=context)[
        "completion"
    ]


def values(*arguments, **known):
    return offer(*arguments, **known)["values"]


@pytest.fixture
def review(registry):
    @prompt(policy=SignedIn())
    def review(request, row: ResourceURI, tone: Literal["dry", "warm"] = "dry", brief: bool = True):
        return "Review."


def test_part_of_a_title_finds_the_key_and_only_visible_rows_count(caller, each_policy):
    Item.objects.create(pk=4711, name="Große Éiche")
    Item.objects.create(pk=4712, name="Große Éiche too", shown=False)
    for typed in ("", " éICH ", "éiche groß", '"große é', "47"):
        assert offer(caller, ROW, "pk", typed) == {"values": ["4711"], "total": 1, "hasMore": False}
    assert offer(caller, ROW, "pk", "too") == {"values": [], "total": 0, "hasMore": False}
    label = Label.objects.create()
    assert values(caller, "django://tools/label/{pk}", "pk", str(label.pk)[:12]) == [str(label.pk)]


def test_at_most_100(caller, each_policy, review):
    Item.objects.bulk_create(Item(name="oak") for _ in range(101))
    shelf = Shelf.objects.create(name="oak")
    for ref, name in ((ROW, "pk"), ("review", "row")):
        found = offer(caller, ref, name, "oak")
        assert (len(found["values"]), found["hasMore"], "total" in found) == (100, True, False)
    assert uri(shelf) in found["values"]


@pytest.mark.parametrize("policy", POLICIES)
def test_earlier_arguments_narrow_later_ones(caller, review, policy):
    expose(Item, uri=OWN, policy=POLICIES[policy])
    expose(Seat, policy=POLICIES[policy])
    top, low, vault = (Shelf.objects.create(slug=slug) for slug in ("top", "low", "vault"))
    one, *_ = (Item.objects.create(shelf=shelf) for shelf in (top, low, low, None))
    Item.objects.create(shelf=vault, shown=False)
    assert values(caller, OWN, "shelf__slug", "") == ["low", "top"]
    assert values(caller, OWN, "shelf__slug", "T") == ["top"]
    assert values(caller, OWN, "pk", "", shelf__slug=" top ") == [str(one.pk)]
    assert values(caller, OWN, "pk", "", shelf__slug="vault") == []
    assert values(caller, OWN, "shelf__slug", "", pk="abc") == []
    assert values(caller, "review", "row", "shop://shelves/t") == [
        f"shop://shelves/top/items/{one.pk}"
    ]
    Seat.objects.bulk_create([Seat(line="a", number=1), Seat(line="b", number=2)])
    assert values(caller, "django://tools/seat/{line},{number}", "number", "", line="b") == ["2"]


def test_a_title_that_is_hidden_finds_nothing(caller, review):
    class NoName(Policy):
        def fields(self, request, obj):
            return ["text"]

    expose(Item, policy=NoName())
    Item.objects.create(name="secret")
    assert values(caller, ROW, "pk", "secret") == values(caller, "review", "row", "secret") == []


def test_a_computed_title_is_found_by_the_searched_fields(caller):
    options = {"fields": ["name", "heading"], "title_field": "heading", "search_fields": ["name"]}
    expose(Item, heading=lambda self, obj: obj.name.upper(), **options)
    item, _ = Item.objects.create(name="oak"), Item.objects.create(name="elm")
    assert values(caller, ROW, "pk", "OA") == [str(item.pk)]


def test_prompt_arguments_despite_a_missing_table(caller, exposed, review):
    expose(Ghost)
    item = Item.objects.create(pk=4711, name="Oak")
    Item.objects.create(pk=4712, name="Oak", shown=False)
    for typed in ("", "oa", "django://to", "DJANGO://tools/item/47", "django://tools/item/oak"):
        assert values(caller, "review", "row", typed) == [uri(item)], typed
    assert values(caller, "review", "tone", " W") == ["warm"]
    assert values(caller, "review", "brief", "f") == ["false"]


def test_a_sites_own_completer(caller, exposed):
    item, _ = Item.objects.create(), Item.objects.create(shown=False)
    complete = {
        "city": lambda request, text, known: [f"{known['land']}-{text}", 7],
        "land": lambda request, text, known: Item.objects.all(),
    }
    template = "geo://{land}/{city}"
    resource(template, policy=SignedIn(), complete=complete)(lambda request, land, city: "")
    assert values(caller, template, "city", "b", land="de") == ["de-b", "7"]
    assert values(caller, template, "land", "") == [uri(item)]


@pytest.mark.parametrize(
    ("ref", "name", "value"),
    [
        ("django://tools/shelf/{pk}", "pk", ""),
        ("django://no/such/{pk}", "pk", ""),
        (ROW, "private", ""),
        (ROW, "pk", "\0"),
        ("review", "row", "x" * 2000),
        ("review", "nothing", ""),
        ("nothing", "row", ""),
    ],
)
def test_a_bad_request_is_invalid_params(caller, review, ref, name, value):
    expose(Item)
    expose(Shelf, policy=type("No", (Policy,), {"has_access": lambda *_: False})())
    with pytest.raises(CallError) as raised:
        offer(caller, ref, name, value)
    assert raised.value.code == -32602
