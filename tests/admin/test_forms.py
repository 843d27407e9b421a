import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from guardian.shortcuts import assign_perm

from mcp_resources import ModelResource, register
from mcp_resources.families import register_base
from mcp_resources.models import Exposure
from mcp_resources.policies import Owner, Public, SignedIn, Where
from mcp_resources.testing import Client
from tests.admin.pages import OVERVIEW, expose, staff
from tests.admin.testapp.models import Book

BOOKS = "django://picker/book"
TITLES = {"fields": ["title"], "title_field": "title"}


def titles(user, uri=BOOKS):
    client = Client(user)
    return sorted(row["title"] for row in client.rows(uri)) if client.can_read(uri) else None


def declare(**options):
    defaults = {"fields": ["title", "price"], "policy": SignedIn(), "title_field": "title"}
    register(Book)(type("Books", (ModelResource,), defaults | options))


def test_a_new_form_shares_nothing_and_starts_with_the_admins_readers(root):
    page = root.add("picker.book")
    assert "fields" not in page.values()
    assert page.values()["policy"] == ["admin"]
    assert "Price Number" in page.text(".mcp-fields")
    assert "Tick at least one field" in page.submit().errors
    assert not Exposure.objects.exists()


def test_a_saved_form_is_served_at_once(root, library, steady_catalog):
    assert titles(library.alice) is None
    page = root.add("picker.book").submit(
        fields=["title", "isbn"],
        title_field="title",
        search_fields=["isbn"],
        policy="signed_in",
        description="What we stock.",
        with_url="on",
        ttl_ms=60000,
    )
    assert page.saved
    client, uri = Client(library.alice), f"{BOOKS}/{library.odes.pk}"
    assert client.read(uri) == {
        "uri": uri,
        "title": "Odes",
        "url": f"http://testserver/books/{library.odes.pk}/",
        "fields": {"title": "Odes", "isbn": "1"},
    }
    assert client.call("resources/read", uri=uri)["ttlMs"] == 60000
    assert titles(library.alice, f"{BOOKS}?search=1") == ["Odes"]
    assert "What we stock." in client.resources()[0]["description"]
    assert root.open("picker.book").submit(enabled=False).saved
    assert titles(library.alice) is None


EVERY = ["Fables", "Odes", "Sketches"]


@pytest.mark.parametrize(
    ("choices", "alice", "bob", "clerk"),
    [
        ({"policy": "admin"}, None, None, EVERY),
        ({"policy": "permission"}, None, None, EVERY),
        ({"policy": "owner", "owner": "owner"}, ["Odes", "Sketches"], ["Fables"], []),
        ({"policy": "owner", "owner": "shelf__keeper"}, [], EVERY, []),
        ({"policy": "via", "via": "shelf"}, [], EVERY, []),
        ({"policy": "guardian"}, [], ["Odes"], []),
        ({"policy": "signed_in"}, EVERY, EVERY, EVERY),
        ({"policy": "named", "named": "Drafts"}, ["Sketches"], ["Sketches"], ["Sketches"]),
    ],
)
def test_each_audience(root, library, settings, choices, alice, bob, clerk):
    settings.MCP_RESOURCES = {"POLICIES": {"Drafts": Where(status="draft"), "Odd": Where(no=1)}}
    expose("picker.shelf", ["name"], "owner", policy_argument="keeper")
    assign_perm("picker.view_book", library.bob, library.odes)
    page = root.add("picker.book")
    assert page.offered("named") == ["Drafts"]
    assert page.submit(**TITLES, **choices).saved
    users = (library.alice, library.bob, staff("clerk", "view_book"))
    assert [titles(user) for user in users] == [alice, bob, clerk]
    assert root.open("picker.book").submit().saved
    assert LogEntry.objects.latest("pk").change_message == "No fields changed."


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (("status", "eq", " published "), ["Fables", "Odes"]),
        (("status", "ne", "out"), ["Sketches"]),
        (("title", "in", 'odes,  "Fables", '), ["Fables", "Odes"]),
        (("title", "starts_with", "sk"), ["Sketches"]),
        (("price", "gte", "25.00"), ["Fables"]),
        (("signed", "eq", "Yes"), ["Odes"]),
        (("released", "eq", "5 March 2026"), ["Fables"]),
        (("released", "empty"), ["Odes", "Sketches"]),
        (("isbn", "empty"), ["Fables", "Sketches"]),
        (("isbn", "not_empty"), ["Odes"]),
    ],
)
def test_conditions_narrow_the_rows_and_survive_another_save(root, library, condition, expected):
    assert (
        root.add("picker.book").submit(**TITLES, policy="signed_in", conditions=[condition]).saved
    )
    assert titles(library.bob) == expected
    assert root.open("picker.book").submit().saved
    assert titles(library.bob) == expected
    assert root.open("picker.book").submit(**{"conditions-0-DELETE": "on"}).saved
    assert titles(library.bob) == EVERY


@pytest.mark.parametrize(
    "stored",
    [
        {"field": "isbn", "op": "is_null", "value": True},
        {"field": "isbn", "op": "isnull", "value": "no"},
        {"field": "status", "op": "!=", "value": "out"},
        {"field": "price", "op": "range", "value": [20, 30]},
        {"field": "isbn", "op": "in", "value": [None, "1"]},
    ],
)
def test_saving_keeps_the_meaning_of_a_condition_from_a_fixture(root, library, stored):
    expose("picker.book", conditions=[stored], **TITLES)
    before = titles(library.bob)
    assert 0 < len(before) < len(EVERY)
    assert root.open("picker.book").submit(description="Edited").saved
    assert titles(library.bob) == before


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"fields": ["title", "api_key"]}, "api_key is not a field that you can expose"),
        ({"fields": ["title", "delete"]}, "delete is not a field"),
        ({"fields": ["title", "owner__password"]}, "owner__password is not a field"),
        ({"title_field": "isbn"}, "also tick it"),
        ({"search_fields": ["isbn"]}, "also tick it"),
        ({"search_fields": ["owner__password"]}, "valid choice"),
        ({"policy": "code"}, "valid choice"),
        ({"policy": False}, "Choose who may read"),
        ({"policy": "owner"}, "Choose one from this list"),
        ({"policy": "owner", "owner": "title"}, "valid choice"),
        ({"policy": "named", "named": "os.system"}, "valid choice"),
        ({"ttl_ms": -1}, "valid choice"),
        ({"name": "picker.shelf"}, "is taken"),
        ({"name": "a/b"}, "cannot be part of a URI"),
        ({"conditions": [("api_key", "starts_with", "k")]}, "valid choice"),
        ({"conditions": [("status", "eq", "lost")]}, "use one of out, draft"),
        ({"conditions": [("price", "contains", "1")]}, "choose one of"),
        ({"conditions": [("price", "gt", "")]}, "Enter a value"),
        ({"conditions": [("title", "in", ",")]}, "Enter a value"),
        ({"conditions": [("", "eq", "out")]}, "Choose a field"),
        ({"conditions": [("released", "eq", "03/04/2026")]}, "ambiguous"),
        ({"conditions-TOTAL_FORMS": False}, "ManagementForm"),
        ({"conditions-TOTAL_FORMS": 10**9}, "at most 50"),
    ],
)
def test_a_mistaken_or_forged_form_saves_nothing(root, changes, error):
    page = root.add("picker.book").submit(**TITLES | {"description": "Kept"} | changes)
    assert error in page.errors
    assert page.values()["description"] == ["Kept"]
    assert not Exposure.objects.exists()


@pytest.mark.parametrize(
    "model", ["sessions.session", "mcp_resources.token", "no.such", "", "a.b.c"]
)
def test_credentials_and_unknown_models_have_no_form(root, model):
    page = root.add("picker.book")
    page.url = f"{OVERVIEW}add/?model={model}"
    assert page.submit(name="x.y", fields=["session_data"]).response.url == OVERVIEW
    assert not Exposure.objects.exists()


def test_a_password_is_never_offered(root):
    page = root.add("auth.user")
    assert "username" in page.offered("fields")
    assert "password" not in page.offered("fields") + page.offered("conditions-0-field")
    assert "because they are credentials: password" in page.text()
    assert page.submit(fields=["username"], policy="owner", owner="pk").saved
    assert len(Client(root.user).rows("django://auth/user")) == 1 < User.objects.count()


def test_it_warns_of_what_may_be_a_secret(root):
    assert "may be a secret" not in root.add("picker.book").text()
    page = root.add("picker.receipt")
    assert page.text(".mcp-fields").count("may be a secret") == 1
    assert page.submit(fields=["amount", "download_key"], policy="signed_in").saved
    warning = "“download key” is shared, and may be a secret"
    assert warning in root.get(OVERVIEW).text(".messagelist")
    assert warning in root.get(OVERVIEW).text()


def test_it_says_when_a_link_leads_nowhere(root):
    page = root.add("picker.book")
    assert "Shelves are not exposed" in page.text(".mcp-fields")
    assert page.submit(fields=["title", "shelf"]).saved
    assert "“shelf” is left out" in root.get(OVERVIEW).text(".messagelist")
    expose("picker.shelf", ["name"])
    assert "Shelves are not exposed" not in root.open("picker.book").text()


def test_a_model_may_be_exposed_twice(root, library):
    expose("picker.book", ["price"])
    page = root.add("picker.book")
    assert "is taken" in page.submit(name=" Picker.Book ", **TITLES).errors
    assert page.submit(name="My drafts_2", **TITLES, policy="owner", owner="owner").saved
    assert titles(library.bob, "django://picker/my-drafts_2") == ["Fables"]
    assert root.open("picker.my-drafts_2").submit(name="other").saved
    assert Exposure.objects.count() == 2


def test_a_family_in_code_is_only_narrowed(root, library):
    declare(policy=Owner("owner"))
    page = root.limit("picker.book")
    assert page.offered("fields") == page.values()["fields"] == ["title", "price"]
    assert "margin is not a field" in page.submit(fields=["margin"]).errors
    assert "valid choice" in page.submit(policy="public").errors
    only_out = [("status", "eq", "out")]
    assert page.submit(fields=["title"], policy="signed_in", conditions=only_out).saved
    assert Exposure.objects.get().narrows_code
    assert [row["fields"] for row in Client(library.alice).rows(BOOKS)] == [{"title": "Odes"}]
    assert root.open("picker.book").submit(enabled=False).saved
    assert titles(library.alice) is None

    page = root.open("picker.book", "delete")
    assert "lets assistants read more" in page.text()
    assert page.submit().saved
    assert titles(library.alice) == ["Odes", "Sketches"]


def test_a_base_adapts_the_form(root, registry, monkeypatch, library):
    monkeypatch.setattr(registry, "bases", [])

    @register_base(Book)
    class Base(ModelResource):
        title_field = "title"

        def get_suggested_fields(self):
            return ["title", "shout"]

        def get_suggested_policy(self):
            return "signed_in"

        def get_extra_fields(self):
            return ["shout"]

        def get_withheld_fields(self):
            return ["margin"]

        def shout(self, obj):
            """The title, loudly."""
            return obj.title.upper()

    page = root.add("picker.book")
    assert "The title, loudly." in page.text()
    assert "margin" not in page.offered("fields") + page.offered("conditions-0-field")
    assert page.submit().saved
    document = Client(library.bob).read(f"{BOOKS}/{library.odes.pk}")
    assert (document["title"], document["fields"]["shout"]) == ("Odes", "ODES")
    Base.can_be_picked = lambda self: False
    assert root.add("picker.book").response.url == OVERVIEW


def test_the_history_says_what_changed(root):
    root.add("picker.book").submit(fields=["title", "price"])
    root.open("picker.book").submit(
        fields=["title", "isbn"],
        policy="owner",
        owner="shelf__keeper",
        conditions=[("status", "eq", "out")],
        enabled=False,
    )
    history = root.open("picker.book", "history").text()
    assert "Added fields: title, price. Who may read: Same as the admin." in history
    assert "Switched off. Added fields: isbn. Removed fields: price." in history
    assert "from “Same as the admin” to “The row's owner (shelf → keeper)”" in history
    assert "Row conditions: from “none” to “status is Published”" in history


class TestConfirmation:
    def test_public_is_saved_only_after_a_yes_to_those_very_choices(self, root, settings):
        settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
        page = root.add("picker.book").submit(**TITLES, policy="public", confirm_public="on")
        assert "Books: title." in page.text(".mcp-warning")
        assert not page.errors
        assert not page.submit().saved
        page = page.confirm(fields=["title", "margin"])
        assert "Books: title, margin." in page.text(".mcp-warning")
        assert titles(None) is None
        assert page.confirm().saved
        assert titles(None) == EVERY

    @pytest.mark.parametrize(
        ("changes", "asks"),
        [
            ({"fields": ["title", "price", "margin"]}, True),
            ({"conditions-0-DELETE": "on"}, True),
            ({"conditions-0-value": "draft"}, True),
            ({"with_url": "on"}, True),
            ({"fields": ["title"]}, False),
            ({"description": "Reworded"}, False),
            ({"conditions": [("signed", "eq", "yes")]}, False),
            ({"policy": "signed_in", "fields": ["margin"]}, False),
            ({"enabled": False, "fields": ["margin"]}, False),
        ],
    )
    def test_an_edit_asks_if_the_public_would_get_more(self, root, changes, asks):
        published = [{"field": "status", "op": "eq", "value": "out"}]
        expose("picker.book", ["title", "price"], "public", conditions=published)
        page = root.open("picker.book").submit(**changes)
        assert (page.saved, bool(page.offered("confirm_public"))) == (not asks, asks)

    def test_switching_on_again_asks(self, root):
        expose("picker.book", ["title"], "public", enabled=False)
        assert root.open("picker.book").submit(enabled="on").offered("confirm_public")

    def test_a_public_parent_or_named_policy_asks(self, root, settings):
        settings.MCP_RESOURCES = {"POLICIES": {"Open": Public(status="out") | Owner("owner")}}
        expose("picker.shelf", ["name"], "public")
        for choices in ({"policy": "via", "via": "shelf"}, {"policy": "named", "named": "Open"}):
            assert root.add("picker.book").submit(**TITLES, **choices).offered("confirm_public")

    def test_it_names_what_follows_a_parent_into_the_open(self, root):
        expose("picker.book", ["title"], "via", policy_argument="shelf")
        expose("picker.receipt", ["amount"], "via", policy_argument="book")
        page = root.add("picker.shelf").submit(fields=["name"], policy="public")
        assert page.text(".mcp-warning li") == "Books: title. Receipts: amount. Shelves: name."

    def test_lifting_a_limit_from_a_public_family_in_code_asks(self, root):
        declare(policy=Public())
        assert root.limit("picker.book").submit(policy="signed_in").saved
        assert root.open("picker.book").submit(policy="code").offered("confirm_public")
        assert "anyone will be able to read" in root.open("picker.book", "delete").text()


class TestRepair:
    def test_a_reused_name_is_shared_only_once_it_is_ticked(self, root, library):
        expose("picker.book", ["title", "margin"], dropped_fields=["margin"])
        page = root.open("picker.book")
        assert "Needs attention" in page.text()
        assert page.values()["fields"] == ["title"]
        assert page.submit().saved
        assert "margin" not in Client(library.bob).rows(BOOKS)[0]["fields"]
        assert "Needs attention" not in root.open("picker.book").text()
        assert root.open("picker.book").submit(fields=["margin"]).saved
        assert "margin" in Client(library.bob).rows(BOOKS)[0]["fields"]

    @pytest.mark.parametrize(
        "stored",
        [
            {"conditions": [{"field": "gone", "op": "eq", "value": 1}]},
            {"conditions": [{"field": "isbn", "op": "eq", "value": 1}], "dropped_fields": ["isbn"]},
            {"conditions": [{"field": "isbn", "op": "regex", "value": 1}]},
            {"conditions": "damaged"},
            {"conditions": {}},
        ],
    )
    def test_a_broken_condition_is_never_dropped_silently(self, root, library, stored):
        expose("picker.book", **TITLES, **stored)
        assert "remove this condition" in root.open("picker.book").submit().errors
        assert titles(library.bob) is None
        assert root.open("picker.book").submit(**{"conditions-0-DELETE": "on"}).saved
        assert titles(library.bob) == EVERY

    @pytest.mark.parametrize(
        "stored",
        [
            {"policy": "named", "policy_argument": "Gone"},
            {"policy": "admin", "policy_argument": "gone"},
            {"policy": "owner", "policy_argument": "gone"},
            {"policy": "via", "policy_argument": "shelf", "dropped_fields": ["shelf"]},
            {"policy": "unheard of"},
            {"policy": ""},
        ],
    )
    def test_a_lost_audience_must_be_chosen_again(self, root, settings, stored):
        settings.MCP_RESOURCES = {"POLICIES": {"Other": SignedIn()}}
        expose("picker.book", **TITLES, **stored)
        assert "Needs attention" in root.line("picker.book")
        assert "Choose" in root.open("picker.book").submit().errors

    @pytest.mark.parametrize(
        "stored", [{"model": "old.thing"}, {"model": "sessions.session"}, {"narrows_code": True}]
    )
    def test_what_cannot_be_repaired_can_be_deleted(self, root, stored):
        expose("picker.book", ["title"], **stored)
        assert "Not served" in root.line("picker.book")
        page = root.open("picker.book")
        assert "can only be deleted" in page.text()
        assert page.submit(fields=["title"]).status == 403
        assert root.open("picker.book", "delete").submit().saved
        assert not Exposure.objects.exists()
