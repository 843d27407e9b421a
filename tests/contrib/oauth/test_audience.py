"""Discovery, and which tokens the endpoint takes."""

import re
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import set_script_prefix
from oauth2_provider.models import AccessToken

from tests.contrib.oauth.assistant import ENDPOINT, Assistant, ping

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture
def issue(oauth, alice, hours_ago):
    def issue(**changes):
        usual = {"user": alice, "scope": "mcp", "resource": [ENDPOINT], "expires": hours_ago(-1)}
        return AccessToken.objects.create(token="secret", **usual | changes)

    return issue


def call(http, path, **headers):
    return http.post(path, PING, content_type="application/json", headers=headers)


@pytest.mark.parametrize("suffix", ["", "/", "/signed-in", "/signed-in/"])
@pytest.mark.parametrize("prefix", ["", "/shop"])
def test_discovery_and_sign_in_behind_a_tls_proxy(settings, oauth, alice, prefix, suffix):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    settings.MIDDLEWARE = [
        *settings.MIDDLEWARE,
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
    ]
    oauth(PATH="api/mcp")
    set_script_prefix(prefix or "/")
    proxied = {"HTTP_HOST": "site.test", "HTTP_X_FORWARDED_PROTO": "https", "SCRIPT_NAME": prefix}
    http, site = Client(**proxied), f"https://site.test{prefix}"

    challenge = call(http, f"/api/mcp{suffix}")["WWW-Authenticate"]
    well_known = f"/.well-known/oauth-protected-resource/api/mcp{suffix}"
    assert challenge == f'Bearer resource_metadata="{site}{well_known}", scope="mcp"'
    resource = http.get(well_known).json()
    assert resource["resource"] == f"{site}/api/mcp{suffix}"
    server = http.get("/.well-known/oauth-authorization-server/api/mcp/oauth").json()
    assert server == http.get("/api/mcp/oauth/.well-known/openid-configuration").json()
    assert [server["issuer"]] == resource["authorization_servers"] == [f"{site}/api/mcp/oauth"]
    assert server["token_endpoint"] == f"{site}/api/mcp/oauth/token"

    tokens = Assistant(alice, "/api/mcp/oauth", **proxied).sign_in(resource=resource["resource"])
    bearer = f"Bearer {tokens['access_token']}"
    assert call(http, f"/api/mcp{suffix}", Authorization=bearer).status_code == 200
    assert call(http, "/api/mcp", Authorization=bearer, Host="other.test").status_code == 401


def test_only_the_code_flow_is_advertised(oauth, client):
    response = client.get("/.well-known/oauth-authorization-server/mcp/oauth")
    server = response.json()
    assert server["grant_types_supported"] == ["authorization_code", "refresh_token"]
    assert server["response_types_supported"] == ["code"]
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert "none" in server["token_endpoint_auth_methods_supported"]
    assert server["client_id_metadata_document_supported"] is True
    preflight = client.options(urlsplit(server["registration_endpoint"]).path)
    assert (
        preflight["Access-Control-Allow-Origin"] == response["Access-Control-Allow-Origin"] == "*"
    )


def test_a_public_site_has_a_url_that_always_challenges(oauth, client, alice):
    oauth(ALLOW_ANONYMOUS=True)
    assert call(client, "/mcp").status_code == 200
    assert "resource_metadata" in call(client, "/mcp/signed-in")["WWW-Authenticate"]
    client.force_login(alice)
    urls = set(re.findall(r"http://testserver[\w/-]*", client.get("/mcp/connect/").text))
    assert urls == {f"{ENDPOINT}/signed-in"}


@pytest.mark.parametrize(
    "audience",
    [
        [],
        ["http://testserver"],
        ["http://testserver/"],
        ["http://testserver/m"],
        [f"{ENDPOINT}2"],
        [f"{ENDPOINT}/other"],
        [f"{ENDPOINT}?x=1"],
        ["http://testserver/MCP"],
        ["https://testserver/mcp"],
        ["http://testserver:81/mcp"],
        ["http://other.test/mcp"],
    ],
)
def test_a_token_for_another_audience_is_refused(issue, audience):
    issue(resource=audience)
    response = ping("secret")
    assert response.status_code == 401
    assert response["WWW-Authenticate"].endswith('error="invalid_token"')
    assert "not issued for this endpoint" in response.json()["error"]["message"]


def test_a_token_without_the_scope_is_told_which_to_ask_for(issue):
    issue(scope="read mcp2")
    response = ping("secret")
    assert response.status_code == 403
    assert response["WWW-Authenticate"].endswith('scope="mcp", error="insufficient_scope"')


@pytest.mark.parametrize("fault", ["expired", "no user"])
def test_an_unusable_token_is_refused(issue, hours_ago, fault):
    issue(**{"expires": hours_ago(1)} if fault == "expired" else {"user": None})
    assert ping("secret").status_code == 401


def test_a_token_counts_only_in_the_header(issue, client):
    issue()
    assert ping("secret").status_code == 200
    assert call(client, "/mcp?access_token=secret").status_code == 401


def test_use_is_recorded_but_seldom(issue, hours_ago):
    token = issue()
    AccessToken.objects.update(updated=hours_ago(1))
    ping("secret")
    token.refresh_from_db()
    assert token.updated > hours_ago(0.1)
    ping("secret")
    assert AccessToken.objects.get().updated == token.updated
