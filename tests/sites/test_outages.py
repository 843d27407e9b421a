import httpx
import pytest
from mcp.client.subscriptions import ResourceUpdated

from tests.harness import PostgreSQL, mcp_client
from tests.sites.awkward.launch import awkward_site, seed
from tests.test_main_job import next_event, read

pytestmark = [pytest.mark.e2e, pytest.mark.anyio]

MINE = "django://awkward/memo/1"


def try_read(url, token):
    message = {"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": MINE}}
    return httpx.post(url, json=message, headers={"Authorization": f"Bearer {token}"})


def assert_unavailable(reply):
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "5")
    assert "database is unavailable" in reply.json()["error"]["message"]
    assert "mcp_resources_" not in reply.text


@pytest.mark.parametrize("max_age", [0, 600])
async def test_one_server_outlives_a_missing_migration_and_a_database_restart(max_age):
    with PostgreSQL() as database:
        databases = {"default": database.create_database() | {"CONN_MAX_AGE": max_age}}
        with awkward_site(databases) as site:
            url = f"{site.url}/api/mcp"
            assert_unavailable(try_read(url, "mcp_anything"))
            token, _ = seed(site)

            async with (
                mcp_client(url, token) as ann,
                ann.listen(resource_subscriptions=[MINE]) as changes,
            ):
                database.stop()
                assert_unavailable(try_read(url, token))
                database.start()
                # Each thread may first have to find out that the connection it kept is dead.
                assert any(try_read(url, token).status_code == 200 for _ in range(10))
                await ann.call_tool("rewrite", {"number": 1, "text": "Back"})
                assert await next_event(changes) == ResourceUpdated(uri=MINE)
                assert (await read(ann, MINE))["title"] == "Back"
