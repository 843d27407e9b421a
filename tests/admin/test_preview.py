import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mcp_resources.models import Exposure
from mcp_resources.policies import Policy
from mcp_resources.testing import Client
from tests.admin.pages import OVERVIEW, Visitor, expose
from tests.admin.testapp.models import Book

OWNED = {
    "fields": ["title", "status", "shelf"],
    "title_field": "title",
    "policy": "owner",
    "owner": "owner",
}


def test_it_shows_what_the_endpoint_then_serves(root, library):
    expose("picker.shelf", ["name"], "owner", policy_argument="keeper", title_field="name")
    page = root.add("picker.book")
    alice, bob = page.preview("alice", **OWNED), page.preview("bob", **OWNED)
    assert (alice.previewed, bob.previewed) == (["Sketches", "Odes"], ["Fables"])
    assert "alice would get 2 rows." in alice.text("#mcp-status")
    assert alice.document["fields"]["shelf"] is None
    assert bob.document["fields"]["shelf"]["title"] == "Poetry"
    assert Exposure.objects.count() == 1
    assert not Client(library.bob).can_read("django://picker/book")

    assert bob.submit().saved  # The form came back with its choices.
    for user, shown in ((library.alice, alice), (library.bob, bob)):
        assert Client(user).read(shown.document["uri"]) == shown.document


@pytest.mark.parametrize(
    ("value", "warned"),
    [
        ('{"key": "abc123", "region": "eu"}', True),
        ("https://hooks.example.com/send?token=abc123", True),
        ('{"token": ""}', False),
        ("The key: a secret history", False),
    ],
)
def test_it_points_out_a_secret_inside_a_value(root, value, warned):
    Book.objects.update(title=value)
    page = root.add("picker.book").preview("alice", **OWNED)
    assert ("“title” seems to hold a secret" in page.text()) is warned


def test_only_a_listed_row_can_be_chosen(root, library):
    expose("picker.diary", ["text"])
    page = root.add("picker.book").preview("alice", **OWNED)
    chosen = page.submit("_preview_row", _preview_row=f"django://picker/book/{library.odes.pk}")
    assert chosen.document["title"] == "Odes"
    forged = page.submit("_preview_row", _preview_row="django://picker/diary")
    assert forged.document["title"] == "Sketches"


@pytest.mark.parametrize("typed", [" alice ", "ALICE", "Alice@Example.com"])
def test_a_user_is_found_as_people_type(root, typed):
    assert root.add("picker.book").preview(typed, **OWNED).previewed == ["Sketches", "Odes"]


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ("nobody", "no user “nobody”"),
        ("a\0", "no user"),
        ("gone", "not active"),
        ("alice@example.com", "Several users"),
    ],
)
def test_a_user_who_cannot_be_previewed_is_an_error(root, typed, error):
    User.objects.create_user("gone", "alice@example.com", is_active=False)
    assert error in root.add("picker.book").preview(typed, **OWNED).text("#mcp-status")


def test_mistakes_in_the_form_are_repeated_beside_the_button(root):
    page = root.add("picker.book").preview(conditions=[("price", "gt", "x")])
    assert "Tick at least one field" in page.text("#mcp-status")
    assert "write a number" in page.text("#mcp-status")


def test_signed_out(root, settings):
    page, public = root.add("picker.book"), OWNED | {"policy": "public"}
    assert "asks every assistant to sign in" in page.submit("_preview_anonymous", **public).text()
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    shown = page.submit("_preview_anonymous", **public)
    assert len(shown.previewed) == 3
    assert "not signed in" in shown.submit("_preview_row").text("#mcp-status")
    assert "no rows" in page.submit("_preview_anonymous", **OWNED).text("#mcp-status")


def test_rows_stay_text(root):
    Book.objects.update(title="<script>alert(1)</script>")
    page = root.add("picker.book").preview("bob", **OWNED)
    assert page.previewed == ["<script>alert(1)</script>"]
    assert not page.html.select("#mcp-preview script")


def tenant_middleware(get_response):
    def middleware(request):
        request.tenant = (request.get_host(), request.user.get_username())
        return get_response(request)

    return middleware


class AliceAtOne(Policy):
    def has_access(self, request, model):
        return request.tenant == ("one.test", "alice")


def test_it_runs_through_the_middleware_as_that_user_on_this_host(root, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.tenant_middleware"]
    settings.MCP_RESOURCES = {"POLICIES": {"Tenant": AliceAtOne()}}
    choices = OWNED | {"policy": "named"}
    for host, name, count in (("one", "alice", 3), ("one", "bob", 0), ("two", "alice", 0)):
        page = Visitor(root.user, HTTP_HOST=f"{host}.test").add("picker.book")
        assert len(page.preview(name, **choices).previewed) == count


def test_users_and_rows_are_never_listed_or_counted(root, library):
    User.objects.bulk_create(User(username=f"user{n:03}") for n in range(200))
    Book.objects.bulk_create(Book(shelf=library.shelf, owner=library.bob) for _ in range(200))
    with CaptureQueriesContext(connection) as queries:
        page = root.add("picker.book").preview("bob", **OWNED)
        found = root.client.get(f"{OVERVIEW}users/?q=User11").json()["users"]
    assert found == [f"user11{n}" for n in range(10)]
    assert "user0" not in str(page.html)
    assert "100 rows on the first page" in page.text("#mcp-status")
    big = [q["sql"] for q in queries if "auth_user" in q["sql"] or "picker_book" in q["sql"]]
    assert big
    assert not [sql for sql in big if "COUNT(" in sql or "LIKE" in sql or "WHERE" not in sql]
