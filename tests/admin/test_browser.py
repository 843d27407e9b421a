"""The picker in Chromium, on the demo."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import anyio
import pytest
from mcp.client.subscriptions import ResourcesListChanged
from mcp.shared.exceptions import MCPError
from playwright.sync_api import expect, sync_playwright

from tests.harness import Demo, Server, mcp_client, require

pytestmark = pytest.mark.e2e

OVERVIEW = "/admin/mcp_resources/exposure/"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    require("chromium")
    with Demo(tmp_path_factory.mktemp("picker")) as demo:
        yield demo


@contextmanager
def signed_in(site, username, path, **options):
    """A page under a policy that forbids anything inline or remote. A script's error fails it."""
    faults = []

    def restrict(route):
        response = route.fetch(max_redirects=0)
        policy = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}
        route.fulfill(response=response, headers=response.headers | policy)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=require("chromium")).new_page(**options)
        page.route("**/admin/mcp_resources/**", restrict)
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda note: "Content Security" in note.text and faults.append(note.text)
        )
        page.goto(site.url + path)
        page.fill("[name=username]", username)
        page.fill("[name=password]", username)
        page.press("[name=password]", "Enter")
        page.wait_for_url(site.url + path)
        yield page
        page.unroute_all(behavior="ignoreErrors")
    assert not faults


def pick_suppliers(site):
    with signed_in(site, "admin", OVERVIEW) as page:
        page.get_by_role("searchbox", name="Search").fill("suppl")
        expect(page.locator(".mcp-app tbody tr:visible")).to_have_count(1)
        page.get_by_role("link", name="Expose Suppliers").click()
        for field in ("Name", "Email"):
            page.get_by_role("checkbox", name=field, exact=True).check()
        expect(page.get_by_label("Use Name as the title")).to_be_checked()
        page.get_by_role("button", name="Add a condition").click()
        page.select_option("#id_conditions-0-field", label="Active")
        page.select_option("#id_conditions-0-value", label="Yes")

        for username, verdict in (("alice", "no rows"), ("admin", "2 rows")):
            page.get_by_label("Username:").fill(username)
            page.keyboard.press("Enter")
            expect(page.locator("#mcp-status")).to_contain_text(f"{username} would get {verdict}")
        expect(page.locator("#mcp-users option")).to_have_text(["admin"])

        page.get_by_label("Any signed-in user").check()
        expect(page.locator("#mcp-result")).to_be_empty()
        page.get_by_label("Username:").fill("alice")
        page.get_by_role("button", name="Preview", exact=True).click()
        page.get_by_role("button", name="Valley Growers").click()
        expect(page.get_by_role("button", name="Valley Growers")).to_be_focused()
        expect(page.locator("#mcp-document")).to_contain_text("growers@example.com")
        document = json.loads(page.inner_text("#mcp-document"))
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator(".messagelist")).to_contain_text("added successfully")
        return document


def create_token(site):
    with signed_in(site, "alice", "/mcp/connect/") as page:
        page.fill("#id_name", "My assistant")
        page.get_by_role("button", name="Create token").click()
        return page.inner_text("#new-token").strip()


@pytest.mark.anyio
async def test_from_picking_a_model_to_reading_it(site):
    async with (
        mcp_client(site.mcp_url, site.token("bob")) as bob,
        bob.listen(resources_list_changed=True) as stream,
    ):
        previewed = await anyio.to_thread.run_sync(pick_suppliers, site)
        with anyio.fail_after(10):
            assert await anext(stream) == ResourcesListChanged()
    assert previewed["fields"] == {"name": "Valley Growers", "email": "growers@example.com"}
    token = await anyio.to_thread.run_sync(create_token, site)
    async with mcp_client(site.mcp_url, token) as alice:
        assert (
            json.loads((await alice.read_resource(previewed["uri"])).contents[0].text) == previewed
        )


def in_a_thread(steps):
    # Playwright's plain API refuses a thread on which an earlier test left an event loop.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(steps).result()


def test_by_keyboard_and_without_javascript(site):
    def tab_to(page, selector):
        for _ in range(150):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        raise AssertionError(f"Tab never reached {selector}")

    def steps():
        path = f"{OVERVIEW}add/?model=auth.group"
        with signed_in(site, "admin", path, java_script_enabled=False) as page:
            tab_to(page, "[name=fields][value=name]")
            page.keyboard.press("Space")
            tab_to(page, "[name=policy]")
            page.keyboard.press("ArrowUp")
            tab_to(page, "[name=_preview]")
            page.keyboard.press("Enter")
            expect(page.locator("#mcp-status")).to_contain_text("admin would get")
            tab_to(page, "[name=_save]")
            page.keyboard.press("Enter")
            expect(page.get_by_label("Yes, make it public")).to_be_focused()
            page.keyboard.press("Space")
            page.keyboard.press("Enter")
            expect(page.locator(".mcp-app tr", has_text="auth.group")).to_contain_text("Public")

    in_a_thread(steps)


def test_lines_are_added_past_the_blank_ones(site):
    def steps():
        with signed_in(site, "admin", "/admin/mcp_resources/prompt/add/") as page:
            page.fill("#id_name", "many")
            page.fill("#id_text", "{a} {b} {c} {d} {e}")
            for name in "abcde":
                page.get_by_role("button", name="Add an argument").click()
                page.keyboard.type(name)
            page.get_by_role("button", name="Save and continue editing").click()
            expect(page.locator(".messagelist")).to_contain_text("added successfully")
            expect(page.locator(".mcp-row:visible")).to_have_count(5)

    in_a_thread(steps)


@pytest.mark.anyio
async def test_another_process_obeys_within_a_second(site):
    def switch_off():
        with signed_in(site, "admin", f"{OVERVIEW}blog.tag/change/") as page:
            page.get_by_label("Switched on").uncheck()
            anyio.from_thread.run(client.read_resource, "django://blog/tag")
            page.get_by_role("button", name="Save", exact=True).click()
            expect(page.locator(".messagelist")).to_contain_text("changed successfully")
            time.sleep(1)

    with Server(env=site.env) as other:
        async with mcp_client(other.mcp_url, site.token("bob")) as client:
            await anyio.to_thread.run_sync(switch_off)
            with pytest.raises(MCPError, match="not found"):
                await client.read_resource("django://blog/tag")
