import shutil

import httpx
import pytest
from mcp.client.subscriptions import ResourceUpdated
from mcp.shared.exceptions import MCPError
from websockets.sync.client import connect

from tests.harness import mcp_client, sqlite_settings
from tests.sites.awkward.launch import awkward_site, seed
from tests.test_main_job import next_event, read

pytestmark = [pytest.mark.e2e, pytest.mark.anyio]

MINE, HIS = "django://awkward/memo/1", "django://awkward/memo/2"
PREFIXED = {
    "daphne-tuned": ("daphne", "tuned", {"args": ["--root-path", "/team"]}, "/team"),
    # uvicorn expects a proxy to have taken the prefix off.
    "uvicorn-tuned": ("uvicorn", "tuned", {"args": ["--root-path", "/team"]}, ""),
    "uvicorn-stock": ("uvicorn", "stock", {"args": ["--root-path", "/team"]}, ""),
    "gunicorn": ("gunicorn", "synchronous", {"env": {"SCRIPT_NAME": "/team"}}, "/team"),
}


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    path = tmp_path_factory.mktemp("awkward") / "seeded.sqlite3"
    return path, seed(awkward_site({"default": sqlite_settings(path)}))


def copy_of(seeded, path):
    shutil.copy(seeded[0], path)
    return sqlite_settings(path)


@pytest.mark.parametrize("deployment", PREFIXED)
async def test_the_main_job_works_under_every_awkward_setting(seeded, tmp_path, deployment):
    kind, app, options, prefix = PREFIXED[deployment]
    databases = {"default": copy_of(seeded, tmp_path / "db")}
    with awkward_site(databases, kind, app, **options) as site:
        url = f"{site.url}{prefix}/api/mcp"
        refused = httpx.post(url, json={})
        assert (refused.status_code, refused.headers["X-Seen"]) == (401, "False")
        assert "WWW-Authenticate" in refused.headers
        own_page = httpx.get(f"{site.url}{prefix}/home/")
        assert own_page.headers["Location"] == "/accounts/login/?next=/team/home/"

        german = {"Accept-Language": "de"}
        async with mcp_client(url, seeded[1][0], headers=german) as ann:
            listed = (await ann.list_resources()).resources
            assert [entry.uri for entry in listed] == ["django://awkward/memo", MINE]
            assert listed[1].annotations.last_modified[-6:] in ("-05:00", "-06:00")
            assert (await read(ann, MINE))["labels"] == {"urgent": "Ja"}
            with pytest.raises(MCPError):
                await ann.read_resource(HIS)
            by_day = {"family": "memo", "group_by": "changed", "period": "day"}
            groups = (await ann.call_tool("aggregate", by_day)).structured_content["groups"]
            assert [group["value"] for group in groups] == [1]

            if kind != "gunicorn":
                async with ann.listen(resource_subscriptions=[MINE, HIS]) as changes:
                    await ann.call_tool("rewrite", {"number": 1, "text": "New"})
                    assert await next_event(changes) == ResourceUpdated(uri=MINE)
        if app == "tuned":
            with connect(f"ws://127.0.0.1:{site.port}{prefix}/echo", proxy=None) as socket:
                socket.send("Hello")
                assert socket.recv(timeout=10) == "Hello"
        assert "Traceback" not in site.log


async def test_a_lagging_replica_delays_neither_hints_nor_revocations(seeded, tmp_path):
    # The replica is a copy that never catches up.
    databases = {name: copy_of(seeded, tmp_path / name) for name in ("default", "replica")}
    with awkward_site(databases) as site:
        url, token = f"{site.url}/api/mcp", seeded[1][0]
        async with (
            mcp_client(url, token) as ann,
            ann.listen(resource_subscriptions=[MINE]) as changes,
        ):
            await ann.call_tool("rewrite", {"number": 1, "text": "New"})
            assert await next_event(changes) == ResourceUpdated(uri=MINE)
            assert (await read(ann, MINE))["title"] == "For ann"
        site.shell("from mcp_resources.models import Token; Token.objects.all().delete()")
        reply = httpx.post(url, json={}, headers={"Authorization": f"Bearer {token}"})
        assert reply.status_code == 401
