import io
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.files.base import ContentFile
from django.db import connection
from PIL import Image as Pillow
from wagtail.documents.models import Document
from wagtail.images.models import Image
from wagtail.models import Collection, GroupPagePermission, Locale, Page, Site

from tests.contrib.wagtail.cms.helpers import add, restrict
from tests.contrib.wagtail.cms.models import Article, Author, Section
from tests.harness.docs import run_examples


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """SQLite's full-text table comes from a migration, and the tests run none."""
    if connection.vendor == "sqlite":
        migration = import_module("wagtail.search.migrations.0006_customise_indexentry").Migration
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            cursor.execute("DROP TABLE IF EXISTS wagtailsearch_indexentry_fts")
            for operation in migration.operations[-1].database_operations:
                cursor.execute(operation.sql)


@pytest.fixture
def site(db, registry):
    """A tree with one of each kind of hidden thing, each with "secret" in its title."""
    Locale.objects.create(language_code="en")
    s = SimpleNamespace(root=Page.add_root(title="Root", slug="root"))
    s.home = add(s.root, Section, "Home")
    Site.objects.create(hostname="cms.test", root_page=s.home, is_default_site=True)

    club, editors = Group.objects.create(name="Club"), Group.objects.create(name="Editors")
    s.reader = User.objects.create(username="reader")
    s.member = User.objects.create(username="member")
    s.editor = User.objects.create(username="editor")
    s.admin = User.objects.create(username="admin", is_superuser=True, is_staff=True)
    s.member.groups.add(club)
    s.editor.groups.add(editors)
    s.club_group, s.editors = club, editors

    s.news = add(s.home, Section, "News", intro="<p>What is <b>new</b></p>", memo="secret memo")
    s.article = add(s.news, Article, "Rye", summary="A dark loaf", notes="secret notes")
    s.draft = add(s.news, Article, "Secret draft", live=False)
    s.other_draft = add(s.home, Article, "Secret plan", live=False)
    s.login = restrict(add(s.home, Section, "Signed in"), "login")
    s.club = restrict(add(s.home, Section, "Secret club"), "groups", club)
    s.minutes = add(s.club, Article, "Secret minutes")
    s.vault = restrict(add(s.home, Section, "Secret vault"), "password")
    s.gold = add(s.vault, Article, "Secret gold")
    s.stray = add(s.root, Article, "Secret stray")
    change = Permission.objects.get(codename="change_page")
    GroupPagePermission.objects.create(group=editors, page=s.news, permission=change)

    s.author = Author.objects.create(name="Ada")
    s.draft_author = Author.objects.create(name="Secret author", live=False)

    s.shelf = Collection.add_root(name="Root")
    s.private = restrict(s.shelf.add_child(name="Secret shelf"), "groups", club)
    s.inner = s.private.add_child(name="Secret box")
    Pillow.new("RGB", (2, 2)).save(png := io.BytesIO(), "PNG")

    def files(title, collection):
        shared = {"title": title, "collection": collection}
        picture = ContentFile(png.getvalue(), "a.png")
        return (
            Image.objects.create(file=picture, description=f"{title}, close up", **shared),
            Document.objects.create(file=ContentFile(b"words", "a.txt"), **shared),
        )

    s.image, s.document = files("Loaf", s.shelf)
    s.hidden_image, s.hidden_document = files("Secret file", s.inner)
    return s


@pytest.fixture
def manual(registry):
    """The families of the manual's first example."""
    return run_examples("wagtail.md", "In code")
