import httpx
import pytest
from django.contrib.auth.models import User

from tests.harness import Server
from tests.protocol.wire import (
    LEGACY,
    MODERN,
    Wire,
    initialize,
    message,
    mirrored,
    modern,
    outcome,
    small_site,
)

PING = message("ping")
EVENTS = {"Accept": "text/event-stream"}


@pytest.fixture
def site(db, registry):
    return small_site()


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
@pytest.mark.parametrize("accept", [None, "*/*", "application/json, text/event-stream"])
def test_both_paths_answer_with_no_redirect(site, settings, path, accept):
    settings.APPEND_SLASH = True
    response = site.alice.send(PING, {"Accept": accept}, path=path)
    assert outcome(response) == (200, None)
    assert response["Content-Type"] == "application/json"
    assert response["Cache-Control"] == "private, no-store"


@pytest.mark.parametrize(
    "kind", ["application/json; charset=utf-8", "application/x-www-form-urlencoded"]
)
def test_the_body_is_json_whatever_curl_calls_it(site, kind):
    assert outcome(site.alice.send(PING, content_type=kind)) == (200, None)


@pytest.mark.parametrize("asgi", [False, True])
@pytest.mark.parametrize("credentials", [None, "Bearer mcp_wrong", "Bearer", "Basic YTpi"])
def test_no_credentials_get_a_challenge_under_djangos_middleware(site, settings, asgi, credentials):
    settings.MIDDLEWARE = [
        "django.middleware.cache.UpdateCacheMiddleware",
        "django.middleware.gzip.GZipMiddleware",
        "django.middleware.http.ConditionalGetMiddleware",
        *settings.MIDDLEWARE,
        "django.middleware.locale.LocaleMiddleware",
        "django.contrib.auth.middleware.LoginRequiredMiddleware",
        "django.middleware.cache.FetchFromCacheMiddleware",
    ]
    response = Wire(asgi=asgi).send(PING, {"Authorization": credentials})
    assert outcome(response) == (401, 401)
    assert response["WWW-Authenticate"].startswith("Bearer")
    assert response.json()["id"] == 1  # Or the official client would drop the message.
    assert outcome(Wire(site.alice.user, asgi=asgi).send(PING)) == (200, None)


def test_a_session_needs_a_csrf_token_and_a_bearer_token_does_not(site):
    browser = Wire()
    browser.http.force_login(site.alice.user)
    browser.http.cookies["csrftoken"] = secret = "a" * 32
    assert outcome(browser.send(PING)) == (403, 403)
    assert outcome(browser.send(PING, {"X-CSRFToken": secret})) == (200, None)
    assert outcome(browser.send(PING, site.bob.headers)) == (200, None)


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://testserver", 200),
        ("https://app.test", 200),
        (" HTTPS://App.test ", 200),
        ("https://a.trusted.test", 200),
        ("http://app.test", 403),
        ("https://app.test.other.test", 403),
        ("https://untrusted.test", 403),
        ("http://testserver:81", 403),
        ("null", 403),
        ("", 403),
        ("http://[", 403),
    ],
)
def test_origin(site, settings, origin, status):
    settings.MCP_RESOURCES = {"ALLOWED_ORIGINS": ["https://app.test/"]}
    settings.CSRF_TRUSTED_ORIGINS = ["https://*.trusted.test"]
    assert site.alice.send(PING, {"Origin": origin}).status_code == status


@pytest.mark.parametrize("hosts", [["testserver"], ["*"]])
def test_a_rebound_name_is_refused(db, settings, hosts):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    settings.ALLOWED_HOSTS, settings.MIDDLEWARE = hosts, []
    headers = {"Host": "other.test", "Origin": "http://other.test"}
    assert outcome(Wire().send(PING, headers)) == (403, 403)


@pytest.mark.parametrize(
    ("asgi", "verb", "headers"),
    [
        (False, "GET", EVENTS),
        (False, "DELETE", {"Mcp-Session-Id": "any"}),
        (True, "GET", EVENTS | {"MCP-Protocol-Version": MODERN}),
        (True, "GET", {"Accept": "text/html"}),
        (True, "DELETE", {}),
        (True, "PUT", {}),
        (True, "OPTIONS", {}),
    ],
)
def test_other_http_methods_get_405(site, asgi, verb, headers):
    response = Wire(site.alice.user, asgi=asgi).send(headers=headers, verb=verb)
    assert (response.status_code, response["Allow"]) == (405, "POST")


def test_a_fault_is_logged_and_not_shown(site, monkeypatch, caplog):
    monkeypatch.setattr("mcp_resources.reading.listing.page", lambda *args: User.objects.get(pk=0))
    response = site.alice.modern("resources/list")
    assert outcome(response) == (200, -32603)
    assert b"User" not in response.content
    assert "User matching query does not exist" in caplog.text


def test_one_sync_worker_serves_a_session_begun_elsewhere_and_is_never_held(demo):
    headers = {"Authorization": f"Bearer {demo.token('alice')}"}
    with (
        Server("gunicorn", env=demo.env) as worker,
        httpx.Client(headers=headers, trust_env=False, timeout=20) as http,
    ):
        session = http.post(demo.mcp_url, json=initialize(LEGACY[0])).headers["Mcp-Session-Id"]
        http.headers["Mcp-Session-Id"] = session
        read = http.post(
            worker.mcp_url, json=message("resources/read", uri="django://shop/order/1")
        )
        assert "FS-1001" in read.json()["result"]["contents"][0]["text"]

        assert http.get(worker.mcp_url, headers=EVENTS).status_code == 405
        listen = modern("subscriptions/listen", notifications={"toolsListChanged": True})
        stream = http.post(worker.mcp_url, json=listen, headers=mirrored(listen))
        assert '"resultType":"complete"' in stream.text
