"""A site that had the toolkit before it had assistants."""

import sys
from types import ModuleType

import pytest
from django.http import HttpResponse
from django.urls import include, path
from oauth2_provider import urls as toolkit
from oauth2_provider.decorators import protected_resource
from oauth2_provider.models import AccessToken

from mcp_resources.contrib.oauth import oauth_settings
from mcp_resources.contrib.oauth.checks import check_oauth
from tests.contrib.oauth.assistant import ping, query_of
from tests.harness import manage
from tests.harness.docs import run_examples
from tests.harness.processes import ROOT, run

EXISTING = {"SCOPES": {"read": "Read"}, "ALLOWED_REDIRECT_URI_SCHEMES": ["https"]}


@pytest.fixture
def mount(settings, oauth):
    def mount(provider, *, ours_first=True):
        oauth(provider)
        patterns = [
            path("", include("mcp_resources.urls")),
            path("", include(toolkit)),
            path("api/", protected_resource()(lambda request: HttpResponse())),
        ]
        urls = ModuleType("urls")
        urls.urlpatterns = patterns if ours_first else patterns[::-1]
        settings.ROOT_URLCONF = urls

    return mount


def problems():
    return [message.id.removeprefix("mcp_resources.") for message in check_oauth()]


def test_the_helper_imports_nothing_of_django():
    code = "import sys, mcp_resources.contrib.oauth as o; o.oauth_settings(); print(*sys.modules)"
    assert "django" not in run([sys.executable, "-c", code], cwd=ROOT).stdout.split()


def test_existing_settings_stay_and_need_a_decision():
    with pytest.raises(TypeError, match="open_registration=True"):
        oauth_settings(EXISTING)
    with pytest.raises(TypeError, match="True or False"):
        oauth_settings(EXISTING, open_registration="False")
    assert oauth_settings(EXISTING, open_registration=True).items() >= EXISTING.items()
    closed = oauth_settings(EXISTING, open_registration=False)
    assert {key: value for key, value in closed.items() if "MCP" not in key} == EXISTING


def test_its_own_urls_answer_as_before(mount, assistant, client):
    mount(oauth_settings(EXISTING, open_registration=True))
    assert problems() == []
    theirs = client.get("/.well-known/oauth-authorization-server").json()
    assert (theirs["issuer"], theirs["scopes_supported"]) == ("http://testserver", ["read"])
    assert (
        client.get("/.well-known/oauth-protected-resource").json()["resource"] == theirs["issuer"]
    )
    assert client.post("/register/", {}, content_type="application/json").status_code == 404

    refused = assistant.browser.get(
        assistant.consent_url().replace("/mcp/oauth/authorize", "/authorize/")
    )
    assert query_of(refused)["error"] == "invalid_scope"


def test_tokens_do_not_cross_over(mount, assistant, client, alice, hours_ago):
    mount(oauth_settings(EXISTING, open_registration=True))
    ours = assistant.sign_in()["access_token"]
    application = AccessToken.objects.get().application
    AccessToken.objects.create(
        token="theirs", user=alice, application=application, scope="read", expires=hours_ago(-1)
    )

    def api(token):
        return client.get("/api/", headers={"Authorization": f"Bearer {token}"}).status_code

    assert (ping(ours).status_code, api(ours)) == (200, 403)
    assert (ping("theirs").status_code, api("theirs")) == (401, 200)
    assistant.browser.post(f"/mcp/connect/grants/{application.pk}/revoke/")
    assert (ping(ours).status_code, api("theirs")) == (401, 200)


def test_closed_registration_admits_only_known_clients(oauth, assistant, client):
    assistant.register()
    oauth(oauth_settings(open_registration=False))
    assert assistant.register().status_code == 404
    server = client.get("/.well-known/oauth-authorization-server/mcp/oauth").json()
    assert "registration_endpoint" not in server
    assert server["client_id_metadata_document_supported"] is False
    assert ping(assistant.sign_in()["access_token"]).status_code == 200


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        (EXISTING, "E061"),
        (oauth_settings(), "E062"),
        (oauth_settings({"SCOPES": {"mcp": ""}}, open_registration=False), "E064"),
        (
            oauth_settings(
                {"RESOURCE_SERVER_TOKEN_RESOURCE_VALIDATOR": None}, open_registration=False
            ),
            "E065",
        ),
    ],
)
def test_a_risky_set_up_is_a_check_error(mount, provider, expected):
    mount(provider)
    assert problems() == [expected]


def test_incomplete_wiring_is_a_check_error(oauth, mount):
    assert problems() == []
    oauth(AUTHENTICATION_CLASSES=["mcp_resources.authentication.TokenAuthentication"])
    assert problems() == ["E063"]
    mount(oauth_settings({}, open_registration=False), ours_first=False)
    assert problems() == ["E066"]


def test_the_manuals_settings_pass_the_checks(oauth, mount):
    fresh = run_examples("oauth.md", "Turning it on", INSTALLED_APPS=[])
    oauth(fresh["OAUTH2_PROVIDER"], **fresh["MCP_RESOURCES"])
    assert problems() == []
    mount(run_examples("oauth.md", INSTALLED_APPS=[])["OAUTH2_PROVIDER"])
    assert problems() == []


@pytest.mark.e2e
@pytest.mark.parametrize("app", ["oauth2_provider", "mcp_resources.contrib.oauth"])
def test_a_missing_app_is_named(tmp_path, app):
    (tmp_path / "lacking.py").write_text(
        f"from project.settings import *\nINSTALLED_APPS.remove({app!r})"
    )
    env = {"PYTHONPATH": tmp_path, "DEMO_DATA_DIR": tmp_path}
    result = manage("check", settings="lacking", env=env, check=False)
    assert f'OAuth needs "{app}" in INSTALLED_APPS' in result.stderr
