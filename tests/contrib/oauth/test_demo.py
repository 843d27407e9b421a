"""The official client against the demo, with a real browser at the consent page."""

import json
import re
import time
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.async_api import async_playwright

from tests.harness import require

pytestmark = pytest.mark.anyio


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@asynccontextmanager
async def browser_page():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=require("chromium"))
        yield await browser.new_page()
        await browser.close()


async def test_discovery_registration_consent_read_refresh_and_revocation(demo):
    storage, consents = Storage(), []
    callback = f"{demo.url}/callback"  # Only the browser's address matters.

    async def consent(url):
        consents.append(url)
        await page.goto(url)
        await page.fill("#id_username", "bob")
        await page.fill("#id_password", "bob")
        await page.keyboard.press("Enter")
        await page.get_by_role("button", name="Allow").press("Enter")
        await page.wait_for_url(re.compile(f"^{callback}"))

    async def result():
        return AuthorizationCodeResult(**dict(parse_qsl(urlsplit(page.url).query)))

    metadata = OAuthClientMetadata(client_name="Official", redirect_uris=[callback])
    provider = OAuthClientProvider(demo.mcp_url, metadata, storage, consent, result)
    async with (
        browser_page() as page,
        httpx2.AsyncClient(auth=provider, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(demo.mcp_url, http_client=http), cache=None) as client,
    ):

        async def projects():
            contents = (await client.read_resource("django://notes/project")).contents
            return {item["title"] for item in json.loads(contents[0].text)["items"]}

        assert await projects() == {"Balcony", "Community garden"}
        first = storage.tokens
        provider.context.token_expiry_time = time.time() - 1
        assert await projects() == {"Balcony", "Community garden"}
        assert storage.tokens.access_token != first.access_token
        assert storage.tokens.refresh_token != first.refresh_token
        [url] = consents
        assert "code_challenge_method=S256" in url

        await page.goto(f"{demo.url}/mcp/connect/")
        async with client.listen(resource_subscriptions=["django://notes/project"]) as stream:
            await page.get_by_role("button", name="Revoke Official").click()
            # Well before the sweep, which would end it anyway.
            with anyio.fail_after(15), suppress(SubscriptionLost):
                assert [event async for event in stream] == []

    headers = {"Authorization": f"Bearer {storage.tokens.access_token}"}
    assert httpx2.post(demo.mcp_url, json={}, headers=headers, trust_env=False).status_code == 401


STAFF_DELETE_A_CONNECTED_USER = """
from django.contrib.auth.models import Permission, User
from django.db import transaction
from tests.contrib.oauth.assistant import Assistant

with transaction.atomic():
    user, staff = User.objects.create_user("gone"), User.objects.get(username="editor")
    staff.user_permissions.add(Permission.objects.get(codename="delete_user"))
    assistant = Assistant(user, HTTP_HOST="localhost")
    assistant.refresh(assistant.sign_in(resource=None))
    assistant.code(resource=None)
    assistant.browser.force_login(staff)
    assistant.browser.post(f"/admin/auth/user/{user.pk}/delete/", {"post": "yes"})
    print(User.objects.filter(username="gone").exists())
    transaction.set_rollback(True)
"""


def test_staff_can_still_delete_a_user_who_has_connected(demo):
    assert demo.shell(STAFF_DELETE_A_CONNECTED_USER) == "False"


def test_the_demo_passes_its_checks(demo):
    assert "no issues" in demo.manage("check", "--fail-level", "WARNING").stdout
