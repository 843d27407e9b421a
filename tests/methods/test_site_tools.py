from __future__ import annotations

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING

import jsonschema
import pytest
from django.core import checks
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import IntegrityError, transaction

from mcp_resources import Audio, Embedded, Image, ToolError, tool
from mcp_resources.policies import ModelPermission, SignedIn
from mcp_resources.testing import CallError
from tests.harness.docs import run_examples
from tests.methods.families import refusal, uri
from tests.methods.testapp.models import Item, Shelf

if TYPE_CHECKING:
    from django.http import HttpRequest


@dataclass
class Line:
    price: Decimal
    due: dt.date | None = None


def result_of(caller, value):
    tool(policy=SignedIn(), name="give")(lambda request: value)
    result = caller.call("tools/call", name="give")
    return {key: result[key] for key in ("content", "structuredContent") if key in result}


def text(value):
    return {"type": "text", "text": value}


def test_the_list_has_portable_schemas_and_only_the_callers_tools(caller):
    @tool(policy=SignedIn(), idempotent=True)
    def bill(request: HttpRequest, lines: list[Line], note: str | None = None) -> HttpRequest:
        """Bill them."""
        return {"lines": lines, "note": note}

    tool(policy=ModelPermission("tools.change_item"), name="locked")(lambda request: None)
    tools = {entry["name"]: entry for entry in caller.call("tools/list")["tools"]}
    assert list(tools) == ["aggregate", "bill", "describe", "fetch", "query", "search"]
    for name, entry in tools.items():
        schema = entry["inputSchema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        jsonschema.Draft7Validator.check_schema(schema)
        assert schema["type"] == "object"
        assert "anyOf" not in schema
        assert "'$" not in str(schema)
        assert all("type" in one for one in schema["properties"].values())
        assert 0 < len(entry["description"]) < 2000
        assert entry["annotations"]["readOnlyHint"] is (name != "bill")
    lines = [{"price": "19.90", "due": "2026-03-05"}]
    jsonschema.validate({"lines": lines}, tools["bill"]["inputSchema"])
    assert caller.tool("bill", lines=lines) == {"lines": lines, "note": None}
    assert "lines[0].due" in refusal(caller, "bill", lines=[{"price": 1, "due": "soon"}])
    with pytest.raises(CallError, match="Unknown tool 'locked'"):
        caller.tool("locked")


def test_a_tool_without_a_policy_is_a_check_error_and_is_not_served(caller):
    tool(name="open")(lambda request: None)
    assert "mcp_resources.E006" in [
        message.id for message in checks.run_checks(databases=["default"])
    ]
    with pytest.raises(CallError, match="Unknown tool"):
        caller.tool("open")


@pytest.mark.parametrize(
    ("value", "content", "structured"),
    [
        (None, [text("Done.")], None),
        ("{x} <b>", [text("{x} <b>")], None),
        (False, [text("false")], {"result": False}),
        ([Decimal("1.50")], [text('["1.50"]')], {"result": ["1.50"]}),
        ({"n": 2**60}, [text(f'{{"n":"{2**60}"}}')], {"n": str(2**60)}),
        (Image(b"x"), [{"type": "image", "data": "eA==", "mimeType": "image/png"}], None),
        (
            ["Hear", Audio(b"x"), {"a": 1}],
            [
                text("Hear"),
                {"type": "audio", "data": "eA==", "mimeType": "audio/wav"},
                text('{"a":1}'),
            ],
            {"a": 1},
        ),
        (
            Embedded("a://b", "c"),
            [
                {
                    "type": "resource",
                    "resource": {"uri": "a://b", "mimeType": "text/plain", "text": "c"},
                }
            ],
            None,
        ),
    ],
)
def test_each_kind_of_result(caller, value, content, structured):
    expected = {"content": content} | ({"structuredContent": structured} if structured else {})
    assert result_of(caller, value) == expected


def test_a_row_is_embedded_as_the_caller_reads_it(caller, exposed):
    item = Item.objects.create(private="confidential")
    [block] = result_of(caller, item)["content"]
    assert [block["resource"]] == caller.call("resources/read", uri=uri(item))["contents"]


def test_rows_in_data_follow_the_link_rule(caller, exposed):
    item, hidden = Item.objects.create(name="a"), Item.objects.create(shown=False)
    result = result_of(caller, {"all": Item.objects.all(), "one": hidden})
    assert result["structuredContent"] == {"all": [{"uri": uri(item), "title": "a"}], "one": None}


def swallow_a_database_error():
    with suppress(IntegrityError):
        Item.objects.create(name=None)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (ToolError("Sold out."), "Sold out."),
        (ValidationError({"name": "Too long."}), "name: Too long."),
        (PermissionDenied("detail"), "That does not exist, or you may not use it."),
        (Item.DoesNotExist("detail"), "That does not exist, or you may not use it."),
        (KeyError("detail"), "The tool failed"),
        (lambda: Item.objects.create(name=None), "The tool failed"),
        (swallow_a_database_error, "The tool failed"),
        (lambda: Embedded("django://tools/item/0"), "There is nothing at"),
    ],
)
def test_an_error_means_that_nothing_changed(caller, exposed, outcome, message):
    @tool(policy=SignedIn())
    def change(request):
        Shelf.objects.create()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome()

    told = refusal(caller, "change")
    assert told.startswith(message)
    assert "detail" not in told
    assert not Shelf.objects.exists()


def test_an_async_tool_shares_the_transaction(caller):
    @tool(policy=SignedIn())
    async def add(request, fail: bool):
        await Shelf.objects.acreate(name=str(fail))
        if fail:
            raise ToolError("No.")

    refusal(caller, "add", fail=True)
    caller.tool("add", fail=False)
    assert [shelf.name for shelf in Shelf.objects.all()] == ["False"]


@pytest.mark.django_db(transaction=True, databases="__all__")
def test_a_committed_change_is_never_reported_as_failed(caller, caplog):
    @tool(policy=SignedIn(), using="other")
    def add(request, fail: bool):
        Shelf.objects.using("other").create()
        transaction.on_commit(lambda: 1 / 0, using="other")
        if fail:
            raise ToolError("No.")
        return "Added."

    refusal(caller, "add", fail=True)
    assert caller.tool("add", fail=False) == [text("Added.")]
    assert Shelf.objects.using("other").count() == 1
    assert "on_commit" in caplog.text


def test_the_manuals_examples(caller):
    run_examples("tools.md", Item=Item)
    table = Item.objects.create(name="Oak table", count=1, price=10)
    Item.objects.create(name="Table", count=0)
    found = caller.tool("search", query="table")["results"]
    assert [hit["title"] for hit in found] == ["Table", "Oak table"]

    Item.objects.filter(pk=table.pk).update(owner=caller.token.user)
    assert caller.tool("restock", name="oak table", count="2", due="5 March 2026") == {
        "item": {"uri": uri(table), "title": "Oak table"},
        "count": 3,
    }
    assert "no item" in refusal(caller, "restock", name="Table", count=1)

    result = caller.call("prompts/get", name="advertise", arguments={"item": uri(table)})
    assert [message["content"]["type"] for message in result["messages"]] == ["resource", "text"]
    ref, argument = {"type": "ref/prompt", "name": "advertise"}, {"name": "channel", "value": "r"}
    offered = caller.call("completion/complete", ref=ref, argument=argument)
    assert offered["completion"]["values"] == ["radio"]
