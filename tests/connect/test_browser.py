import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness import manage, require

pytestmark = pytest.mark.e2e

BARE_SITE = """
import sys

for extra in ("oauth2_provider", "oauthlib", "guardian", "wagtail", "channels_redis", "daphne"):
    sys.modules[extra] = None
SECRET_KEY, STATIC_URL, ALLOWED_HOSTS, ROOT_URLCONF = "x", "/static/", ["*"], "bare_urls"
INSTALLED_APPS = [
    "django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "mcp_resources"
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
"""
VISIT = """
import uuid
from django.core.management import call_command
from django.test import Client

call_command("migrate", verbosity=0)
browser = Client()
browser.force_login(User.objects.create_user("alice"))
print(browser.post("/mcp/connect/", {"name": "A", "days": 7, "nonce": uuid.uuid4()}).text)
"""


def test_the_page_needs_no_admin_and_no_extra(tmp_path):
    (tmp_path / "bare.py").write_text(BARE_SITE)
    (tmp_path / "bare_urls.py").write_text(
        'from django.urls import *\nurlpatterns = [path("", include("mcp_resources.urls"))]'
    )
    page = manage("shell", "-c", VISIT, settings="bare", env={"PYTHONPATH": tmp_path}).stdout
    assert 'id="new-token">mcp_' in page
    assert "Signed in as <strong>alice" in page


def test_by_keyboard_in_the_dark_under_a_strict_content_policy(demo):
    def strictly(route):
        response = route.fetch()
        policy = {"Content-Security-Policy": "default-src 'self'"}
        route.fulfill(response=response, headers=response.headers | policy)

    def status():
        headers = {"Authorization": f"Bearer {secret}"}
        message = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return httpx.post(demo.mcp_url, json=message, headers=headers, trust_env=False).status_code

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"))
        page = browser.new_page(
            color_scheme="dark", permissions=["clipboard-read", "clipboard-write"]
        )
        page.goto(f"{demo.url}/mcp/connect/")
        page.fill("#id_username", "alice")
        page.fill("#id_password", "alice")
        page.keyboard.press("Enter")
        expect(page.locator("body")).to_have_css("background-color", "rgb(18, 18, 18)")

        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.route("**/mcp/connect/", strictly, times=1)
        page.focus("#id_name")
        page.keyboard.type("By keyboard\n")
        secret = page.inner_text("#new-token")
        expect(page.locator("#new-token + button")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#new-token + button")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == secret
        assert [text for text in complaints if "Content Security" in text] == []
        assert status() == 200

        page.evaluate("localStorage.setItem('theme', 'light')")  # As the admin's switch does.
        page.reload()
        expect(page.get_by_role("status")).to_contain_text("already created")
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        page.get_by_role("button", name="Revoke By keyboard").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("revoked")
        assert status() == 401
