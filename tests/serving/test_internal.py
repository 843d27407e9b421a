"""A request made again, as a stream's recheck makes it: the same context, and no side effect."""

from functools import partial

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mcp_resources import views
from mcp_resources.changes import recheck
from mcp_resources.changes.subscription import Credential
from mcp_resources.models import Token
from mcp_resources.policies import ModelPermission
from mcp_resources.serving.internal import Replay
from mcp_resources.testing import Client
from tests.policies.kit import expose, person
from tests.policies.testapp.models import Invoice

OWN, OTHER = "django://perms/invoice/1", "django://perms/invoice/2"


@pytest.fixture(params=["token by_host", "token by_user", "session by_host", "session by_user"])
def again(request, db, registry, settings):
    """Rechecks both tenants' rows for a caller who has made one request."""
    kind, source = request.param.split()
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"tests.policies.testapp.tenancy.{source}"]
    settings.SESSION_SAVE_EVERY_REQUEST = True
    settings.MCP_RESOURCES = {"RATE_LIMIT": "2/day"}
    for key, tenant in ((1, "acme"), (2, "zeta")):
        Invoice.objects.create(pk=key, tenant=tenant)
    expose(Invoice, ModelPermission())
    user = person("alice", "view_invoice", last_name="acme")
    client = Client(user if kind == "token" else None, headers={"Host": "acme.test"})
    if kind == "session":
        client.http.force_login(user)
    replay = Replay.of(client.post("resources/list").wsgi_request)
    credential = Credential("key", str(user.pk), partial(views._again, replay, False))
    again = partial(recheck.recheck, credential, [OWN, OTHER])
    again.client = client
    return again


def readable(outcome):
    return [uri for uri in (OWN, OTHER) if outcome.readings[uri].value != recheck.UNREADABLE]


def test_it_has_the_callers_tenant_and_their_permissions_of_the_moment(again):
    assert readable(again()) == [OWN]
    User.objects.get().user_permissions.clear()
    assert readable(again()) == []


def test_it_writes_nothing_and_is_not_charged(again):
    Token.objects.update(last_used_at=None)
    with CaptureQueriesContext(connection) as queries:
        for _ in range(3):
            assert readable(again()) == [OWN]
    assert not {query["sql"].split()[0] for query in queries} & {"INSERT", "UPDATE", "DELETE"}
    assert again.client.post("resources/list").status_code == 200


@pytest.mark.parametrize("ended", ["credential", "user"])
def test_it_is_refused_once_the_caller_would_be(again, ended):
    if ended == "user":
        User.objects.update(is_active=False)
    else:
        Session.objects.all().delete()
        Token.objects.all().delete()
    assert again().refused
