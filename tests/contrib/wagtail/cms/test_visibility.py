import json
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import AnonymousUser, Permission, User
from django.db.models import Q
from taggit.models import Tag
from wagtail.contrib.forms.models import FormSubmission
from wagtail.documents.models import Document
from wagtail.images.models import Image
from wagtail.models import Collection, GroupPagePermission, Locale, Page

from mcp_resources.catalog.current import current
from mcp_resources.catalog.exposures import pickable_fields
from mcp_resources.contrib.wagtail.policies import CanEdit
from mcp_resources.families import instantiate
from mcp_resources.policies import Public, SignedIn, Via, Where
from mcp_resources.testing import Client
from tests.contrib.wagtail.cms.helpers import add, declare, pick, restrict, stream, titles, uri
from tests.contrib.wagtail.cms.models import Article, Author, Form, Section, Slide, Talk
from tests.harness.docs import examples

OPEN = {"Home", "News", "Rye"}
SIGNED_IN = OPEN | {"Signed in"}
CLUB = SIGNED_IN | {"Secret club", "Secret minutes"}


def test_readers_see_live_pages_under_inherited_restrictions(site, settings):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    declare(Page, ["title"], policy=Public())
    assert titles(Client()) == OPEN
    assert titles(Client(site.reader)) == SIGNED_IN
    assert titles(Client(site.member)) == CLUB
    assert titles(Client(site.admin)) == CLUB
    assert not Client(site.reader).can_read(uri(site.minutes))


def test_readers_see_what_wagtail_itself_would_serve(site, settings, rf):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    declare(Page, ["title"], policy=Public())
    alias = site.club.create_alias(parent=site.news, update_slug="alias", recursive=True)
    alias.create_alias(parent=site.news, update_slug="alias-of-alias")
    site.minutes.create_alias(parent=site.news, update_slug="published-minutes")
    add(site.draft, Article, "Below a draft")
    restrict(add(site.club, Article, "Two groups"), "groups", site.editors)
    restrict(add(site.news, Article, "No group"), "groups")
    restrict(add(site.news, Article, "Lifted"), "none")
    german = site.home.copy_for_translation(Locale.objects.create(language_code="de"))
    german.save_revision().publish()

    for user in (None, site.reader, site.member, site.editor, site.admin):
        request = rf.get("/")
        request.user, request.session = user or AnonymousUser(), {}
        served = {
            uri(page)
            for page in Page.objects.live()
            if page.url and all(r.accept_request(request) for r in page.get_view_restrictions())
        }
        assert uri(german) in served
        assert {row["uri"] for row in Client(user).rows("django://wagtailcore/page")} == served


def test_files_follow_their_collections(site, manual):
    reader, member = Client(site.reader), Client(site.member)
    for shown, hidden in [(site.image, site.hidden_image), (site.document, site.hidden_document)]:
        assert reader.can_read(f"{uri(shown)}/file")
        assert not reader.can_read(uri(hidden))
        assert not reader.can_read(f"{uri(hidden)}/file")
        assert member.can_read(f"{uri(hidden)}/file")
        assert "/media/" not in json.dumps(member.read(uri(hidden)))
    assert "/documents/" in reader.read(uri(site.document))["url"]
    items = reader.read(uri(site.shelf))["fields"]["items"]
    assert {item["uri"] for item in items} == {uri(site.image), uri(site.document)}
    restrict(site.inner, "password")
    assert not member.can_read(uri(site.hidden_image))


def test_nothing_that_the_picker_offers_reveals_what_is_hidden(site):
    hidden = [site.draft, site.minutes, site.gold, site.stray]
    site.news.memo = site.article.notes = ""
    site.news.save()
    for page in hidden[:3]:
        talk = Talk.objects.create(page=page, topic="Secret talk")
        Slide.objects.create(talk=talk, title="Secret slide")
        page.tags.add("secret")
        page.save()
    links = "".join(f'<a linktype="page" id="{page.pk}">here</a>' for page in hidden)
    links += f'<a linktype="document" id="{site.hidden_document.pk}">here</a>'
    links += f'<embed embedtype="image" id="{site.hidden_image.pk}" alt="Hushed"/>'
    site.author.description = links
    site.author.save()
    site.article.body = stream(
        ("text", links),
        ("page", site.draft.pk),
        ("pages", [page.pk for page in hidden]),
        ("photo", site.hidden_image.pk),
        ("image", {"image": site.hidden_image.pk, "alt_text": "Hushed"}),
        ("document", site.hidden_document.pk),
        ("author", site.draft_author.pk),
    )
    site.article.authors = [site.author, site.draft_author]
    site.article.talks = [Talk(topic="Open talk", more=site.minutes)]
    site.article.tags.add("rustic")
    site.article.save()
    site.hidden_image.tags.add("secret picture")
    site.article.tags.add("secret to come")
    site.article.title = "Secret new title"
    site.article.save_revision()
    mail = {"to_address": "secret@cms.test", "from_address": "secret@cms.test", "subject": "secret"}
    form = add(site.home, Form, "Contact", **mail)
    FormSubmission.objects.create(page=form, form_data={"message": "secret"})

    for model in apps.get_models():
        if model._meta.label.startswith(("wagtail", "cms")) or model is Tag:
            pick(model, everything=True, policy="signed_in")
    assert set(current().families) == {
        *(model._meta.label_lower for model in apps.get_app_config("cms").get_models()),
        *(f"wagtailcore.{name}" for name in ("page", "collection", "locale", "site")),
        "taggit.tag",
        "wagtailimages.image",
        "wagtaildocs.document",
    }
    client = Client(site.reader)
    seen = json.dumps([client.read(entry["uri"]) for entry in client.resources()])
    assert "Open talk" in seen
    assert "could not be read" not in seen
    assert "secret" not in seen.lower()
    assert "Hushed" not in seen
    assert "rustic" in seen
    for page in hidden:
        assert not any(
            f"{uri(page, model)}{end}" in seen for model in (Page, Article) for end in ')"'
        )
    assert client.tool("search", query="secret")["results"] == []


def test_the_picker_suggests_content_and_withholds_the_editorial(db):
    around = ["title", "page_type", "full_url", "locale", "last_published_at", "parent"]
    for model, own in [
        (Article, Article.api_fields),
        (Section, ["intro"]),
        (Form, ["form_fields"]),
    ]:
        assert instantiate(model).get_suggested_fields() == [*around, *own, "children"]
    for model in (Page, Article, Form, Author, Talk, Image, Document, Collection):
        offered = set(pickable_fields(model))
        assert offered >= set(instantiate(model).get_suggested_fields())
        assert not offered & {"draft_title", "latest_revision", "numchild", "to_address", "owner"}


def test_models_outside_wagtail_are_left_alone(db):
    assert type(instantiate(User)).__module__ == "mcp_resources.families"


def test_editors_read_the_drafts_that_they_may_edit(site, manual):
    exec(examples("wagtail.md", "Drafts for editors")[0], manual)
    assert not site.editor.is_staff
    assert not site.editor.has_perm("wagtailcore.change_page")
    drafts = "django://editing/page"
    assert titles(Client(site.editor), drafts) == {"News", "Rye", "Secret draft"}
    assert titles(Client(site.editor)) == SIGNED_IN
    assert titles(Client(site.reader), drafts) == set()

    add_page = Permission.objects.get(codename="add_page")
    GroupPagePermission.objects.create(group=site.club_group, page=site.home, permission=add_page)
    add(site.home, Article, "Mine", live=False, owner=site.member)
    assert titles(Client(site.member), drafts) == {"Mine"}


def test_a_page_type_can_refuse_its_editors(site, monkeypatch):
    refusal = SimpleNamespace(can_edit=lambda: False)
    monkeypatch.setattr(Article, "permissions_for_user", lambda page, user: refusal)
    declare(Page, ["title"], policy=CanEdit())
    assert titles(Client(site.editor)) == {"News"}


def test_unpublished_changes_are_for_editors_only(site):
    argument = "Signed-in users, with drafts for editors"
    pick(Article, fields=["title", "summary", "draft"], policy="named", policy_argument=argument)
    site.article.title, site.article.summary = "Secret rye", "Darker"
    site.article.tags.add("sour")
    site.article.authors = [site.author]
    site.article.talks = [Talk(topic="Crusts")]
    site.article.save_revision()

    assert Client(site.editor).read(uri(site.article, Article)).split("## Unpublished draft")[
        1
    ] == ("\n\n- Title: Secret rye\n- Summary: Darker\n- Tags: sour\n\n## Programme\n\n- Crusts")
    assert Client(site.reader).read(uri(site.article, Article)) == "# Rye\n\n- Summary: A dark loaf"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (SignedIn() | CanEdit(), SIGNED_IN | {"Secret draft"}),
        (CanEdit() | Where(live=False), {"News", "Rye", "Secret draft"}),
        (Where(live=False) & (SignedIn() | CanEdit()), {"Secret draft"}),
        ((CanEdit() & Where(title="News")) | Where(~Q(title="Rye")), SIGNED_IN - {"Rye"}),
    ],
)
def test_only_can_edit_lifts_the_rules(site, policy, expected):
    declare(Page, ["title"], policy=policy)
    assert titles(Client(site.editor)) == expected


def test_child_rows_follow_their_parents_family(site):
    declare(Article, ["title"], policy=SignedIn() | CanEdit())
    declare(Talk, ["topic"], title_field="topic", policy=Via("page"))
    for page in (site.article, site.draft, site.minutes):
        Talk.objects.create(page=page, topic=page.title)
    assert titles(Client(site.reader), "django://cms/talk") == {"Rye"}
    assert titles(Client(site.editor), "django://cms/talk") == {"Rye", "Secret draft"}
    assert titles(Client(site.member), "django://cms/talk") == {"Rye", "Secret minutes"}


def test_draft_snippets_need_the_change_permission(site):
    declare(Author, ["name"], policy=SignedIn() | CanEdit())
    declare(Image, ["title"], policy=CanEdit())
    site.editors.permissions.add(Permission.objects.get(codename="change_author"))
    assert titles(Client(site.reader), "django://cms/author") == {"Ada"}
    assert titles(Client(site.editor), "django://cms/author") == {"Ada", "Secret author"}
    assert [problem.id for problem in current().errors("wagtailimages.image")] == ["E007"]


def test_a_field_kept_from_the_caller_does_not_return_in_content(site):
    fields = ["title", "summary", "content"]
    declare(Article, fields, get_fields=lambda self, request: ["title", "content"])
    assert "dark loaf" not in Client(site.reader).read(uri(site.article, Article))
