"""Tenants that middleware sets, under a manager that returns everything when none is set."""

import pytest
from django.contrib.auth.signals import user_logged_out
from django.contrib.sessions.models import Session
from django.db import connection, connections
from django.http import HttpResponse

from mcp_resources.changes import recheck
from mcp_resources.changes.subscription import Listing
from mcp_resources.models import Exposure
from mcp_resources.policies import SignedIn, Via
from mcp_resources.serving.local import LocalCaller
from mcp_resources.testing import Client
from tests.policies.kit import expose, person, seen
from tests.policies.testapp import tenancy
from tests.policies.testapp.models import Customer, Invoice, OwnInvoice, PastInvoice, Shelf

TENANCY = "tests.policies.testapp.tenancy"
INVOICES, CUSTOMERS = "django://perms/invoice", "django://perms/customer"
SOURCES = ["by_host", "by_user", "by_lazy_user", "by_get_user"]


@pytest.fixture(autouse=True)
def tenants(db, registry):
    for key, tenant in ((1, "acme"), (2, "zeta")):
        Customer.objects.create(pk=key, tenant=tenant, title=f"{tenant} customer")
        Invoice.objects.create(pk=key, tenant=tenant, title=f"{tenant} invoice", customer_id=key)
    Invoice.objects.create(pk=3, tenant="zeta", title="zeta stray", customer_id=1)
    expose(Customer, SignedIn(), ["title", "invoices"])
    expose(Invoice, SignedIn(), ["title", "customer"], search_fields=["title", "customer__title"])
    expose(Invoice, Via("customer"), name="perms.billed")
    tenancy.passes.clear()


@pytest.fixture
def add(settings):
    def add(*middleware):
        settings.MIDDLEWARE = [*settings.MIDDLEWARE, *middleware]

    return add


def caller(tenant, kind="token"):
    user = person(f"{tenant} {kind}", last_name=tenant)
    client = Client(user if kind == "token" else None, headers={"Host": f"{tenant}.test"})
    if kind == "session":
        client.http.force_login(user)
    return client


@pytest.mark.parametrize("kind", ["token", "session"])
@pytest.mark.parametrize("store", ["thread", "contextvar"])
@pytest.mark.parametrize("source", SOURCES)
def test_each_tenant_reads_only_its_own(source, store, kind, settings, add):
    settings.TENANT_STORE = store
    add(f"{TENANCY}.{source}")
    acme, zeta = caller("acme", kind), caller("zeta", kind)
    assert seen(acme, Invoice) == ["acme invoice"]
    assert seen(zeta, Invoice) == ["zeta invoice", "zeta stray"]
    assert seen(zeta, Invoice, "django://perms/billed") == ["zeta invoice"]
    # A key that points into the other tenant is followed neither way.
    assert len(acme.read(f"{CUSTOMERS}/1")["fields"]["invoices"]) == 1
    assert zeta.read(f"{INVOICES}/3")["fields"]["customer"] is None
    assert zeta.tool("search", query="acme")["results"] == []
    assert zeta.tool("query", family=INVOICES, filters=[{"field": "customer", "value": 1}]) == {
        "family": "perms.invoice",
        "items": [],
    }
    assert "zeta" not in str(acme.resources())
    assert tenancy.current() == ""


@pytest.mark.parametrize("store", ["thread", "contextvar"])
@pytest.mark.parametrize("source", SOURCES)
def test_a_digest_taken_outside_any_request_has_the_tenant(source, store, settings, add):
    settings.TENANT_STORE = store
    add(f"{TENANCY}.{source}")
    local = LocalCaller(person("alice", last_name="acme").pk, "acme.test")
    topics = [f"{INVOICES}/2", f"{CUSTOMERS}/1", INVOICES, Listing.RESOURCES]

    def digests():
        return local.run(lambda request: [recheck.traced(request, topic)[0] for topic in topics])

    before = digests()
    assert before[0] == recheck.UNREADABLE
    Invoice.objects.filter(tenant="zeta").update(title="changed")
    assert digests() == before
    Invoice.objects.filter(tenant="acme").update(title="changed")
    assert [one == two for one, two in zip(digests(), before, strict=True)] == [True, *[False] * 3]


@pytest.mark.django_db(databases=["default", "other"])
def test_two_tenants_each_with_a_row_1(settings, add):
    class ByTenant:
        def db_for_read(self, model, **hints):
            return "other" if model is Shelf and tenancy.current() == "zeta" else None

        db_for_write = db_for_read

    add(f"{TENANCY}.by_user")
    settings.DATABASE_ROUTERS = [ByTenant()]
    Shelf.objects.using("default").create(pk=1, title="acme's")
    Shelf.objects.using("other").create(pk=1, title="zeta's")
    uri = f"{expose(Shelf, SignedIn())}/1"
    acme, zeta = caller("acme"), caller("zeta")
    assert [c.read(uri)["title"] for c in (acme, zeta, acme)] == ["acme's", "zeta's", "acme's"]

    def digest(client):
        return LocalCaller(client.token.user_id).run(lambda r: recheck.traced(r, uri)[0])

    before = digest(acme), digest(zeta)
    Shelf.objects.using("other").update(title="changed")
    assert (digest(acme) == before[0], digest(zeta) == before[1]) == (True, False)


@pytest.mark.parametrize(
    ("source", "kind", "expected"),
    [
        ("by_host", "token", [False]),
        ("by_lazy_user", "token", [False]),
        ("by_user", "session", [False]),
        ("by_user", "token", [False, True]),
    ],
)
def test_middleware_runs_twice_only_if_it_took_the_caller_for_another(source, kind, expected, add):
    add(f"{TENANCY}.{source}")
    caller("acme", kind).read(INVOICES)
    assert tenancy.passes == expected


@pytest.mark.parametrize("source", SOURCES[1:])
def test_a_token_beats_another_users_cookie_and_leaves_their_session_alone(source, add):
    add(f"{TENANCY}.{source}")
    client = caller("acme")
    client.http.force_login(person("zed", last_name="zeta"))
    before = list(Session.objects.values())
    assert seen(client, Invoice) == ["acme invoice"]
    assert list(Session.objects.values()) == before


def test_the_second_pass_starts_no_session(settings, add):
    settings.SESSION_SAVE_EVERY_REQUEST = True
    add(f"{TENANCY}.by_user")
    response = caller("acme").post("resources/list")
    assert response.status_code == 200
    assert not response.cookies
    assert not Session.objects.exists()


@pytest.fixture
def remote_user(settings, add):
    settings.AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.RemoteUserBackend"]
    add("django.contrib.auth.middleware.RemoteUserMiddleware", f"{TENANCY}.by_user")


def test_remote_user_middleware_does_not_sign_a_tokens_user_out(remote_user):
    signed_out = []

    def note(user, **kwargs):
        signed_out.append(user)

    user_logged_out.connect(note)
    assert seen(caller("acme"), Invoice) == ["acme invoice"]
    assert signed_out == []


def test_a_caller_whom_middleware_replaces_is_refused(remote_user):
    person("zed", last_name="zeta")
    client = caller("acme")
    client.http.defaults["REMOTE_USER"] = "zed"
    response = client.post("resources/read", uri=INVOICES)
    assert response.status_code == 403
    assert b"zeta" not in response.content


def suspended(get_response):
    def middleware(request):
        if getattr(request.user, "last_name", "") == "zeta":
            return HttpResponse("Pay your bill.", status=402)
        return get_response(request)

    return middleware


def test_middleware_that_turns_a_user_away_turns_their_token_away(add):
    add(f"{__name__}.suspended", f"{TENANCY}.by_user")
    assert caller("acme").post("resources/list").status_code == 200
    assert caller("zeta").post("resources/list").status_code == 403


@pytest.mark.parametrize("store", ["thread", "contextvar"])
@pytest.mark.parametrize(
    ("source", "key"),
    [("by_session", "org_id"), ("by_session_school", "school"), ("by_lazy_session", "school")],
)
def test_a_tenant_that_only_a_session_holds_hides_scoped_rows_from_a_token(
    source, key, store, settings, add, caplog
):
    settings.TENANT_STORE = store
    add(f"{TENANCY}.{source}")
    token, browser = caller("acme"), caller("acme", "session")
    session = browser.http.session
    session[key] = "acme"
    session.save()
    assert seen(browser, Invoice) == ["acme invoice"]
    assert not token.can_read(f"{INVOICES}/2")
    assert token.resources() == []
    assert repr(key) in caplog.text


def test_a_manager_that_asks_the_time_is_neither_hidden_nor_taken_for_scoped(add):
    expose(PastInvoice, SignedIn(), ["title"])
    add(f"{TENANCY}.by_session_school")
    token = caller("acme")
    assert len(seen(token, PastInvoice)) == 3
    assert not token.can_read(f"{INVOICES}/2")


def test_a_stray_cookie_beside_a_token_does_not_unset_a_lazy_tenant(settings, add):
    add(f"{TENANCY}.by_lazy_session")
    token = caller("acme")
    token.http.cookies[settings.SESSION_COOKIE_NAME] = "x" * 32
    assert not token.can_read(f"{INVOICES}/2")


def test_a_manager_scoped_to_something_else_does_not_vouch_for_the_tenant(add):
    expose(OwnInvoice, SignedIn(), ["title"])
    add(f"{TENANCY}.by_session", f"{TENANCY}.noting_the_user")
    token = caller("acme")
    assert seen(token, OwnInvoice) == ["acme invoice"]
    assert not token.can_read(f"{INVOICES}/2")


def test_a_manager_that_gives_nothing_without_a_tenant_shows_that_there_is_one(registry, add):
    add(f"{TENANCY}.by_session_or_user", f"{TENANCY}.noting_the_user")
    with registry.isolated():
        expose(OwnInvoice, SignedIn(), ["title"])
        expose(PastInvoice, SignedIn(), ["title"])
        assert len(seen(caller("acme"), PastInvoice)) == 3


def test_middleware_that_falls_back_to_the_users_tenant_serves_a_token(add):
    add(f"{TENANCY}.by_session_or_user")
    assert seen(caller("acme"), Invoice) == ["acme invoice"]


def test_a_session_key_that_is_no_tenant_hides_nothing(add):
    add(f"{TENANCY}.by_session_theme")
    assert len(seen(caller("acme"), Invoice)) == 3


@pytest.fixture
def enter_schema(monkeypatch):
    """As django-tenants marks the connection when it switches to a tenant's tables."""
    return lambda name: monkeypatch.setitem(vars(connections["default"]), "schema_name", name)


def test_one_schemas_exposures_do_not_serve_another(enter_schema, steady_catalog):
    client = Client()
    client.http.force_login(person("alice"))
    enter_schema("north")
    Exposure.objects.create(name="auth.group", model="auth.group", fields=["name"], policy="public")
    assert client.can_read("django://auth/group")
    enter_schema("south")
    connection.cursor().cursor.execute(f"DELETE FROM {Exposure._meta.db_table}")  # It has none.
    assert not client.can_read("django://auth/group")


def test_two_tenants_user_1_do_not_share_a_rate_limit(enter_schema, settings):
    settings.MCP_RESOURCES = {"RATE_LIMIT": "1/day"}
    client, statuses = Client(), []
    client.http.force_login(person("alice"))
    for schema in ("north", "north", "south"):
        enter_schema(schema)
        statuses.append(client.post("tools/list").status_code)
    assert statuses == [200, 429, 200]


def test_a_token_works_only_in_the_schema_that_made_it(enter_schema):
    enter_schema("north")
    client = Client(person("alice"))
    assert client.post("tools/list").status_code == 200
    enter_schema("south")
    assert client.post("tools/list").status_code == 401
