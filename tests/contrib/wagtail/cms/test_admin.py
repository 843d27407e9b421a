import pytest
from django.apps import apps
from django.contrib.auth.models import Permission
from django.core import checks
from wagtail.models import Page

from mcp_resources import ModelResource, register
from mcp_resources.contrib.wagtail.policies import CanEdit
from mcp_resources.policies import SignedIn
from mcp_resources.testing import Client
from tests.admin.pages import Visitor
from tests.contrib.wagtail.cms.helpers import titles, uri
from tests.contrib.wagtail.cms.models import Article

PICKER = "/django-admin/mcp_resources/exposure/"


@pytest.mark.parametrize("model", [Page, Article])
def test_saving_the_picker_as_it_opens_is_right(site, model):
    form = Visitor(site.admin, PICKER).add(model._meta.label_lower)
    assert "draft_title" not in form.offered("fields")
    assert "A dark loaf" in form.preview("reader", _preview_row=uri(site.article, model)).text()
    saved = form.submit()
    assert saved.saved, saved.errors

    client, page = Client(site.reader), uri(site.article, model)
    assert "Secret" not in str(titles(client, page.rpartition("/")[0]))
    assert "- Summary: A dark loaf" in client.read(page)
    assert client.tool("search", query="rye")["results"] == [
        {"id": page, "title": "Rye", "url": "http://cms.test/news/rye/"}
    ]


def test_revisions_cannot_be_picked(site):
    assert Visitor(site.admin, PICKER).add("wagtailcore.revision").offered("fields") == []


def test_wagtails_menu_leads_to_the_picker_and_the_connect_page(site, client):
    site.editors.permissions.add(Permission.objects.get(codename="access_admin"))
    picker, connect = PICKER, "/mcp/connect/"
    for user, links in [(site.admin, [picker, connect]), (site.editor, [connect])]:
        client.force_login(user)
        home = client.get("/admin/").text
        assert [link for link in (picker, connect) if f'"{link}"' in home] == links
        assert all(client.get(link, follow=True).status_code == 200 for link in links)


def test_without_our_wagtail_app_no_page_can_be_exposed(registry, monkeypatch):
    register(Page)(type("Pages", (ModelResource,), {"fields": ["title"], "policy": SignedIn()}))
    monkeypatch.delitem(apps.app_configs, apps.get_containing_app_config(CanEdit.__module__).label)
    assert "mcp_resources.E018" in [m.id for m in checks.run_checks(tags=["mcp_resources"])]
