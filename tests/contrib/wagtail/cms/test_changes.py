"""A real server in this process, and a real stream."""

import threading

import pytest
import uvicorn
from wagtail.models import Page, PageViewRestriction

from mcp_resources.asgi import get_asgi_application
from mcp_resources.testing import Client
from tests.changes.streams import listen
from tests.contrib.wagtail.cms.helpers import declare, restrict, uri
from tests.contrib.wagtail.cms.models import Article, Author, Talk
from tests.harness import free_port, wait_until


@pytest.fixture
def port():
    config = uvicorn.Config(get_asgi_application(), port=free_port(), lifespan="off", ws="none")
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started)
    yield config.port
    server.should_exit = True
    thread.join(10)


@pytest.mark.django_db(transaction=True)
def test_subscribers_hear_of_each_change_to_what_they_read(site, manual, port, client):
    declare(Author, ["name"])
    who = {"headers": Client(site.reader).headers, "sentinels": [uri(site.author)]}
    article, news, login = map(uri, [site.article, site.news, site.login])

    def beat(*_):
        site.author.name += "."
        site.author.save()

    def fresh(page):
        return Page.objects.get(pk=page.pk).specific

    client.force_login(site.admin)

    def edit(summary, **action):
        form = {"title": "Rye", "slug": "rye", "summary": summary} | action
        form |= {"talks-TOTAL_FORMS": 1, "talks-INITIAL_FORMS": 0, "talks-0-topic": summary}
        assert client.post(f"/admin/pages/{site.article.pk}/edit/", form).status_code == 302

    with listen(port, who, [article, news, login]) as stream:
        edit("A draft")
        stream.expect(beat, who, [])

        edit("Published", **{"action-publish": "1"})
        stream.expect(beat, who, [article])

        page = fresh(site.article)
        page.summary, page.talks = "From code", [Talk(topic="Crusts")]
        page.tags.add("sour")
        revision = page.save_revision()
        stream.expect(beat, who, [])
        revision.publish()
        stream.expect(beat, who, [article])

        fresh(site.draft).save_revision().publish()
        stream.expect(beat, who, [news])
        fresh(site.article).unpublish()
        stream.expect(beat, who, [article, news])
        fresh(site.article).save_revision().publish()
        stream.expect(beat, who, [article, news])

        section = fresh(site.news)
        section.slug = "latest"
        section.save_revision().publish()
        stream.expect(beat, who, [article, news])

        restrict(site.news, "groups", site.club_group)
        stream.expect(beat, who, [article, news])
        PageViewRestriction.objects.get(page=site.news).groups.add(site.editors)
        stream.expect(beat, who, [])
        site.reader.groups.add(site.editors)
        stream.expect(beat, who, [article, news])

        fresh(site.article).move(fresh(site.login), "last-child")
        stream.expect(beat, who, [article, news, login])
        assert Article.objects.get(pk=site.article.pk).url == "/signed-in/rye/"
