import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from wagtail.models import Page

from mcp_resources.testing import Client
from tests.contrib.wagtail.cms.helpers import add, declare, pick, stream, uri
from tests.contrib.wagtail.cms.models import Article, Author, Section, Talk
from tests.harness.docs import examples


def every_block(site):
    text = (
        f'<p>See <a linktype="page" id="{site.news.pk}">the <i>news</i></a>, '
        f'<a linktype="page" id="{site.draft.pk}">a draft</a>, '
        f'<a linktype="document" id="{site.document.pk}">a file</a> and '
        '<a href="https://example.com/a_b">elsewhere</a>.</p>'
        f'<embed embedtype="image" id="{site.image.pk}" alt="Crust &amp; crumb" format="left"/>'
    )
    step = {"text": "<p>Knead</p>", "effort": "L", "tools": ["Bowl", "Cloth"]}
    columns = [{"type": "text", "heading": "What"}, {"type": "page", "heading": "Where"}]
    rows = [{"values": ["Open", site.news.pk]}, {"values": ["Shut", site.club.pk]}]
    return stream(
        ("heading", {"text": "Method", "size": "h3"}),
        ("text", text),
        ("quote", {"text": "Bread is good.", "by": "Ada"}),
        ("steps", [{"type": "item", "id": "1", "value": step}]),
        ("table", {"data": [["g", "of"], ["5", "a|b"]], "first_row_is_table_header": True}),
        ("typed", {"columns": columns, "rows": rows, "caption": "Places"}),
        ("embed", "https://video.test/1"),
        ("image", {"image": site.image.pk, "alt_text": "A slice", "decorative": False}),
        ("photo", site.image.pk),
        ("pages", [site.home.pk, site.draft.pk]),
        ("author", site.author.pk),
        ("price", {"amount": "4.50", "supplier": "Mill"}),
    )


def test_a_page_reads_as_markdown(site, manual):
    declare(Author, ["name"])
    site.article.body = every_block(site)
    site.article.tags.add("sour", "dark")
    site.article.authors = [site.author, site.draft_author]
    site.article.talks = [Talk(topic="Crusts", more=site.news, fee=9), Talk(topic="Crumbs")]
    site.article.save()
    news, image = uri(site.news), uri(site.image)
    assert (
        Client(site.reader).read(uri(site.article))
        == f"""\
# Rye

- Page type: Article
- URL: http://cms.test/news/rye/
- Locale: en
- Parent: [News]({news})

- Summary: A dark loaf
- Tags: dark, sour
- Authors: [Ada]({uri(site.author)})

### Method

See [the *news*]({news}), a draft, [a file]({uri(site.document)}) and \
[elsewhere](https://example.com/a_b).

![Crust & crumb]({image})

> Bread is good.
>
> — Ada

- Knead

  Effort: Large

  - Bowl
  - Cloth

| g | of |
| --- | --- |
| 5 | a\\|b |

Places

| What | Where |
| --- | --- |
| Open | [News]({news}) |
| Shut |  |

[Embedded media](https://video.test/1)

![A slice]({image})

![Loaf, close up]({image})

- [Home]({uri(site.home)})

Author: [Ada]({uri(site.author)})

Price: €4.50

## Programme

| Topic | More |
| --- | --- |
| Crusts | [News]({news}) |
| Crumbs |  |"""
    )


def test_a_type_without_api_fields_shows_only_its_open_rich_text(site, manual):
    Section.objects.update(briefing="<p>secret</p>")
    text = Client(site.reader).read(uri(site.news))
    assert text.endswith(f"What is **new**\n\n## Children\n\n- [Rye]({uri(site.article)})")
    assert "secret" not in text


def test_content_fields_can_be_fixed_in_code(site, manual):
    exec(examples("wagtail.md", "Fields")[0], manual)
    client = Client(site.reader)
    assert "What is **new**" in client.read(f"django://summaries/page/{site.news.pk}")
    assert "loaf" not in client.read(f"django://summaries/page/{site.article.pk}")


def test_one_picked_type_reads_well_by_itself(site):
    pick(Article)
    site.article.body = every_block(site)
    site.article.talks = [Talk(topic="Crusts")]
    site.article.save()
    text = Client(site.reader).read(uri(site.article, Article))
    assert text.startswith("# Rye\n\n- Page type: Article\n- URL: http://cms.test/news/rye/\n")
    assert "See the *news*, a draft, a file" in text
    assert "(Image: Crust & crumb)" in text
    assert "(Image: Loaf, close up)" in text
    assert text.endswith("## Programme\n\n- Crusts")


def test_child_rows_with_a_family_are_links(site):
    declare(Article, ["title", "talks"])
    declare(Talk, ["fee"])
    talk = Talk.objects.create(page=site.article, topic="Crusts")
    text = Client(site.reader).read(uri(site.article, Article))
    assert text.endswith(f"- [Talk {talk.pk}]({uri(talk)})")


@pytest.mark.parametrize("trouble", [{"enabled": False}, {"policy": "named"}])
def test_child_rows_whose_family_is_not_served_stay_hidden(site, trouble):
    declare(Article, ["title", "talks"])
    pick(Talk, **trouble)
    Talk.objects.create(page=site.article, topic="Crusts")
    assert "Crusts" not in Client(site.reader).read(uri(site.article, Article))


def test_a_snippets_rich_text_has_resource_links(site, manual):
    declare(Author, ["name", "description"], html_fields=["description"])
    Author.objects.update(description=f'<p><a linktype="page" id="{site.news.pk}">My news</a></p>')
    fields = Client(site.reader).read(uri(site.author))["fields"]
    assert fields == {"name": "Ada", "description": f"[My news]({uri(site.news)})"}


def test_titles_that_link_to_each_other_do_not_loop(site):
    declare(Section, ["intro"], title_field="intro")
    Section.objects.update(intro=f'<a linktype="page" id="{site.news.pk}">News</a>')
    assert Client(site.reader).read(uri(site.news, Section)).startswith("# ")


def test_plain_text_stays_text(site, manual):
    site.article.title = "[Rye](x)"
    site.article.body = stream(("plain", "# 2 * 3 <b>\nsnake_case"), ("text", "<p>[a](b)</p>"))
    site.article.save()
    text = Client(site.reader).read(uri(site.article))
    assert text.startswith("# \\[Rye\\](x)\n")
    assert text.endswith("\\# 2 \\* 3 \\<b>\nsnake_case\n\n\\[a\\](b)")


def test_stale_stream_data_is_passed_over(site, manual):
    site.article.body = stream(
        ("gone", "x"),
        ("page", 99999),
        ("image", site.image.pk),
        ("quote", {"text": "Alone"}),
        ("table", None),
        ("text", '<p><a linktype="page" id="abc">odd</a> <a linktype="new" id="1">one</a></p>'),
    )
    Article.objects.filter(pk=site.article.pk).update(body=site.article.body)
    text = Client(site.reader).read(uri(site.article))
    assert text.endswith(f"![Loaf, close up]({uri(site.image)})\n\n> Alone\n\nodd one")


def test_a_damaged_page_spoils_no_other(site):
    declare(Article, ["title", "body"], list_fields=["body"])
    add(site.news, Article, "Fine", body=stream(("plain", "Whole")))
    Article.objects.filter(pk=site.article.pk).update(body=stream(("typed", {"rows": 1})))
    fine, damaged = Client(site.reader).rows("django://cms/article")
    assert fine["fields"] == {"body": "Whole"}
    assert list(damaged["errors"]) == ["body"]


def test_a_long_page_says_where_to_read_on(site, manual):
    site.article.body = stream(*[("plain", "word " * 2000)] * 6, ("plain", "The end"))
    site.article.save()
    client = Client(site.reader)
    text = client.read(uri(site.article))
    assert len(text) < 40_000
    rest = text.rpartition("Read on at ")[2].rstrip("]")
    assert client.read(rest)["text"].endswith("The end")


@pytest.mark.parametrize("model", [Page, Article])
def test_queries_do_not_grow_and_nothing_is_written(site, steady_catalog, model):
    fields = ["title", "full_url", "locale", "parent", "children"]
    fields += ["content"] if model is Page else Article.api_fields
    declare(model, fields, list_fields=fields)
    declare(Author, ["name"])
    client, collection = Client(site.reader), uri(site.article, model).rpartition("/")[0]

    def grow(count):
        for number in range(count):
            page = add(site.article, Article, f"Rye {count} {number}", body=every_block(site))
            page.tags.add(page.slug)
            page.talks = [Talk(topic="Crusts", more=page)]
            page.authors = [Author.objects.create(name=page.slug)]
            page.save()
            site.article.body = [*site.article.body.raw_data, *every_block(site)]
            site.article.body = [*site.article.body.raw_data, *stream(("page", page.pk))]
        site.article.save()

    def queries():
        client.read(collection)
        client.tool("search", query="rye")  # Content types are cached from here on.
        with CaptureQueriesContext(connection) as captured:
            assert "Crusts" in str(client.read(collection))
            assert "Knead" in client.read(uri(site.article, model))
            assert client.tool("search", query="rye")["results"]
        assert not {query["sql"][:6] for query in captured} & {"INSERT", "UPDATE", "DELETE"}
        return sum(query["sql"].startswith("SELECT") for query in captured)

    grow(1)
    few = queries()
    grow(6)
    assert queries() == few
