import pytest
from django.test import Client
from oauth2_provider.cimd import SafeMetadataFetcher
from oauth2_provider.models import AccessToken, Application, Grant

from mcp_resources import tool
from mcp_resources.contrib.oauth import oauth_settings
from mcp_resources.policies import ModelPermission, SignedIn
from tests.contrib.oauth.assistant import CALLBACK, ENDPOINT, Assistant, ping, query_of


def test_a_client_signs_in_reads_and_refreshes(assistant):
    answer = assistant.browser.post(assistant.consent_url(), {"allow": ""})
    assert answer["Location"].startswith(f"{CALLBACK}?")
    query = query_of(answer)
    assert (query["state"], query["iss"]) == ("a b&c", f"{ENDPOINT}/oauth")

    first = assistant.redeem(query["code"], resource=ENDPOINT).json()
    assert first["scope"] == "mcp"
    assert ping(first["access_token"]).status_code == 200
    assert AccessToken.objects.get().token == ""
    assert assistant.redeem(query["code"]).json()["error"] == "invalid_grant"

    second = assistant.refresh(first).json()
    assert ping(second["access_token"]).status_code == 200
    assert ping(first["access_token"]).status_code == 401
    # A refresh token that is used twice may have been stolen.
    assert assistant.refresh(first).json()["error"] == "invalid_grant"
    assert ping(second["access_token"]).status_code == 401


@pytest.mark.parametrize("path", ["token", "token/"])
@pytest.mark.parametrize(
    "resource", [None, f"{ENDPOINT}/", f"{ENDPOINT}/signed-in", "HTTP://TestServer:80/mcp"]
)
def test_spellings_of_the_urls_make_no_difference(assistant, resource, path):
    tokens = assistant.redeem(
        assistant.code(resource=resource), resource=ENDPOINT, path=path
    ).json()
    tokens = assistant.refresh(tokens, resource=resource).json()
    assert ping(tokens["access_token"]).status_code == 200


@pytest.mark.parametrize("scope", [None, "mcp offline_access", "openid read write"])
def test_the_only_scope_granted_is_mcp(assistant, scope):
    tokens = assistant.sign_in(scope=scope)
    assert tokens["scope"] == assistant.refresh(tokens, scope=scope).json()["scope"] == "mcp"


@pytest.mark.parametrize("provider", [None, {"PKCE_REQUIRED": False}])
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"code_challenge": None}, "Code challenge required"),
        ({"code_challenge_method": "plain"}, "S256"),
        ({"code_challenge_method": None}, "S256"),
        ({"code_challenge": "é" * 200}, "S256"),
        ({"response_type": "token"}, "unauthorized_client"),
        ({"client_id": "unknown"}, "client_id"),
        ({"client_id": "a\0b"}, "client_id"),
        ({"redirect_uri": "https://other.test/callback"}, "Mismatching redirect URI"),
        ({"redirect_uri": "https://assistant.test:port/callback"}, "could not be connected"),
        ({"resource": "http://testserver/"}, f"must be {ENDPOINT}"),
        ({"resource": [ENDPOINT, "http://testserver/api"]}, f"must be {ENDPOINT}"),
        ({"resource": "http://["}, f"must be {ENDPOINT}"),
    ],
)
def test_a_bad_request_is_explained_and_never_redirected(
    oauth, assistant, provider, changes, reason
):
    if provider:
        oauth(oauth_settings(provider, open_registration=True))
    url = assistant.consent_url(**changes)
    for response in (assistant.browser.get(url), assistant.browser.post(url, {"allow": ""})):
        assert response.status_code == 400
        assert reason in response.text
    assert not Grant.objects.exists()


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_verifier": "w" * 50}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"code": "a\0b"}, "invalid_request"),
        ({"resource": "http://testserver/api"}, "invalid_target"),
        ({"client_id": "unknown"}, "invalid_client"),
    ],
)
def test_a_bad_token_request_gets_no_token(assistant, changes, error):
    form = {"code": assistant.code()} | changes
    assert assistant.redeem(**form).json()["error"] == error
    assert not AccessToken.objects.exists()


@pytest.mark.parametrize("kind", ["password", "client_credentials", "implicit", None])
def test_other_grant_types_are_refused(assistant, kind):
    assert assistant.token_request(grant_type=kind).json()["error"] == "unsupported_grant_type"


def test_consent_names_the_client_its_destination_and_its_powers(assistant):
    @tool(policy=SignedIn())
    def empty_the_bin(request) -> str:
        """Cannot be undone."""

    assistant.register(client_name="<b>Helpful</b>")
    response = assistant.browser.get(assistant.consent_url(approval_prompt="auto"))
    for words in ("&lt;b&gt;Helpful", "<strong>assistant.test<", "its own name", "Empty the bin"):
        assert words in response.text
    assert response["X-Frame-Options"] == "DENY"


def test_cancelling_tells_the_client(assistant):
    query = query_of(assistant.browser.post(assistant.consent_url(), {"cancel": ""}))
    assert query == {"error": "access_denied", "state": "a b&c", "iss": f"{ENDPOINT}/oauth"}
    assert not Grant.objects.exists()


def test_consent_needs_a_login_and_a_csrf_token(assistant, alice):
    url = assistant.consent_url()
    assert Client().get(url)["Location"].startswith("/admin/login/?next=/mcp/oauth/authorize")
    assistant.http.force_login(alice)
    assert assistant.http.post(url, {"allow": ""}).status_code == 403


def test_the_connect_policy_applies_to_consent_and_to_old_tokens(oauth, assistant):
    tokens = assistant.sign_in()
    oauth(CONNECT_POLICY=ModelPermission("auth.view_group"))
    assert assistant.browser.get(assistant.consent_url()).status_code == 403
    assert assistant.browser.post(assistant.consent_url(), {"allow": ""}).status_code == 403
    assert ping(tokens["access_token"]).status_code == 403


def test_a_deactivated_user_can_neither_read_nor_refresh(assistant, alice):
    tokens = assistant.sign_in()
    alice.is_active = False
    alice.save()
    assert ping(tokens["access_token"]).status_code == 401
    assert assistant.refresh(tokens).json()["error"] == "invalid_grant"


def test_the_user_revokes_a_grant_and_nobody_elses(assistant, django_user_model):
    bobs = Assistant(django_user_model.objects.create_user("bob"))
    mine, pending = assistant.sign_in(), assistant.code()
    bobs.client_id = assistant.client_id
    theirs = bobs.sign_in()
    action = f"/mcp/connect/grants/{Application.objects.get().pk}/revoke/"
    assert action in assistant.browser.get("/mcp/connect/").text

    assert action not in assistant.browser.post(action, follow=True).text
    assert ping(mine["access_token"]).status_code == 401
    assert assistant.refresh(mine).json()["error"] == "invalid_grant"
    assert assistant.redeem(pending).json()["error"] == "invalid_grant"
    assert ping(theirs["access_token"]).status_code == 200


def test_a_grant_is_listed_for_as_long_as_it_can_be_renewed(assistant, hours_ago):
    assistant.sign_in()
    AccessToken.objects.update(expires=hours_ago(24))
    assert "Helpful" in assistant.browser.get("/mcp/connect/").text
    AccessToken.objects.update(expires=hours_ago(24 * 91))
    assert "Helpful" not in assistant.browser.get("/mcp/connect/").text


def test_the_client_revokes_its_own_token(assistant):
    tokens = assistant.sign_in()
    assert assistant.token_request("revoke", token=tokens["refresh_token"]).status_code == 200
    assert ping(tokens["access_token"]).status_code == 401


def test_a_confidential_client_needs_its_secret(assistant):
    secret = assistant.register(token_endpoint_auth_method="client_secret_post").json()[
        "client_secret"
    ]
    code = assistant.code()
    assert assistant.redeem(code).json()["error"] == "invalid_client"
    assert "access_token" in assistant.redeem(code, client_secret=secret).json()
    assert secret not in Application.objects.get().client_secret


@pytest.mark.parametrize(
    ("registered", "used"),
    [
        ("http://localhost/callback", "http://localhost:51234/callback"),
        ("http://127.0.0.1:33418/", "http://127.0.0.1:40000/"),
        ("cursor://anysphere.cursor-mcp/oauth/callback",) * 2,
    ],
)
def test_desktop_clients_can_register(assistant, registered, used):
    device = "urn:ietf:params:oauth:grant-type:device_code"
    response = assistant.register(
        redirect_uris=[registered], grant_types=["authorization_code", device]
    )
    assert response.json()["grant_types"] == ["authorization_code", "refresh_token"]
    assert (
        "on this computer" in assistant.browser.get(assistant.consent_url(redirect_uri=used)).text
    )
    assert (
        "access_token"
        in assistant.redeem(assistant.code(redirect_uri=used), redirect_uri=used).json()
    )


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        ({"redirect_uris": None}, "redirect_uris"),
        ({"redirect_uris": ["http://assistant.test/callback"]}, "needs https"),
        ({"redirect_uris": ["javascript://assistant.test/x"]}, "invalid_scheme"),
        ({"redirect_uris": [f"{CALLBACK} http://assistant.test/"]}, "redirect_uris"),
        ({"grant_types": ["client_credentials"]}, "authorization_code"),
        ({"client_name": "a\0b"}, "client_name"),
        ({"client_name": "a" * 300}, "255"),
        ({"token_endpoint_auth_method": "private_key_jwt"}, "token_endpoint_auth_method"),
    ],
)
def test_a_bad_registration_names_its_cause(assistant, metadata, cause):
    response = assistant.register(**metadata)
    assert response.status_code == 400
    assert cause in response.json()["error_description"]
    assert not Application.objects.exists()


def test_registration_is_rate_limited(oauth, assistant):
    oauth(RATE_LIMIT="2/day")
    assert [assistant.register().status_code for _ in range(3)] == [201, 201, 429]


def test_a_client_is_known_by_its_metadata_document(assistant, monkeypatch):
    assistant.client_id = "https://assistant.test/client.json"
    document = {
        "client_id": assistant.client_id,
        "client_name": "Documented",
        "redirect_uris": [CALLBACK],
        "grant_types": ["authorization_code", "refresh_token", "urn:example:other"],
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
    }
    monkeypatch.setattr(SafeMetadataFetcher, "fetch", lambda self, url: (dict(document), 300))
    page = assistant.browser.get(assistant.consent_url()).text
    assert "Documented" in page
    assert "published by <strong>assistant.test</strong>" in page
    assert ping(assistant.sign_in()["access_token"]).status_code == 200
