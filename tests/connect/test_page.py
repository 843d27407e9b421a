import json
import re
import shlex
import tomllib
from datetime import timedelta
from types import ModuleType
from uuid import uuid4

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group
from django.contrib.auth.views import LoginView
from django.contrib.sessions.models import Session
from django.http import HttpResponseNotFound
from django.test import Client
from django.urls import include, path, re_path
from django.utils import timezone, translation

from mcp_resources import ModelResource, register, testing, tool
from mcp_resources.connect import clients
from mcp_resources.models import Token
from mcp_resources.policies import ModelPermission, Owner, SignedIn
from tests.harness.docs import examples

PAGE = "/mcp/connect/"


@pytest.fixture
def alice(registry, django_user_model, client):
    user = django_user_model.objects.create_user("alice")
    user.groups.create(name="<i>Growers</i>")
    Group.objects.create(name="Managers")

    @register(Group)
    class Groups(ModelResource):
        fields = ["name"]
        title_field = "name"
        policy = Owner("user")

    @register(Group)
    class Hidden(ModelResource):
        name = "auth.hidden"
        description = "For managers only."
        fields = ["name"]
        policy = ModelPermission()

    @register(django_user_model)
    class People(ModelResource):
        fields = ["username"]
        policy = SignedIn()

    client.force_login(user)
    return user


def create(client, **changes):
    return client.post(PAGE, {"name": "Laptop", "days": 90, "nonce": uuid4()} | changes)


def secret_in(response):
    return re.search(r'id="new-token">([^<]+)<', response.text)[1]


def assistant(secret):
    return testing.Client(headers={"Authorization": f"Bearer {secret}"})


def use_urls(settings, *patterns):
    urls = ModuleType("urls")
    urls.urlpatterns = [path("", include("mcp_resources.urls")), *patterns]
    settings.ROOT_URLCONF = urls


def test_it_shows_what_this_user_can_see_and_no_more(client, alice):
    @tool(policy=SignedIn())
    def water_plants(request) -> str:
        """Opens the tap."""

    @tool(policy=ModelPermission("auth.change_group"))
    def dismiss(request) -> str:
        """For managers only."""

    page = client.get(PAGE, {"family": "auth.group"}).text
    assert "&lt;i&gt;Growers" in page
    assert "Opens the tap." in page
    for hidden in ("Managers", "managers", "auth.hidden"):
        assert hidden not in page
    assert "Growers" not in client.get(PAGE, {"family": "auth.hidden"}).text


def test_a_new_token_works_and_is_kept_nowhere(client, alice):
    response = create(client, name="  Laptop ", days=7)
    secret = secret_in(response)
    assert len(assistant(secret).rows("django://auth/group")) == 1
    token = Token.objects.get()
    assert (token.name, token.families) == ("Laptop", None)
    assert timedelta(days=6) < token.expires_at - timezone.now() <= timedelta(days=7)

    assert "no-store" in response["Cache-Control"]
    assert f"Authorization: Bearer {secret}" in response.text
    stored = [list(Token.objects.values()), Session.objects.get().get_decoded(), client.cookies]
    later = client.get(PAGE).text
    assert secret not in f"{stored}{later}"
    assert "Laptop" in later
    assert "Never" not in later


def test_a_reload_makes_no_second_token(client, alice):
    nonce = re.search(r'name="nonce" value="([^"]+)"', client.get(PAGE).text)[1]
    secret = secret_in(create(client, nonce=nonce))
    again = client.get(create(client, nonce=nonce)["Location"]).text
    assert "already created" in again
    assert secret not in again
    assert nonce not in again
    assert Token.objects.count() == 1


def test_a_limited_token_reads_only_its_families(client, alice):
    response = create(client, families=["auth.group"])
    assert re.findall(r'id="family-([^"]+)"', response.text) == ["auth.group"]
    limited = assistant(secret_in(response))
    assert limited.can_read("django://auth/group")
    assert not limited.can_read("django://auth/user")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "  "}, "required"),
        ({"name": "x" * 101}, "at most 100"),
        ({"name": "a\0b"}, "Null characters"),
        ({"days": 365}, "valid choice"),
        ({"families": ["auth.hidden"]}, "valid choice"),
        ({"families": ["auth.gone"]}, "valid choice"),
        ({"nonce": ""}, "Reload the page"),
    ],
)
def test_a_bad_form_makes_no_token(client, alice, changes, message):
    assert message in create(client, **changes).text
    assert not Token.objects.exists()


def test_users_revoke_their_own_tokens_only(client, alice, admin_user):
    mine, theirs = testing.Client(alice), testing.Client(admin_user)
    assert f"/tokens/{theirs.token.pk}/" not in client.get(PAGE).text
    assert client.post(f"{PAGE}tokens/{theirs.token.pk}/revoke/").status_code == 404
    assert client.post(f"{PAGE}tokens/{'9' * 40}/revoke/").status_code == 404
    assert client.get(f"{PAGE}tokens/{mine.token.pk}/revoke/").status_code == 405
    assert "is revoked" in client.post(f"{PAGE}tokens/{mine.token.pk}/revoke/", follow=True).text
    assert [one.post("resources/list").status_code for one in (mine, theirs)] == [401, 200]


def test_a_token_cannot_be_used_to_make_another(alice):
    _, secret = Token.objects.issue(alice, name="Limited", families=["auth.group"])
    assert create(Client(headers={"Authorization": f"Bearer {secret}"})).status_code == 302
    assert Token.objects.count() == 1


def test_a_user_who_may_not_connect_can_still_revoke(client, alice, settings):
    token, _ = Token.objects.issue(alice, name="Old")
    settings.MCP_RESOURCES = {"CONNECT_POLICY": ModelPermission("auth.view_group")}
    assert create(client).status_code == 403
    action = f"{PAGE}tokens/{token.pk}/revoke/"
    assert action in client.get(PAGE).text
    client.post(action)
    assert not Token.objects.active().exists()


def test_it_protects_itself_without_middleware(alice, settings):
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if re.search("Session|Auth", name)]
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(alice)
    assert browser.get(PAGE)["X-Frame-Options"] == "DENY"
    assert create(browser).status_code == 403


ADMIN = path("back-office/", admin.AdminSite(name="office").urls)
LOGIN = path("accounts/login/", LoginView.as_view())
CATCH_ALL = re_path(r"^(.*)$", lambda request, rest: HttpResponseNotFound())


@pytest.mark.parametrize(
    ("patterns", "login_url", "expected"),
    [
        ([ADMIN], None, "/back-office/login/"),
        ([ADMIN, CATCH_ALL], None, "/back-office/login/"),
        ([ADMIN, LOGIN], None, "/accounts/login/"),
        ([ADMIN], "https://sso.test/", "https://sso.test/"),
    ],
)
def test_visitors_are_sent_to_a_login_page_that_exists(
    client, settings, patterns, login_url, expected
):
    use_urls(settings, *patterns)
    settings.LOGIN_URL = login_url or settings.LOGIN_URL
    assert client.get(PAGE)["Location"].partition("?next=")[0] == expected


def test_with_no_login_page_visitors_are_told(client, settings):
    use_urls(settings)
    response = client.get(PAGE)
    assert (response.status_code, "Sign in first" in response.text) == (403, True)


@pytest.mark.parametrize("token", ["mcp_a-b_c", None])
def test_every_set_up_parses_and_holds_the_url(token):
    url = "https://site.test/it's/mcp"
    texts = {one.client: one.text for one in clients.setups('My "site"; $(x).org', url, token)}
    key = "my-site-x-org"
    headers = {"Authorization": f"Bearer {token}"} if token else None
    add, server = ["mcp", "add", "--transport", "http"], ["--scope", "user", key, url]
    header = ["--header", f"Authorization: Bearer {token}"] if token else []
    assert shlex.split(texts["Claude Code"]) == ["claude", *add, *server, *header]
    assert shlex.split(texts["Gemini CLI"]) == ["gemini", *add, *header, *server]
    for client, section in (("VS Code", "servers"), ("Cursor", "mcpServers")):
        entry = json.loads(texts[client])[section][key]
        assert (entry["url"], entry.get("headers")) == (url, headers)
    codex = tomllib.loads(texts["Codex"])["mcp_servers"][key]
    assert (codex["url"], codex.get("http_headers")) == (url, headers)
    if token:
        bridge = json.loads(texts["Claude Desktop"])["mcpServers"][key]
        assert url in bridge["args"]
        assert bridge["env"] == {"AUTH_HEADER": f"Bearer {token}"}
    else:
        assert texts["ChatGPT"] == texts["Claude Desktop and claude.ai"] == url


def test_the_manual_gives_the_same_set_up_as_the_page():
    made = clients.setups("example", "https://example.com/mcp", clients.PLACEHOLDER)
    for language, parse, names in (
        ("sh", shlex.split, ["Claude Code", "Gemini CLI"]),
        ("json", json.loads, ["Claude Desktop", "VS Code", "Cursor"]),
        ("toml", tomllib.loads, ["Codex"]),
    ):
        written = [parse(block) for block in examples("clients.md", language=language)]
        assert written == [parse(one.text) for one in made if one.client in names]


def test_with_tokens_turned_off_none_can_be_made(client, alice, settings):
    session = "rest_framework.authentication.SessionAuthentication"
    settings.MCP_RESOURCES = {"AUTHENTICATION_CLASSES": [session]}
    assert "Create token" not in create(client).text
    assert not Token.objects.exists()


def test_it_follows_the_visitors_language(client, alice, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.locale.LocaleMiddleware"]
    with translation.override("en"):
        page = client.get(PAGE, headers={"Accept-Language": "he"}).text
    assert '<html lang="he" dir="rtl">' in page
