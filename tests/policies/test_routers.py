import itertools

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext
from guardian.shortcuts import assign_perm

from mcp_resources.changes import recheck
from mcp_resources.policies import Guardian, SignedIn, Via, Where
from mcp_resources.serving.local import LocalCaller
from mcp_resources.testing import Client
from tests.policies.kit import custom, expose, seen
from tests.policies.testapp.models import Book, Shelf

pytestmark = pytest.mark.django_db(databases=["default", "other"])

OPEN = [Where(state="open"), custom(allows=lambda request, obj: obj.state == "open")]


class Apart:
    def __init__(self, model):
        self.model = model

    def db_for_read(self, model, **hints):
        return "other" if model is self.model else "default"

    db_for_write = db_for_read

    def allow_relation(self, one, two, **hints):
        return True


class Replica:
    def __init__(self, *turns):
        self.turns = itertools.cycle(turns)

    def db_for_read(self, model, **hints):
        return next(self.turns) if model in (Book, Shelf) else None


def fill(alias=None):
    for key, state in ((1, "open"), (2, "shut")):
        Shelf.objects.db_manager(alias).create(pk=key, title=state, state=state)
        for own in ("open", "shut"):
            Book.objects.db_manager(alias).create(
                title=f"{own} on {state}", state=own, shelf_id=key
            )
    Book.objects.db_manager(alias).create(title="on a lost shelf", shelf_id=9)


@pytest.fixture(params=[Shelf, Book])
def apart(request, settings):
    settings.DATABASE_ROUTERS = [Apart(request.param)]
    fill()


@pytest.mark.parametrize("policy", OPEN, ids=["sql", "judged"])
def test_via_a_parent_in_another_database(policy, apart, alice):
    expose(Shelf, policy)
    expose(Book, Via("shelf"))
    assert seen(alice, Book) == ["open on open", "shut on open"]


def test_via_a_key_with_no_constraint_needs_the_parent_to_exist(alice):
    fill()
    expose(Shelf, SignedIn())
    expose(Book, Via("shelf"))
    assert len(seen(alice, Book)) == 4


@pytest.mark.parametrize("policy", OPEN, ids=["sql", "judged"])
def test_links_relations_and_their_filters_cross_databases(policy, apart, alice):
    shelves = expose(Shelf, policy, ["title", "books"])
    books = expose(Book, policy, ["title", "shelf"])
    client = Client(alice)
    assert [(row["title"], bool(row["fields"]["shelf"])) for row in client.rows(books)] == [
        ("on a lost shelf", False),
        ("open on shut", False),
        ("open on open", True),
    ]
    [link] = client.read(f"{shelves}/1")["fields"]["books"]
    assert [row["uri"] for row in client.rows(f"{shelves}/1/books")] == [link["uri"]]
    for family, field, value in ((books, "shelf", 1), (shelves, "books", link["uri"])):
        filters = [{"field": field, "value": value}]
        assert client.tool("aggregate", family=family, filters=filters)["value"] == 1


def test_grants_in_another_database_than_their_rows(apart, alice):
    assign_perm("view_shelf", alice, Shelf.objects.get(pk=2))
    expose(Shelf, Guardian())
    assert seen(alice, Shelf) == ["shut"]


def test_reads_use_the_replica_but_tokens_and_rechecks_do_not(settings, alice):
    Shelf.objects.using("default").create(pk=1, title="new")
    Shelf.objects.using("other").create(pk=1, title="stale")
    uri = expose(Shelf, SignedIn())
    client = Client(alice)
    lagging = type("Lagging", (), {"db_for_read": lambda self, model, **hints: "other"})
    settings.DATABASE_ROUTERS = [lagging()]
    assert client.read(f"{uri}/1")["title"] == "stale"
    with CaptureQueriesContext(connections["other"]) as queries:
        digest, _ = LocalCaller(alice.pk).run(lambda request: recheck.traced(request, f"{uri}/1"))
    assert digest
    assert not queries


def test_a_router_that_takes_turns_between_replicas(settings, alice):
    fill("default")
    for model in (Shelf, Book):
        model.objects.using("other").bulk_create(model.objects.using("default"))
    shelves = expose(Shelf, Where(state="open"), ["title", "books"])
    books = expose(Book, Via("shelf"), ["title", "shelf"])
    client = Client(alice)
    for turns in (["other", "default"], ["default", "other", "other"]):
        settings.DATABASE_ROUTERS = [Replica(*turns)]
        for _ in range(3):
            assert seen(client, Book) == ["open on open", "shut on open"]
            assert len(client.rows(f"{shelves}/1/books")) == 2
            assert (
                client.tool("aggregate", family=books, group_by="shelf")["groups"][0]["value"] == 2
            )


def test_a_family_may_name_its_database(alice):
    Shelf.objects.using("default").create(pk=1, title="here")
    Shelf.objects.using("other").create(pk=1, title="there")
    expose(
        Shelf, OPEN[1] | OPEN[0], get_queryset=lambda self, request: Shelf.objects.using("other")
    )
    assert seen(alice, Shelf) == ["there"]
