"""Records that did not come from the form."""

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command

from mcp_resources import ModelResource, register
from mcp_resources.catalog.current import current
from mcp_resources.catalog.exposures import site_named
from mcp_resources.models import Exposure, Prompt
from mcp_resources.policies import Owner
from mcp_resources.testing import Client
from tests.admin.pages import expose
from tests.admin.testapp.models import Book, Shelf

BOOKS = "django://picker/book"


@pytest.fixture
def reader(db, registry):
    root, other = User.objects.create_superuser("root"), User.objects.create_user("other")
    shelf = Shelf.objects.create(name="Poetry", keeper=root)
    for owner in (root, other):
        Book.objects.create(title=owner.username, status="out", shelf=shelf, owner=owner)
    return Client(root)


def shown(reader, uri=BOOKS):
    return [row["fields"] for row in reader.rows(uri)]


def test_nothing_is_exposed_until_someone_exposes_it(reader):
    assert reader.resources() == []


@pytest.mark.parametrize(
    "record",
    [
        {"model": "sessions.session", "fields": ["session_data"]},
        {"model": "mcp_resources.token", "fields": ["name"]},
        {"model": "auth.user_groups", "fields": ["id"]},
        {"model": "gone.model"},
        {"model": "no dot"},
        {"fields": ["api_key"]},
        {"fields": "__all__"},
        {"fields": [["title"]]},
        {"policy": ""},
        {"policy": "", "conditions": [{"field": "status", "op": "eq", "value": "out"}]},
        {"policy": "everyone"},
        {"policy": "named", "policy_argument": "mcp_resources.policies.Public"},
        {"policy": "admin", "policy_argument": "gone"},
        {"policy": "owner", "policy_argument": "title"},
        {"policy": "via", "policy_argument": "title"},
        {"conditions": [{"field": "api_key", "op": "starts_with", "value": "k"}]},
        {"conditions": [{"field": "owner__password", "op": "not_empty"}]},
        {"conditions": [{"field": "receipts", "op": "empty"}]},
        {"conditions": [{"field": "title", "op": "regex", "value": "."}]},
        {"conditions": [{"field": "status", "op": "ne", "value": "a lost choice"}]},
        {"conditions": [{}]},
        {"conditions": {}},
        {"conditions": 0},
        {"narrows_code": True},
    ],
    ids=str,
)
def test_a_bad_record_fails_closed_and_alone(reader, record):
    expose("picker.shelf", ["name"])
    expose("picker.book", **{"fields": ["title"]} | record)
    assert not reader.can_read(BOOKS)
    assert current().errors("picker.book")
    assert shown(reader, "django://picker/shelf") == [{"name": "Poetry"}]


def test_credentials_and_methods_are_left_out(reader):
    forged = ["password", "get_session_auth_hash", "set_unusable_password", "__dict__", "pk"]
    expose("auth.user", ["username", *forged], title_field="password", search_fields=["password"])
    assert shown(reader, "django://auth/user") == [{"username": "other"}, {"username": "root"}]
    assert not any("!" in row["title"] for row in reader.rows("django://auth/user"))
    assert [problem.id for problem in current().problems["auth.user"]] == ["W020"]


def test_a_record_cannot_widen_a_family_in_code(reader):
    @register(Book)
    class Books(ModelResource):
        fields = ["title", "price"]
        policy = Owner("owner")

    expose("picker.book", ["title", "margin"], "public", model="picker.shelf", with_url=True)
    [row] = reader.rows(BOOKS)
    assert row["fields"] == {"title": "root"}
    assert "url" not in reader.read(row["uri"])


def test_fixtures_merge_by_name(reader, tmp_path):
    mine = [{"field": "title", "op": "eq", "value": "root"}]
    expose("picker.book", ["title"], conditions=mine)
    Prompt.objects.create(name="hi", text="Hi {who}", arguments=[{"name": "who"}])
    fixture = str(tmp_path / "mcp.json")
    call_command("dumpdata", "mcp_resources.exposure", "mcp_resources.prompt", output=fixture)

    Exposure.objects.all().delete()
    Prompt.objects.all().delete()
    expose("picker.shelf", ["name"])
    expose("picker.book", ["margin"])
    call_command("loaddata", fixture, verbosity=0)
    assert shown(reader) == [{"title": "root"}]
    assert shown(reader, "django://picker/shelf") == [{"name": "Poetry"}]
    assert list(current().prompts) == ["hi"]


def test_a_site_that_shares_the_default_ones_name_is_told_from_it():
    unnamed = admin.AdminSite()
    unnamed.register(Exposure)
    assert site_named("admin") is unnamed
    assert site_named("") is admin.site
