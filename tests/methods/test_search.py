"""The tools that span families: search, describe and fetch."""

import json

import pytest
from django.db import connection
from django.db.models.functions import Length

from mcp_resources import resource
from mcp_resources.policies import Policy, SignedIn, Where
from mcp_resources.testing import CallError
from tests.methods.families import POLICIES, expose, refusal, titles, uri
from tests.methods.testapp.models import Ghost, Item, Label, Shelf


def hits(caller, query):
    return [hit["title"] for hit in caller.tool("search", query=query)["results"]]


def small(caller, tool, **arguments):
    """The result, which both kinds of client must get whole."""
    result = caller.call("tools/call", name=tool, arguments=arguments)
    [block] = result["content"]
    assert len(block["text"]) <= 40_000
    assert json.loads(block["text"]) == result["structuredContent"]
    return result["structuredContent"]


def test_search_and_fetch_have_chatgpts_shapes(caller, each_policy):
    item = Item.objects.create(name="Oak table")
    hidden = Item.objects.create(name="Oak secret", shown=False)
    found = small(caller, "search", query="oak")
    assert found == {"results": [{"id": uri(item), "title": "Oak table", "url": uri(item)}]}
    document = small(caller, "fetch", id=f" {uri(item)}\n")
    assert json.loads(document.pop("text")) == caller.read(uri(item))
    assert document == found["results"][0] | {"metadata": {"mimeType": "application/json"}}
    refused = refusal(caller, "fetch", id=uri(hidden))
    Item.objects.filter(shown=False).delete()
    assert refusal(caller, "fetch", id=uri(hidden)) == refused


def test_words_split_as_in_the_admin(caller):
    expose(Item, search_fields=["name", "^text", "=state", "shelf__name"])
    expose(Shelf, fields=["name"], title_field=None)
    Item.objects.create(name="red oak", text=" Über all", private="confidential")
    Item.objects.create(name="oak red", state="new", shelf=Shelf.objects.create(name="Attic"))
    Item.objects.create(name="pine", shelf=Shelf.objects.create(name="Vault", shown=False))
    for query, expected in {
        "  RED   oak ": ["oak red", "red oak"],
        '"red oak"': ["red oak"],
        "“red oak”": ["red oak"],
        "oak üBER": ["red oak"],
        "NEW attic": ["oak red"],
        "all": [],
        "ew": [],
        "vault": [],
        "confidential": [],
    }.items():
        assert hits(caller, query) == expected, query
    assert "query tool" in refusal(caller, "search", query=' "" ')
    assert "at most 20 words" in refusal(caller, "search", query="a " * 21)


def test_families_take_turns_and_more_leads_to_the_rest(caller, exposed):
    Item.objects.bulk_create(Item(name=f"oak {n}") for n in range(70))
    Shelf.objects.create(name="oak shelf")
    found = small(caller, "search", query="oak")
    assert len(found["results"]) == 50
    assert found["results"][1]["title"] == "oak shelf"
    [more] = found["more"]
    assert len(caller.rows(more)) == 70


ENGINES = {
    "queryset": lambda rows: rows.order_by(Length("name")),
    "sliced": lambda rows: Item.objects.order_by(Length("name"))[:500],
    "rows": lambda rows: sorted(Item.objects.all(), key=lambda row: len(row.name)),
    "ids": lambda rows: (str(row.pk) for row in Item.objects.order_by(Length("name"))),
}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_ranks_and_its_hidden_hits_leave_no_trace(caller, engine, policy):
    expose(Item, policy=POLICIES[policy], search=lambda self, r, rows, t: ENGINES[engine](rows))
    Item.objects.bulk_create(Item(name="h", shown=False) for _ in range(200))
    for name in ("bbb", "aa", "cccc"):
        Item.objects.create(name=name)
    assert hits(caller, "x") == ["aa", "bbb", "cccc"]
    assert "more" not in caller.tool("search", query="x")
    assert titles(caller, search="x", order_by=["name"]) == ["aa", "bbb", "cccc"]


def test_an_engine_does_not_serve_a_caller_who_is_denied_what_it_indexed(caller):
    expose(
        Item,
        search_fields=["name", "body"],
        get_fields=lambda self, request: ["name"],
        search=lambda self, request, rows, text: rows.filter(body__contains=text),
    )
    Item.objects.create(name="oak", body="secret")
    assert (hits(caller, "secret"), hits(caller, "oak")) == ([], ["oak"])


class Narrowing(Policy):
    def fields(self, request, obj):
        return None


def test_a_broken_family_sinks_no_other(caller, caplog):
    def broken(self, request, rows, text):
        raise RuntimeError("The index is down.")

    expose(Ghost, policy=Narrowing())
    expose(Item, search=broken)
    expose(Label, get_queryset=lambda self, r: Label.objects.filter(shown=Ghost.objects.exists()))
    expose(Shelf)
    Shelf.objects.create(name="oak")
    found = caller.tool("search", query="oak")
    assert [hit["title"] for hit in found["results"]] == ["oak"]
    assert found["failed"] == ["tools.ghost", "tools.item"]
    described = {one["family"]: one for one in caller.tool("describe")["families"]}
    assert "fields" in described["tools.shelf"]
    assert "error" in described["tools.ghost"]
    assert "The index is down." in caplog.text


def test_an_outage_is_not_an_empty_result(caller, monkeypatch):
    def lose_the_database(self, request, rows, text):
        monkeypatch.setattr(connection, "is_usable", lambda: False)
        with connection.wrap_database_errors:
            raise connection.Database.OperationalError

    expose(Item, search=lose_the_database)
    assert caller.post("tools/call", name="search", arguments={"query": "x"}).status_code == 503


def test_describe_gives_what_a_query_needs(caller):
    expose(Item, description="Things.", fields=["name", "price", "state", "shelf", "labels"])
    expose(Shelf)
    expose(Shelf, name="backroom", policy=type("No", (Policy,), {"has_access": lambda *_: False})())
    described = small(caller, "describe")
    assert described["time_zone"] == "UTC"
    item, shelf = described["families"]
    assert (item["family"], item["description"], shelf["title"]) == (
        "tools.item",
        "Things.",
        "Shelfs",
    )
    assert item["fields"]["price"] == {
        "type": "decimal",
        "label": "unit price",
        "help": "In euros.",
        "nullable": True,
        "ops": "eq ne in is_null lt lte gt gte range",
    }
    assert item["fields"]["state"]["choices"][0] == {"value": "new", "label": "Brand new"}
    assert item["fields"]["shelf"]["to"] == ["tools.shelf"]
    assert "labels" not in item["fields"]
    assert "backroom" not in json.dumps(described)
    assert refusal(caller, "describe", family="backroom") == refusal(
        caller, "describe", family="nothing"
    ).replace("nothing", "backroom")


def test_300_families_fit(caller):
    for number in range(300):
        expose(Item, name=f"family_{number}", policy=Where())
    Item.objects.create(name="木" * 100)
    described = small(caller, "describe")
    assert len(described["families"]) == 300
    assert '"family"' in described["note"]
    assert "price" in small(caller, "describe", family="family_299")["families"][0]["fields"]
    assert len(small(caller, "search", query="木" * 90)["results"]) == 50


def test_a_field_with_thousands_of_choices_fits(caller, monkeypatch):
    choices = [(str(number), "x" * 300) for number in range(2000)]
    monkeypatch.setattr(Item._meta.get_field("text"), "choices", choices)
    expose(Item)
    field = small(caller, "describe", family="item")["families"][0]["fields"]["text"]
    assert len(field["choices"]) + field["more_choices"] == 2000


def test_fetch_gives_a_long_text_in_parts(caller, exposed):
    @resource("shop://terms", policy=SignedIn())
    def terms(request):
        return 'é"\n' * 30_000

    item = Item.objects.create(body='"' * 100_000)
    for address in ("shop://terms", uri(item)):
        text, following = "", address
        while following:
            document = small(caller, "fetch", id=following)
            text, following = text + document["text"], document["metadata"].get("next")
        assert text == caller.call("resources/read", uri=address)["contents"][0]["text"]


@pytest.mark.parametrize(("mime_type", "kind"), [("image/png", "image"), ("font/woff", "resource")])
def test_fetch_attaches_a_file(caller, mime_type, kind):
    resource("shop://file", policy=SignedIn(), mime_type=mime_type)(lambda request: b"\xff")
    content = caller.call("tools/call", name="fetch", arguments={"id": "shop://file"})["content"]
    assert [block["type"] for block in content] == ["text", kind]


def test_an_unknown_tool_is_a_protocol_error(caller):
    with pytest.raises(CallError) as raised:
        caller.tool("nothing")
    assert raised.value.code == -32602
