"""Each official client makes the same visit to the demo, over HTTP and over stdio."""

import asyncio
import json
import os
import sqlite3
import sys
from contextlib import AsyncExitStack, closing
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.shared.exceptions import MCPError

from tests.clients.installed import NODE_MODULES, node, python_with_client_1
from tests.harness import mcp_client
from tests.harness.processes import ROOT, run

HERE = Path(__file__).parent
ORDER = "django://shop/order/17"  # Alice's, and awaiting payment.
HIDDEN = "django://shop/order/18"  # Bob's.


@pytest.fixture(params=["http", "stdio"])
def server(request, demo):
    """How a client reaches the demo as Alice."""
    if request.param == "http":
        yield {"url": demo.mcp_url, "token": demo.token("alice")}
    else:
        yield stdio_command(demo)
    with closing(sqlite3.connect(demo.data_dir / "db.sqlite3", timeout=20)) as database, database:
        database.execute("UPDATE shop_order SET status = 'pending' WHERE number = 'FS-1017'")


def stdio_command(demo):
    return {
        "command": sys.executable,
        "args": [str(ROOT / "manage.py"), "mcp_stdio", "--user", "alice"],
        "env": {"DEMO_DATA_DIR": str(demo.data_dir)},
    }


def check(seen):
    assert {ORDER, "django://shop/order", "shop://shipping-states"} <= set(seen["resources"])
    assert HIDDEN not in seen["resources"]
    assert "notes://projects/{project__slug}/notes/{pk}" in seen["templates"]
    assert {"describe", "search", "fetch", "query", "aggregate"} < set(seen["tools"])
    assert "review_note" in seen["prompts"]
    assert seen["messages"] == ["resource", "text"]
    assert seen["completed"] == ["notes://projects/community-garden/notes/1"]
    assert seen["found"] == ORDER
    assert seen["refused"] == {"uri": HIDDEN}
    assert (seen["before"], seen["updated"], seen["after"]) == ("pending", ORDER, "cancelled")
    assert seen["errors"] == []


def visit(command, options, **more):
    options = json.dumps(options | {"order": ORDER, "hidden": HIDDEN})
    return json.loads(run([*command, options], timeout=90, **more).stdout)


def test_python_1(server):
    check(visit([python_with_client_1(), HERE / "python1.py"], server))


@pytest.mark.parametrize(
    ("library", "mode"), [("client", "auto"), ("client", "legacy"), ("sdk", "legacy")]
)
def test_typescript(server, library, mode):
    seen = visit(
        [node(library), HERE / "typescript.cjs"],
        server | {"library": library, "mode": mode},
        env=os.environ | {"NODE_PATH": str(NODE_MODULES)},
    )
    check(seen)
    if mode == "auto" and "command" in server:
        assert seen["ended"] == "graceful"


@pytest.mark.anyio
@pytest.mark.filterwarnings("ignore:.*2026-07-28")
@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_python_2(server, mode, revision, caplog):
    updates = asyncio.Queue()

    async def hear(message):
        if isinstance(message, types.ResourceUpdatedNotification):
            updates.put_nowait(message.params.uri)

    async def status():
        return json.loads((await client.read_resource(ORDER)).contents[0].text)["fields"]["status"]

    options = {"mode": mode, "message_handler": hear}
    if "url" in server:
        connection = mcp_client(**server, **options)
    else:
        connection = Client(
            stdio_client(StdioServerParameters(**server), sys.__stderr__), **options
        )
    async with connection as client, AsyncExitStack() as stack:
        assert client.protocol_version == revision
        resources = [one.uri for one in (await client.list_resources()).resources]
        note = next(uri for uri in resources if uri.startswith("notes://"))
        review = types.PromptReference(name="review_note")
        templates = (await client.list_resource_templates()).resource_templates
        prompt = await client.get_prompt("review_note", {"uri": note})
        completed = await client.complete(review, {"name": "uri", "value": "Watering rota"})
        found = await client.call_tool("search", {"query": "FS-1017"})
        with pytest.raises(MCPError) as refused:
            await client.read_resource(HIDDEN)
        seen = {
            "resources": resources,
            "templates": [one.uri_template for one in templates],
            "tools": [one.name for one in (await client.list_tools()).tools],
            "prompts": [one.name for one in (await client.list_prompts()).prompts],
            "messages": [one.content.type for one in prompt.messages],
            "completed": completed.completion.values,
            "found": found.structured_content["results"][0]["id"],
            "refused": refused.value.error.data,
            "before": await status(),
        }
        if mode == "legacy":
            await client.subscribe_resource(ORDER)
        else:
            events = await stack.enter_async_context(client.listen(resource_subscriptions=[ORDER]))
        await client.call_tool("cancel_order", {"number": "FS-1017"})
        with anyio.fail_after(20):
            updated = await updates.get() if mode == "legacy" else (await anext(events)).uri
        seen |= {"updated": updated, "after": await status()}
    check(seen | {"errors": caplog.messages})


@pytest.mark.anyio
async def test_python_2_takes_the_end_of_a_stdio_subscription_as_graceful(demo):
    transport = stdio_client(StdioServerParameters(**stdio_command(demo)), sys.__stderr__)
    before = set(psutil.Process().children())
    async with Client(transport) as client, client.listen(tools_list_changed=True) as events:
        [process] = set(psutil.Process().children()) - before
        process.terminate()
        with anyio.fail_after(20):
            assert [event async for event in events] == []  # An abrupt end raises.


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_python_2_shows_why_a_token_was_refused(demo, mode):
    with pytest.RaisesGroup(
        pytest.RaisesExc(MCPError, match="token"), flatten_subgroups=True, allow_unwrapped=True
    ):
        async with mcp_client(demo.mcp_url, "mcp_wrong", mode=mode):
            pass
