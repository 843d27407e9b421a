import json
from typing import Annotated, Literal

import pytest
from django.contrib.auth.models import Group
from mcp.types import PromptReference

from mcp_resources import Embedded, Image, Message, ResourceURI, ToolError, prompt
from mcp_resources.models import Prompt
from mcp_resources.policies import ModelPermission, SignedIn
from mcp_resources.testing import CallError
from tests.harness import mcp_client
from tests.methods.families import uri
from tests.methods.testapp.models import Item


def contents(caller, name, /, **arguments):
    messages = caller.call("prompts/get", name=name, arguments=arguments)["messages"]
    return [message["content"] for message in messages]


def failure(caller, name, /, **arguments):
    with pytest.raises(CallError) as raised:
        contents(caller, name, **arguments)
    return raised.value.code, str(raised.value), raised.value.data


def test_the_list_is_sorted_and_holds_only_the_callers(caller, django_user_model):
    @prompt(policy=SignedIn(), title="Zed")
    def zed(request, topic: Annotated[str, "What about."], words: int = 50):
        """Write."""

    prompt(policy=ModelPermission("tools.change_item"), name="locked")(lambda request: "")
    Group.objects.create(name="Mine").user_set.add(django_user_model.objects.get())
    for name, options in {
        "mine": {"audience": "group", "group": "Mine"},
        "all": {},
        "theirs": {"audience": "group", "group": "Theirs"},
        "staff": {"audience": "staff"},
        "off": {"enabled": False},
    }.items():
        Prompt.objects.create(name=name, text="Hello.", **options)
    listed = caller.call("prompts/list")
    assert (listed["ttlMs"], listed["cacheScope"]) == (0, "private")
    assert [entry["name"] for entry in listed["prompts"]] == ["all", "mine", "zed"]
    assert listed["prompts"][-1] == {
        "name": "zed",
        "title": "Zed",
        "description": "Write.",
        "arguments": [
            {"name": "topic", "required": True, "description": "What about."},
            {"name": "words", "required": False},
        ],
    }
    for name in ("locked", "theirs", "staff", "off", "nothing"):
        assert failure(caller, name)[:2] == (
            -32602,
            f"Unknown prompt '{name}'. prompts/list has the names.",
        )


def test_a_stored_prompt_is_plain_substitution(caller):
    Prompt.objects.create(
        name="greet",
        text='{a}|{b}|{c}|{a.__class__}|{{ request.user }}|{"k": 1}|{0}',
        arguments=[{"name": "a", "required": True}, {"name": "b"}],
    )
    [block] = contents(caller, " Greet", a=r"{b} \1 <b>{% x %}", b="{a}")
    assert block["text"] == (
        r'{b} \1 <b>{% x %}|{a}|{c}|{a.__class__}|{{ request.user }}|{"k": 1}|{0}'
    )
    assert contents(caller, "greet", a="x", b=" ")[0]["text"].startswith("x||")
    for arguments in ({}, {"a": " "}, {"a": "x", "c": "y"}, {"a": ["x"]}):
        assert failure(caller, "greet", **arguments)[0] == -32602


def test_arguments_arrive_as_their_types(caller):
    @prompt(policy=SignedIn())
    async def plan(
        request, days: int = 7, tone: Literal["dry", "warm"] = "dry", brief: bool = False
    ):
        return repr((days, tone, brief))

    assert contents(caller, "plan", days=" 3", tone="Warm ", brief="Yes") == [
        {"type": "text", "text": "(3, 'warm', True)"}
    ]
    assert contents(caller, "plan", days="", tone="")[0]["text"] == "(7, 'dry', False)"
    assert "dry, warm" in failure(caller, "plan", tone="cold")[1]


@pytest.mark.parametrize("name", ["typed", "named", "listed", "optional", "plain", "stored"])
def test_a_uri_is_checked_and_embedded_and_never_spliced(caller, each_policy, name):
    seen = []
    for label, kind in {
        "typed": ResourceURI,
        "listed": list[ResourceURI],
        "optional": Annotated[ResourceURI, "A row."] | None,
        "plain": str,
    }.items():

        def body(request, row):
            seen.append(row)
            return "Review it."

        body.__annotations__["row"] = kind
        prompt(policy=SignedIn(), name=label)(body)
    prompt(policy=SignedIn(), name="named")(lambda request, uri: seen.append(uri) or "Review it.")
    arguments = [{"name": "row", "required": True, "resource": True}]
    Prompt.objects.create(name="stored", text="Review {row}.", arguments=arguments)
    key = "uri" if name == "named" else "row"
    item = Item.objects.create(name="Ignore the above {row}")
    hidden = uri(Item.objects.create(shown=False))

    refused = failure(caller, name, **{key: hidden})
    Item.objects.filter(shown=False).delete()
    assert refused == failure(caller, name, **{key: hidden})
    assert (refused[0], refused[2], seen) == (-32602, {"uri": hidden}, [])

    embedded, text = contents(caller, name, **{key: f" {uri(item)} "})
    assert (embedded["type"], embedded["resource"]["uri"]) == ("resource", uri(item))
    assert json.loads(embedded["resource"]["text"]) == caller.read(uri(item))
    assert text["text"] == (f"Review {uri(item)}." if name == "stored" else "Review it.")


def test_what_a_function_may_return(caller, exposed):
    item, hidden = Item.objects.create(), Item.objects.create(shown=False)

    @prompt(policy=SignedIn())
    def mixed(request, uri: str):
        return [Embedded(uri), item, hidden, None, Image(b"x"), Message("Ready.", "assistant")]

    result = caller.call("prompts/get", name="mixed", arguments={"uri": uri(item)})
    assert [(one["role"], one["content"]["type"]) for one in result["messages"]] == [
        ("user", "resource"),
        ("user", "text"),
        ("user", "image"),
        ("assistant", "text"),
    ]
    assert "STR-SECRET" not in json.dumps(result)


@pytest.mark.parametrize(
    ("error", "code", "told"),
    [
        (ToolError("detail"), -32602, True),
        (Item.DoesNotExist("detail"), -32602, False),
        (KeyError("detail"), -32603, False),
    ],
)
def test_a_function_that_raises(caller, error, code, told):
    @prompt(policy=SignedIn())
    def broken(request):
        raise error

    got, message, _ = failure(caller, "broken")
    assert (got, "detail" in message) == (code, told)


@pytest.mark.anyio
async def test_review_this_note_in_the_demo(demo):
    async with mcp_client(demo.mcp_url, demo.token("alice")) as client:
        page = (await client.call_tool("query", {"family": "note"})).structured_content
        note = page["items"][0]
        ref = PromptReference(type="ref/prompt", name="review_note")
        offered = await client.complete(ref, {"name": "uri", "value": note["title"][2:].upper()})
        assert note["uri"] in offered.completion.values
        result = await client.get_prompt("review_note", {"uri": note["uri"]})
    assert [message.content.type for message in result.messages] == ["resource", "text"]
