import pytest
from wagtail.images.models import Image
from wagtail.models import Page

from mcp_resources.testing import Client
from tests.contrib.wagtail.cms.helpers import add, declare, stream
from tests.contrib.wagtail.cms.models import Article, Author, Section


@pytest.fixture
def found(site, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        body = stream(
            ("text", "<p>Caraway <b>seeds</b> and undercover crème</p>"),
            ("price", {"amount": "1", "supplier": "Miller"}),
        )
        add(site.news, Article, "Spelt", body=body, notes="cover takeover")
        add(site.club, Article, "Secret spelt", body=body)
        site.image.tags.add("crumb")
        site.image.save()
        site.news.save()
    client = Client(site.reader)
    return lambda text: [hit["title"] for hit in client.tool("search", query=text)["results"]]


@pytest.mark.parametrize(
    ("model", "fields"), [(Page, ["title", "content"]), (Article, ["title", "body"])]
)
def test_only_exposed_fields_decide_a_match(found, model, fields):
    declare(model, fields)
    for text in ["caraway", " SPELT  Caraway ", '"caraway seeds"', "crème", "seeds,"]:
        assert found(text) == ["Spelt"], text
    for text in ["takeover", "spelt takeover", "cover", '"seeds caraway"', "'", "a:b OR (c*"]:
        assert found(text) == [], text


def test_the_sites_backend_does_the_matching(found):
    declare(Article, ["title", "body", "notes"])
    assert found("takeover") == ["Spelt"]
    assert found("miller") == []  # The block's to_markdown leaves it out.
    Article.objects.filter(title="Spelt").update(notes="unindexed")
    assert found("unindexed") == []


def test_a_fully_exposed_index_is_taken_at_its_word(found, site):
    declare(Section, ["title", "intro"])
    Section.objects.update(intro="")
    assert found("new") == ["News"]


def test_unpublished_changes_never_match(found, site):
    declare(Section, ["title", "intro"])
    site.news.title, site.news.intro = "Merger", "<p>Merger</p>"
    site.news.save_revision()
    assert (found("new"), found("merger")) == (["News"], [])


def test_search_fields_narrow_the_search(found):
    declare(Article, ["title", "body", "notes"], search_fields=["title", "body"])
    assert (found("caraway"), found("takeover")) == (["Spelt"], [])


def test_a_field_that_a_method_restates_is_not_searched(found):
    declare(Article, ["title", "notes"], notes=lambda self, obj: "withheld")
    assert (found("spelt"), found("takeover")) == (["Spelt"], [])


@pytest.mark.parametrize("more", [[], ["body"]])
def test_search_fields_need_not_be_indexed(found, more):
    declare(Article, ["title", "summary", "body"], search_fields=["title", "summary", *more])
    assert found("rye dark") == ["Rye"]
    assert found("crème") == ["Spelt"] * len(more)


def test_markup_never_matches(found, site):
    declare(Author, ["name", "description"], search_fields=["description"])
    Author.objects.update(description=f'<p>A <a linktype="page" id="{site.draft.pk}">baker</a></p>')
    assert (found("Baker"), found("linktype"), found(str(site.draft.pk))) == (["Ada"], [], [])


@pytest.mark.parametrize("more", [[], ["tags"]])
def test_tags_match_only_if_exposed(found, more):
    declare(Image, ["title", *more])
    assert found("crumb") == ["Loaf"] * len(more)
