"""Row-by-row policies: bounded work, whole paging, sealed cursors. And query counts."""

import base64
from urllib.parse import parse_qs, urlsplit

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from guardian.shortcuts import assign_perm

from mcp_resources import policies as p
from mcp_resources.testing import CallError, Client
from tests.policies.kit import custom, expose, person, refusal
from tests.policies.testapp.models import ByText, Folder, Note, Tag

BOUND = 150


@pytest.fixture
def bounded(settings):
    settings.MCP_RESOURCES = {"MAX_SCANNED": BOUND, "MAX_LISTED": None}


def pages(client, uri):
    while uri:
        yield (page := client.read(uri))
        uri = page.get("next")


@pytest.mark.parametrize(
    "visible",
    [[], [1], [450], [1, 2, 300, 301], range(1, 451), range(1, 451, 3), range(250, 351)],
    ids=str,
)
def test_each_page_judges_a_bounded_number_of_rows_and_all_pages_reach_every_row(
    visible, alice, bounded
):
    folder = Folder.objects.create()
    Note.objects.bulk_create(Note(pk=key, rank=key % 7, folder=folder) for key in range(1, 451))
    judged = []
    policy = custom(allows=lambda request, obj: judged.append(obj.pk) or obj.pk in visible)
    uri = expose(Note, policy, ["rank"])
    relation = f"{expose(Folder, p.SignedIn(), ['notes'])}/{folder.pk}/notes"
    client, expected = Client(alice), [f"{uri}/{key}" for key in sorted(visible, reverse=True)]
    for start in (uri, relation):
        found = []
        for page in pages(client, start):
            assert len(judged) <= BOUND
            judged.clear()
            found += [item["uri"] for item in page["items"]]
        assert found == expected
    assert [e["uri"] for e in client.resources() if e["uri"].startswith(f"{uri}/")] == expected

    ranked, cursor = [], ""
    while cursor is not None:
        page = client.tool("query", family=uri, order_by=["rank"], limit=100, cursor=cursor)
        ranked += [item["uri"] for item in page["items"]]
        cursor = page.get("next_cursor")
    assert ranked == sorted(expected, key=lambda one: int(one.rpartition("/")[2]) % 7)


def test_a_total_is_exact_or_refused(alice, bounded):
    Note.objects.bulk_create(Note(rank=key % 4) for key in range(2 * BOUND))
    uri = expose(Note, custom(allows=lambda request, obj: obj.rank < 2), ["rank"])
    client = Client(alice)
    assert "row by row" in refusal(client, "aggregate", family=uri)
    narrow = [{"field": "rank", "op": "in", "value": [1, 2]}]
    assert client.tool("aggregate", family=uri, filters=narrow)["value"] == BOUND / 2


def test_a_cursor_hides_the_key_it_stopped_at_and_serves_one_caller_and_query(alice, bob, bounded):
    ByText.objects.bulk_create(ByText(pk=f"hidden-{n}", title="x") for n in range(2 * BOUND))
    uri = expose(ByText, custom(allows=lambda request, obj: False))
    other = expose(ByText, p.SignedIn(), name="perms.other")
    client = Client(alice)
    page = client.read(uri)
    [cursor] = parse_qs(urlsplit(page["next"]).query)["cursor"]
    assert page["items"] == []
    assert b"hidden" not in base64.urlsafe_b64decode(cursor + "==")
    assert client.read(page["next"])["items"] == []
    for caller, given in (
        (Client(bob), page["next"]),
        (client, f"{other}?cursor={cursor}"),
        (client, f"{uri}?search=x&cursor={cursor}"),
        (client, f"{uri}?cursor={cursor[::-1]}"),
        (client, f"{uri}?cursor=%C3%A9"),
    ):
        with pytest.raises(CallError, match="cursor is not valid"):
            caller.read(given)


@pytest.mark.parametrize("newer", ["visible", "hidden"])
def test_an_old_row_is_never_found_by_a_field_that_it_alone_hides(newer, alice, settings):
    """Which fields can be queried is learnt from the newest rows, which here say: all."""
    settings.MCP_RESOURCES = {"MAX_SCANNED": 250}
    old = Note.objects.create(title="old", secret="needle", score=7)
    Note.objects.bulk_create(Note(title="new", state=newer) for _ in range(260))
    policy = custom(
        allows=lambda request, obj: obj.state != "hidden",
        fields=lambda request, obj: ["title"] if obj.title == "old" else None,
    )
    uri = expose(Note, policy, ["title", "secret", "score"], search_fields=["secret"])
    client = Client(alice)
    assert client.read(f"{uri}/{old.pk}")["fields"] == {"title": "old"}
    assert client.rows(f"{uri}?search=needle") == []
    guess = [{"field": "secret", "value": "needle"}]
    assert client.tool("query", family=uri, filters=guess)["items"] == []
    named = [{"field": "title", "value": "old"}]
    highest = {"family": uri, "function": "maximum", "field": "score"}
    assert "more than 250 checks" in refusal(client, "aggregate", filters=named, **highest)
    named.append({"field": "pk", "value": old.pk})
    assert "hidden from you" in refusal(client, "aggregate", filters=named, **highest)


def _admin(model, **options):
    site = admin.AdminSite()
    site.register(model, **options)
    return p.SameAsAdmin(site)


def _judge():
    return custom(allows=lambda request, obj: obj.state == "open")


POLICIES = {
    "owner": lambda model: p.Owner("owner"),
    "guardian": lambda model: p.Guardian(),
    "admin": _admin,
    "admin by row": lambda model: _admin(
        model,
        get_queryset=lambda self, request: model.objects.filter(owner=request.user),
        get_fields=lambda self, request, obj: ["title", "tags", "folder"],
    ),
    "judge": lambda model: _judge(),
    "judge or sql": lambda model: (_judge() & p.Owner("owner")) | p.Guardian(),
    "via a judge": lambda model: p.Via("folder") if model is Note else _judge(),
}


@pytest.mark.parametrize("kind", POLICIES)
def test_the_number_of_queries_does_not_grow_with_rows_or_links(kind, steady_catalog):
    user = person("clerk", "view_note", "view_tag", "view_folder", is_staff=True)
    fields = ["title", "folder", "tags"]
    uri = expose(Note, POLICIES[kind](Note), fields, list_fields=fields)
    for model in (Folder, Tag):
        expose(model, POLICIES[kind](model))
    client = Client(user)

    def add(count, links):
        start = Note.objects.count() + 1
        keys = range(start, start + count)
        Folder.objects.bulk_create(Folder(pk=key, owner=user) for key in keys)
        Note.objects.bulk_create(Note(pk=k, title="x", owner=user, folder_id=k) for k in keys)
        pairs = [(key, key * 100 + link) for key in keys for link in range(links)]
        Tag.objects.bulk_create(Tag(pk=tag, owner=user) for _, tag in pairs)
        through = Note.tags.through
        through.objects.bulk_create(through(note_id=key, tag_id=tag) for key, tag in pairs)
        for model in (Folder, Note, Tag) if kind == "guardian" else ():
            view = Permission.objects.get(
                content_type__app_label="perms", codename=f"view_{model._meta.model_name}"
            )
            assign_perm(view, user, model.objects.all())
        return keys[-1]

    def counts(key):
        found = []
        for call in (
            lambda: client.read(f"{uri}/{key}")["fields"]["tags"],
            lambda: client.read(f"{uri}/{key}/tags")["items"],
            lambda: client.read(uri)["items"][0]["fields"]["folder"],
            lambda: client.read(f"{uri}?search=x")["items"],
            lambda: client.tool("query", family=uri, order_by=["folder"])["items"],
            lambda: client.tool("aggregate", family=uri, group_by="folder")["groups"],
        ):
            with CaptureQueriesContext(connection) as queries:
                assert call()
            found.append(len(queries))
        return found

    key = add(2, links=2)
    counts(key)  # Content types are cached, and the token's use is noted.
    few = counts(key)
    assert counts(add(110, links=22)) == few
