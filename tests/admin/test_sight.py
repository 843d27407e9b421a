"""A delegate exposes and previews no more than the admin shows them."""

import pytest
from django.contrib import admin

from mcp_resources import ModelResource, register
from mcp_resources.models import Exposure
from mcp_resources.policies import Owner, SignedIn
from mcp_resources.testing import Client
from tests.admin.pages import OVERVIEW, Visitor, expose, staff
from tests.admin.testapp.models import Book, Diary

DELEGATED = ("add_exposure", "change_exposure", "delete_exposure")
REFUSAL = "cannot expose more than you can see"


@pytest.fixture
def delegate(library):
    return lambda *more: Visitor(staff("dana", *DELEGATED, *more))


def declare(model, fields, policy):
    register(model)(type("Declared", (ModelResource,), {"fields": fields, "policy": policy}))


def test_staff_need_the_permission(library):
    expose("picker.book", ["title"])
    clerk = Visitor(staff("clerk", "view_book", "change_book"))
    pages = ["", "add/?model=picker.book", "users/?q=a"]
    pages += [f"picker.book/{page}/" for page in ("change", "delete", "history")]
    assert {clerk.get(OVERVIEW + page).status for page in pages} == {403}
    assert Visitor(library.alice).get(f"{OVERVIEW}users/").response.url.startswith("/admin/login")


def test_the_view_permission_neither_saves_nor_previews(library):
    expose("picker.book", ["title"])
    page = Visitor(staff("vera", "view_exposure", "view_book")).open("picker.book")
    assert page.html.select("fieldset[disabled] [name=fields]")
    assert page.submit().status == page.preview().status == 403


def test_a_delegate_exposes_what_they_see(delegate, library):
    page = delegate("view_book").add("picker.book")
    assert page.submit(fields=["title", "price"], policy="owner", owner="owner").saved
    assert len(Client(library.alice).rows("django://picker/book")) == 2


def test_other_models_are_out_of_reach(delegate):
    expose("picker.shelf", ["name"])
    dana = delegate("view_book", "view_receipt")
    assert dana.get(OVERVIEW).text(".mcp-app tbody th") == "Books"
    assert dana.add("picker.receipt").status == dana.add("auth.user").status == 403
    assert {dana.open("picker.shelf", p).status for p in ("change", "delete", "history")} == {403}


@pytest.mark.parametrize("button", ["_save", "_preview"])
@pytest.mark.parametrize(
    "changes",
    [
        {"fields": ["title", "margin"]},
        {"fields": ["title", "receipts"]},
        {"title_field": "margin"},
        {"conditions": [("margin", "gt", "5")]},
        {"policy": "owner", "owner": "buyer"},
        {"policy": "owner", "owner": "shelf__keeper"},
        {"policy": "via", "via": "shelf"},
    ],
)
def test_hidden_fields_cannot_be_used_by_a_forged_form(delegate, button, changes):
    page = delegate("view_book").add("picker.book")
    assert "margin" not in page.text().lower()
    page = page.submit(button, **{"fields": ["title"]} | changes)
    assert page.errors
    assert not page.previewed
    assert not Exposure.objects.exists()


def test_a_web_address_needs_the_admins_link_to_it(delegate):
    assert delegate("view_book").add("picker.book").submit(fields=["title"], with_url="on").saved
    assert not Exposure.objects.get().with_url


@pytest.mark.parametrize("policy", ["admin", "permission", "signed_in", "public", "owner"])
def test_someone_who_sees_some_rows_exposes_none(delegate, policy):
    page = delegate("view_diary").add("picker.diary")
    assert "only a superuser can share more" in page.text()
    for button in ("_save", "_preview"):
        answer = page.submit(button, fields=["text"], policy=policy, owner="owner")
        assert answer.errors
        assert "secret" not in answer.text()
    assert not Exposure.objects.exists()


@pytest.mark.parametrize(
    ("hook", "replacement"),
    [
        ("has_view_permission", lambda request, obj=None: obj is None or obj.status == "out"),
        ("get_fields", lambda request, obj=None: ["title"] if obj and obj.signed else []),
    ],
)
def test_an_admin_that_decides_row_by_row_counts_as_hiding(
    delegate, monkeypatch, hook, replacement
):
    monkeypatch.setattr(admin.site.get_model_admin(Book), hook, replacement, raising=False)
    page = delegate("view_book").add("picker.book")
    assert page.submit(fields=["title"], policy="signed_in").errors


def test_an_admin_that_only_tunes_its_query_hides_nothing(delegate, monkeypatch):
    def get_queryset(request):
        return Book.objects.select_related("shelf")

    monkeypatch.setattr(admin.site.get_model_admin(Book), "get_queryset", get_queryset)
    assert delegate("view_book").add("picker.book").submit(fields=["title"]).saved


@pytest.mark.parametrize(
    ("changes", "allowed"),
    [
        ({"description": "Reworded"}, True),
        ({"fields": ["title"]}, True),
        ({"fields": ["title", "margin", "price"]}, True),
        ({"conditions": [("status", "eq", "out")]}, True),
        ({"enabled": False}, True),
        ({"fields": ["title"], "policy": "signed_in"}, True),
        ({"policy": "signed_in"}, False),
        ({"conditions-0-DELETE": "on"}, False),
        ({"conditions-0-value": "6"}, False),
        ({"conditions-INITIAL_FORMS": 0}, False),
        ({"conditions": [("margin", "lt", "8")]}, False),
    ],
)
def test_a_superusers_exposure_of_a_hidden_field_reaches_no_further(delegate, changes, allowed):
    rich = [{"field": "margin", "op": "gt", "value": 5}]
    expose("picker.book", ["title", "margin"], "owner", policy_argument="buyer", conditions=rich)
    page = delegate("view_book").open("picker.book").submit(**changes)
    assert (page.saved, bool(page.errors)) == (allowed, not allowed)


@pytest.mark.parametrize("button", ["_save", "_preview"])
def test_switching_on_is_exposing(delegate, button):
    expose("picker.book", ["title", "margin"], enabled=False)
    page = delegate("view_book").open("picker.book").submit(button, enabled="on")
    assert REFUSAL in page.errors
    assert not page.previewed


def test_a_limit_on_code_can_be_set_but_not_lifted(delegate, library):
    declare(Diary, ["text", "owner"], SignedIn())
    dana = delegate("view_diary")
    assert dana.limit("picker.diary").submit(conditions=[("mood", "eq", "calm")]).errors
    assert dana.limit("picker.diary").submit(fields=["owner"], policy="admin").saved
    page = dana.open("picker.diary")
    assert REFUSAL in page.submit(policy="code").errors
    assert REFUSAL in page.submit(fields=["text"]).errors
    assert dana.open("picker.diary", "delete").status == 403
    page.url = f"{OVERVIEW}picker.diary/delete/"
    assert page.submit(post="yes").status == 403
    page.url = OVERVIEW
    page.submit(action="delete_selected", _selected_action="picker.diary", post="yes")
    assert Exposure.objects.get().fields == ["owner"]


def test_a_limit_within_sight_can_be_deleted(delegate):
    declare(Book, ["title", "price"], SignedIn())
    expose("picker.book", ["title"], "", narrows_code=True)
    assert delegate("view_book").open("picker.book", "delete").submit().saved


def test_a_parent_cannot_open_the_rows_that_follow_it(delegate):
    expose("picker.book", ["title"], "owner", policy_argument="owner")
    expose("picker.receipt", ["amount"], "via", policy_argument="book")
    page = delegate("view_book").open("picker.book")
    assert "all receipts" in page.submit(policy="signed_in").errors
    assert page.submit(fields=["title", "price"]).saved


def test_deleting_cannot_hand_followers_to_a_wider_parent(delegate):
    expose("picker.book", ["title"], "owner", policy_argument="owner")
    expose("picker.all", ["title"], model="picker.book")
    expose("picker.receipt", ["amount"], "via", policy_argument="book")
    assert delegate("view_book").open("picker.book", "delete").status == 403


def test_exposing_a_target_cannot_wake_a_hidden_link(delegate):
    receipts = expose("picker.receipt", ["amount", "book"])
    expose("picker.shelf", ["name", "books"])  # The same link as each book's shelf.
    page = delegate("view_book").add("picker.book")
    assert "fields of receipts: book" in page.submit(fields=["title"]).errors
    receipts.delete()
    assert page.submit(fields=["title"]).saved


class TestPreview:
    def test_other_users_are_found_only_with_the_right_to_see_them(self, delegate):
        dana = delegate("view_book")
        assert dana.client.get(f"{OVERVIEW}users/?q=").json() == {"users": []}
        page = dana.add("picker.book")
        assert "no user “alice”" in page.preview("alice", fields=["title"]).errors
        assert len(page.preview(fields=["title"]).previewed) == 3

    def test_a_superusers_links_stay_within_sight(self, delegate, root):
        expose("picker.shelf", ["name"], "permission", title_field="name")
        page = delegate("view_book", "view_user").add("picker.book")
        choices = {"fields": ["title", "shelf"]}
        assert page.preview("root", **choices).document["fields"]["shelf"] is None
        assert "Poetry" not in page.preview("root", **choices).text()
        assert "Poetry" in root.add("picker.book").preview(**choices).text()

    def test_links_within_sight_are_shown(self, delegate, root):
        expose("picker.shelf", ["name"], "permission", title_field="name")
        page = delegate("view_book", "view_user", "view_shelf").add("picker.book")
        assert (
            page.preview("root", fields=["shelf"]).document["fields"]["shelf"]["title"] == "Poetry"
        )

    @pytest.mark.parametrize(
        ("name", "options"),
        [
            ("picker.diary", {"fields": ["text"], "policy": "admin"}),
            ("picker.book", {"fields": ["margin"], "policy": "admin"}),
            ("picker.book", {"fields": ["title"], "policy": "admin", "with_url": True}),
            ("picker.book", {"fields": ["title"], "policy": "owner", "policy_argument": "buyer"}),
        ],
    )
    def test_what_is_beyond_sight_is_previewed_only_as_oneself(self, delegate, root, name, options):
        expose(name, **options)
        page = delegate("view_book", "view_diary", "view_user").open(name)
        assert "only as yourself" in page.preview("root").errors
        assert not page.preview("root").previewed
        assert not page.preview().errors
        assert "Alice's secret" not in page.preview().text()

    def test_a_family_in_code_is_previewed_only_as_oneself(self, delegate):
        declare(Book, ["title"], Owner("buyer"))
        page = delegate("view_book", "view_user").limit("picker.book")
        assert "only as yourself" in page.preview("alice").errors
