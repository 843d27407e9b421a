"""The main job, on real Daphne with the official client."""

import json
import re

import anyio
import httpx
import pytest
from mcp.client.subscriptions import ResourcesListChanged, ResourceUpdated
from mcp.shared.exceptions import MCPError

from tests.harness import mcp_client

pytestmark = pytest.mark.anyio


async def read(client, uri):
    return json.loads((await client.read_resource(uri)).contents[0].text)


async def next_event(subscription, seconds=10):
    with anyio.move_on_after(seconds):
        return await anext(subscription)
    return None


async def test_two_users_each_see_only_their_own_orders(demo):
    async with (
        mcp_client(demo.mcp_url, demo.token("alice")) as alice,
        mcp_client(demo.mcp_url, demo.token("bob")) as bob,
    ):
        assert alice.protocol_version == "2026-07-28"
        orders = {}
        for name, client in (("alice", alice), ("bob", bob)):
            listed = (await client.list_resources()).resources
            orders[name] = {r.uri for r in listed if r.uri.startswith("django://shop/order/")}
            page = await read(client, "django://shop/order")
            assert {item["uri"] for item in page["items"]} == orders[name] != set()
        assert not orders["alice"] & orders["bob"]

        uri = min(orders["alice"])
        assert (await read(alice, uri))["fields"]["lines"][0]["uri"].startswith("django://shop/")
        with pytest.raises(MCPError) as refused:
            await bob.read_resource(uri)
        assert (refused.value.error.code, refused.value.error.data) == (-32602, {"uri": uri})


def rename_tag_in_the_admin(demo, key, name):
    with httpx.Client(base_url=demo.url) as browser:

        def submit(path, **fields):
            page = browser.get(path).text
            values = dict(re.findall(r'<input[^>]* name="(\w+)"[^>]* value="([^"]*)"', page))
            values = {k: v for k, v in values.items() if not k.startswith("_")}
            assert browser.post(path, data=values | fields).status_code == 302

        submit("/admin/login/", username="admin", password="admin")
        submit(f"/admin/blog/tag/{key}/change/", name=name)


async def test_saving_a_picked_model_in_the_admin_reaches_an_open_stream(demo):
    async with mcp_client(demo.mcp_url, demo.token("alice")) as client:
        tag = (await read(client, "django://blog/tag"))["items"][0]
        uri, key = tag["uri"], tag["uri"].rpartition("/")[2]
        async with client.listen(resource_subscriptions=[uri], resources_list_changed=True) as sub:
            rename_tag_in_the_admin(demo, key, "Renamed")
            try:
                events = [await next_event(sub), await next_event(sub)]
                assert ResourceUpdated(uri=uri) in events
                assert ResourcesListChanged() in events
                assert (await read(client, uri))["title"] == "Renamed"
            finally:
                rename_tag_in_the_admin(demo, key, tag["title"])
