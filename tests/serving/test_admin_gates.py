"""An admin that the site's middleware closes to a user shows their assistant nothing."""

from functools import partial
from types import ModuleType

import pytest
from django import test
from django.conf.urls.i18n import i18n_patterns
from django.contrib import admin
from django.http import HttpResponseForbidden, HttpResponseRedirect
from django.urls import include, path
from django.utils.deprecation import MiddlewareMixin

from mcp_resources import views
from mcp_resources.changes import recheck
from mcp_resources.changes.subscription import Credential
from mcp_resources.policies import SameAsAdmin
from mcp_resources.reading.reader import Reader
from mcp_resources.serving.internal import Replay
from mcp_resources.serving.local import LocalCaller
from mcp_resources.testing import Client
from tests.policies.kit import expose, person, seen
from tests.policies.testapp import tenancy
from tests.policies.testapp.models import Invoice, Note


def by_path(get_response):
    def middleware(request):
        if "/office/" in request.path and not request.user.is_superuser:
            return HttpResponseRedirect("/desk/")
        return get_response(request)

    return middleware


class ByView(MiddlewareMixin):
    def process_view(self, request, view, args, kwargs):
        if request.resolver_match.namespace == "office" and not request.user.is_superuser:
            return HttpResponseForbidden()
        return None


@pytest.fixture(params=["by_path", "ByView"])
def sites(request, db, registry, settings):
    office, desk = admin.AdminSite(name="office"), admin.AdminSite(name="desk")
    for site in (office, desk):
        site.register([Note, Invoice])
    urls = settings.ROOT_URLCONF = ModuleType("urls")
    urls.urlpatterns = [
        *i18n_patterns(path("office/", office.urls)),
        path("desk/", desk.urls),
        path("", include("tests.urls")),
    ]
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.{request.param}"]
    Note.objects.create(title="Minutes")
    return office, desk


@pytest.fixture
def clerk(sites):
    return person("clerk", "view_note", "view_invoice", is_staff=True, last_name="acme")


def test_only_those_who_reach_an_admin_read_through_it(sites, clerk):
    closed = expose(Note, SameAsAdmin(sites[0]))
    reached = expose(Note, SameAsAdmin(sites[1]), name="perms.desk")
    root = person("root", is_staff=True, is_superuser=True)
    assert seen(clerk, Note, closed) == []
    assert seen(clerk, Note, reached) == seen(root, Note, closed) == ["Minutes"]


def test_nor_by_the_connect_page_a_recheck_or_stdio(sites, clerk):
    uri = expose(Note, SameAsAdmin(sites[0]))
    replay = Replay.of(Client(clerk).post("resources/list").wsgi_request)
    credential = Credential("key", str(clerk.pk), partial(views._again, replay, False))
    browser = test.Client()
    browser.force_login(clerk)

    def ways():
        return [
            "Minutes" in browser.get("/mcp/connect/?family=perms.note").text,
            recheck.recheck(credential, [uri]).readings[uri].value != recheck.UNREADABLE,
            LocalCaller(clerk.pk, "testserver").run(lambda r: bool(list(Reader(r).accesses()))),
        ]

    assert ways() == [False] * 3
    clerk.is_superuser = True
    clerk.save()
    assert ways() == [True] * 3


@pytest.mark.parametrize("source", ["by_host", "by_user"])
def test_asking_does_not_lose_a_tenant_kept_on_the_thread(sites, clerk, settings, source):
    settings.TENANT_STORE = "thread"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{tenancy.__name__}.{source}"]
    for tenant in ("acme", "zeta"):
        Invoice.objects.create(title=f"Bill of {tenant}", tenant=tenant)
    expose(Invoice, SameAsAdmin(sites[1]))
    client = Client(clerk, headers={"Host": "acme.test"})
    assert seen(client, Invoice) == ["Bill of acme"]
    client.http.force_login(clerk)
    page = client.http.get("/mcp/connect/?family=perms.invoice", HTTP_HOST="acme.test").text
    assert "Bill of acme" in page
    assert "Bill of zeta" not in page


def test_other_users_pass_through_the_middleware_once(sites, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{tenancy.__name__}.by_host"]
    expose(Note, SameAsAdmin(sites[0]))
    client = Client(person("customer"))
    tenancy.passes.clear()
    client.post("resources/list")
    assert tenancy.passes == [False]
