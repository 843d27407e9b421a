import base64
import hashlib
from datetime import timedelta

import pytest
from django import test
from django.contrib.auth.models import User, UserManager
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication

from mcp_resources import resource, statements
from mcp_resources.models import Token
from mcp_resources.policies import ModelPermission, Owner, Public, SignedIn
from mcp_resources.reading.trace import Trace
from mcp_resources.testing import Client
from tests.policies.kit import expose, person, seen
from tests.policies.testapp.models import Note, Tag

DRF = "rest_framework.authentication"


@pytest.fixture
def alice(db, registry):
    user = person("alice")
    Note.objects.create(title="hers", owner=user)
    Note.objects.create(title="open", state="public")
    expose(Note, Owner("owner") | Public(state="public"))
    return user


def status(client):
    response = client.post("resources/list")
    if response.status_code == 401:
        assert response["WWW-Authenticate"]
    return response.status_code


def sending(authorization):
    return Client(headers={"Authorization": authorization})


def test_a_token_is_random_stored_hashed_and_lasts_90_days(alice):
    (token, secret), (_, other) = (Token.objects.issue(alice, name="Laptop") for _ in range(2))
    assert secret != other
    assert len(secret) > 40
    assert secret[4:] not in str(list(Token.objects.values()))
    assert token.digest == hashlib.sha256(secret.encode()).hexdigest()
    assert round((token.expires_at - timezone.now()) / timedelta(days=1)) == 90
    assert status(sending(f"Bearer {token.digest}")) == 401
    assert status(sending(f"Bearer mcp_{token.digest}")) == 401


@pytest.mark.parametrize("form", ["Bearer {}", "bearer {}", " BEARER   {} "])
def test_the_header_is_read_as_people_write_it(form, alice):
    _, secret = Token.objects.issue(alice, name="Laptop")
    assert seen(sending(form.format(secret)), Note) == ["hers", "open"]


@pytest.mark.parametrize(
    "end",
    [
        lambda token: token.revoke(),
        lambda token: token.delete(),
        lambda token: Token.objects.update(expires_at=timezone.now()),
        lambda token: User.objects.update(is_active=False),
        lambda token: token.user.delete(),
    ],
    ids=["revoked", "deleted", "expired", "user deactivated", "user deleted"],
)
def test_a_token_stops_at_the_very_next_request(end, alice, settings):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    client = Client(alice)
    assert status(client) == 200
    end(client.token)
    assert status(client) == 401


def test_a_user_whom_the_manager_hides_has_no_token(alice, monkeypatch):
    client = Client(alice)

    def get_queryset(self):
        return super(UserManager, self).get_queryset().exclude(last_name="removed")

    monkeypatch.setattr(UserManager, "get_queryset", get_queryset, raising=False)
    plain = statements.has_plain_manager.__wrapped__
    monkeypatch.setattr("mcp_resources.authentication.has_plain_manager", plain)
    assert status(client) == 200
    User.objects.update(last_name="removed")
    assert status(client) == 401


@pytest.mark.parametrize(
    "header", ["Bearer", "Bearer mcp_", "Bearer mcp_wrong", "Bearer other", "Bearer mcp_é", "Junk"]
)
def test_a_bad_credential_is_401_even_where_anonymous_callers_are_let_in(header, alice, settings):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    assert status(sending(header)) == 401


def test_a_bad_token_is_401_whatever_cookie_comes_with_it(alice):
    client = sending("Bearer mcp_wrong")
    client.http.force_login(alice)
    assert status(client) == 401


def test_anonymous_callers_are_let_in_only_on_request(alice, settings):
    assert status(Client()) == 401
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    assert seen(None, Note) == ["open"]


def test_the_challenge_is_sent_when_sessions_come_first_and_a_login_is_required(alice, settings):
    classes = [f"{DRF}.SessionAuthentication", "mcp_resources.authentication.TokenAuthentication"]
    settings.MCP_RESOURCES = {"AUTHENTICATION_CLASSES": classes}
    required = "django.contrib.auth.middleware.LoginRequiredMiddleware"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, required]
    response = Client().post("resources/list")
    assert (response.status_code, response["WWW-Authenticate"][:6]) == (401, "Bearer")
    assert status(Client(alice)) == 200


def test_a_session_needs_a_csrf_token_and_a_bearer_token_does_not(alice):
    session, bearer = Client(), Client(alice)
    for client in (session, bearer):
        client.http = test.Client(enforce_csrf_checks=True)
        client.http.force_login(alice)
    assert (status(session), status(bearer)) == (403, 200)
    session.http.cookies["csrftoken"] = "a" * 32
    session.headers["X-CSRFToken"] = "b" * 32
    assert status(session) == 403
    session.headers["X-CSRFToken"] = "a" * 32
    assert seen(session, Note) == ["hers", "open"]
    session.http.logout()
    assert status(session) == 401


def test_any_drf_authenticator_can_be_listed(alice, settings):
    settings.MCP_RESOURCES = {"AUTHENTICATION_CLASSES": [f"{DRF}.BasicAuthentication"]}
    alice.set_password("right")
    alice.save()

    def basic(password):
        return sending("Basic " + base64.b64encode(f"alice:{password}".encode()).decode())

    assert seen(basic("right"), Note) == ["hers", "open"]
    assert basic("wrong").post("resources/list")["WWW-Authenticate"].startswith("Basic")
    assert status(Client(alice)) == 401  # Ours is not listed.


class Lenient(BaseAuthentication):
    """Looks at the body, as some do, and does not ask whether its user is active."""

    def authenticate(self, request):
        name = request.data.get("name") or request.META["HTTP_X_NAME"]
        return User.objects.filter(username=name).first(), None


def test_an_authenticator_must_give_an_active_user(alice, settings):
    settings.MCP_RESOURCES = {"AUTHENTICATION_CLASSES": [Lenient], "ALLOW_ANONYMOUS": True}
    person("gone", is_active=False)
    found = [status(Client(headers={"X-Name": name})) for name in ("alice", "gone", "nobody")]
    assert found == [200, 401, 401]


def test_the_last_use_is_noted_but_seldom_written_and_not_by_a_recheck(alice):
    client = Client(alice)

    def writes():
        with CaptureQueriesContext(connection) as queries:
            assert status(client) == 200
        return sum(query["sql"].startswith("UPDATE") for query in queries)

    with Trace().running():
        assert writes() == 0
    assert [writes(), writes()] == [1, 0]
    assert timezone.now() - Token.objects.get().last_used_at < timedelta(minutes=1)
    Token.objects.update(last_used_at=timezone.now() - timedelta(minutes=6))
    assert writes() == 1


@pytest.mark.parametrize(
    ("families", "expected"),
    [
        (None, ["perms.note", "perms.tag", "rules"]),
        (["perms.tag", "perms.gone"], ["perms.tag"]),
        ([], []),
    ],
)
def test_a_token_may_be_limited_to_some_families(families, expected, alice):
    expose(Tag, SignedIn())

    @resource("site://rules", policy=SignedIn(), name="rules")
    def rules(request):
        return "Be kind."

    _, secret = Token.objects.issue(alice, name="Limited", families=families)
    client = sending(f"Bearer {secret}")
    assert [entry["name"] for entry in client.resources() if "/" not in entry["name"]] == expected
    assert bool(seen(client, Note)) == client.can_read("site://rules") == (families is None)


@pytest.mark.parametrize("kind", ["token", "session"])
def test_the_connect_policy_decides_who_may_call_at_all(kind, alice, settings):
    settings.MCP_RESOURCES = {"CONNECT_POLICY": ModelPermission("perms.view_tag")}
    found = []
    for user in (alice, person("allowed", "view_tag")):
        client = Client(user if kind == "token" else None)
        if kind == "session":
            client.http.force_login(user)
        found.append(status(client))
    assert found == [403, 200]


def test_a_connect_policy_that_needs_rows_admits_nobody(alice, settings):
    settings.MCP_RESOURCES = {"CONNECT_POLICY": Owner("owner")}
    assert status(Client(alice)) == 403
