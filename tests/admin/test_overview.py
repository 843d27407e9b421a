import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import include, path

from mcp_resources import ModelResource, register
from mcp_resources.admin import register_admin
from mcp_resources.models import Exposure
from mcp_resources.policies import Owner, Where
from mcp_resources.testing import Client
from tests.admin.pages import OVERVIEW, Visitor, expose, staff
from tests.admin.testapp.models import Book, Receipt
from tests.harness import require
from tests.harness.docs import run_examples
from tests.harness.processes import run

office = admin.AdminSite(name="office")
office.register(Receipt, fields=["amount"])
register_admin(office)

urlpatterns = [path("office/", office.urls), path("", include("mcp_resources.urls"))]


@pytest.fixture
def mixed(root):
    @register(Book)
    class Books(ModelResource):
        fields = ["title", "price"]
        policy = Where(status="out") | Owner("owner")

    cheap = [{"field": "amount", "op": "lt", "value": 5}]
    expose("picker.receipt", ["amount"], "public", conditions=cheap)
    expose("picker.shelf", ["name", "colour"])


def test_each_line_says_what_is_exposed_and_to_whom(root, mixed):
    books = root.line("picker.book")
    assert "Exposed In code Signed-in users if status is Published; or the row's owner" in books
    assert "title, price" in books
    assert "Public Everyone (public) Only where amount is less than 5" in root.line(
        "picker.receipt"
    )
    assert "Needs attention" in root.line("picker.shelf")
    assert "gone or cannot be exposed: colour" in root.line("picker.shelf")
    assert "Not exposed Expose" in root.line("Diarys")
    assert root.line("Sessions") == "Sessions Holds credentials, and can never be exposed"


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("q=+PICKER+price+", "picker.book"),
        ("show=code", "picker.book"),
        ("show=attention", "picker.shelf"),
        ("show=exposed", "picker.book picker.receipt picker.shelf"),
        ("show=exposed&q=nothing", ""),
    ],
)
def test_search_and_filters(root, mixed, query, names):
    assert root.get(f"{OVERVIEW}?{query}").text(".mcp-name") == names


def test_an_audience_of_nobody_needs_attention(root):
    expose("picker.receipt", ["amount"], "admin")
    expose("picker.book", ["title"], "via", policy_argument="shelf")
    assert "not in that admin" in root.line("picker.receipt")
    assert "its parent is not exposed" in root.line("picker.book")


@pytest.mark.parametrize("field", ["fields", "search_fields", "conditions", "dropped_fields"])
@pytest.mark.parametrize("value", ["text", 7, {"a": 1}, [None, [1], {"field": []}]])
def test_a_damaged_record_still_opens(root, field, value):
    expose("picker.book", **{"fields": ["title"], field: value})
    assert "Needs attention" in root.line("picker.book")
    assert "Needs attention" in root.open("picker.book").text()


def test_it_queries_no_models_table(root, mixed):
    with CaptureQueriesContext(connection) as queries:
        assert root.get(OVERVIEW).status == 200
    assert len(queries) == 4  # The session, the user, the exposures and the prompts.


def test_pages_have_nothing_inline_or_remote_and_label_every_control(root, mixed):
    pages = [
        root.get(OVERVIEW),
        root.add("picker.diary").preview(fields=["text"]),
        root.add("picker.diary").submit(fields=["text"], policy="public"),
        root.limit("picker.book"),
        root.open("picker.receipt", "delete"),
        root.get("/admin/mcp_resources/prompt/add/"),
    ]
    for page in pages:
        html = page.html
        assert page.status == 200
        assert not html.select("style, [style], script:not([src]), [src*='//'], link[href*='//']")
        assert not [name for node in html.select("*") for name in node.attrs if name[:2] == "on"]
        labelled = {label.get("for") for label in html.select("label[for]")}
        for node in html.select("#content :is(input, select, textarea)"):
            named = (
                node.get("id") in labelled or node.get("aria-label") or node.find_parent("label")
            )
            assert named or node["type"] in ("hidden", "submit"), node


def test_pages_and_problems_follow_the_admins_language(root, mixed, settings, tmp_path):
    folder = tmp_path / "de" / "LC_MESSAGES"
    folder.mkdir(parents=True)
    words = {
        "": "Content-Type: text/plain; charset=UTF-8\\n",
        "Not exposed": "Nicht freigegeben",
        "Any signed-in user": "Alle Angemeldeten",
        "These fields are gone or cannot be exposed: {}.": "Diese Felder fehlen: {}.",
    }
    po = "".join(f'msgid "{english}"\nmsgstr "{german}"\n\n' for english, german in words.items())
    run([require("msgfmt"), "-o", folder / "django.mo", "-"], input=po)
    settings.LOCALE_PATHS = [tmp_path]
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.locale.LocaleMiddleware"]
    german = Visitor(root.user, HTTP_ACCEPT_LANGUAGE="de").get(OVERVIEW).text()
    assert all(
        text in german for text in ("Nicht freigegeben", "Alle Angemeldeten", "fehlen: colour")
    )
    assert "cannot be exposed: colour" in Visitor(root.user).get(OVERVIEW).text()


@pytest.mark.urls(__name__)
def test_on_a_custom_site_the_admin_means_that_site(root):
    visitor = Visitor(root.user, "/office/mcp_resources/exposure/")
    page = visitor.add("picker.receipt").preview(fields=["id", "amount"])
    assert page.document["fields"]["amount"] == 99
    assert page.submit().response.url == visitor.overview
    assert Exposure.objects.get().policy_argument == "office"
    assert "/admin/" not in visitor.get(visitor.overview).text()
    [row] = Client(staff("clerk", "view_receipt")).rows("django://picker/receipt")
    assert row["fields"]["amount"] == 99


def test_editing_on_another_site_keeps_the_one_on_record(root):
    expose("picker.receipt", ["amount"], "admin", policy_argument="office")
    page = root.open("picker.receipt")
    assert "Same as the admin (office)" in page.text()
    assert page.submit().saved
    assert Exposure.objects.get().policy_argument == "office"


def test_the_manuals_examples_run():
    names = run_examples("admin.md")
    assert names["backoffice"].is_registered(Exposure)
    assert not any(names["published"].problems(Book))
