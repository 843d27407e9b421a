"""A family's own ``get_queryset`` and ``get_fields``."""

import pytest
from django.db import connection
from django.db.models import Count, F, Window
from django.db.models.functions import RowNumber

from mcp_resources.policies import SignedIn, Via
from mcp_resources.testing import Client
from tests.policies.kit import custom, expose, person, refusal, seen
from tests.policies.testapp.models import Folder, Note, Tag


def first_of_each_state(rows):
    if not connection.features.can_distinct_on_fields:
        pytest.skip("Only PostgreSQL has DISTINCT ON.")
    return rows.order_by("state", "rank").distinct("state")


SHAPES = {
    "join": lambda rows: rows.filter(tags__state="open"),
    "distinct": lambda rows: rows.filter(tags__state="open").distinct(),
    "annotated join": lambda rows: rows.filter(tags__state="open").annotate(x=F("rank") + 1),
    "annotation for each join": lambda rows: rows.annotate(tag=F("tags__pk")).filter(tag__gt=0),
    "having": lambda rows: rows.annotate(n=Count("tags")).filter(n__gt=0),
    "slice": lambda rows: rows.order_by("rank")[:2],
    "union": lambda rows: rows.filter(rank=0).union(rows.filter(rank=3)),
    "window": lambda rows: rows.annotate(n=Window(RowNumber(), order_by="rank")).filter(n__lte=2),
    "distinct on": first_of_each_state,
    "only": lambda rows: rows.only("rank").filter(rank__gt=1).prefetch_related("tags"),
    "none": lambda rows: rows.none(),
}


@pytest.mark.parametrize("place", ["family", "judged family", "policy"])
@pytest.mark.parametrize("shape", SHAPES)
def test_any_queryset_gives_exactly_its_rows_once(shape, place, alice):
    folder, tags = Folder.objects.create(), [Tag.objects.create(), Tag.objects.create()]
    for rank in (3, 2, 1, 0):
        note = Note.objects.create(title=f"n{rank}", rank=rank, folder=folder, state=rank % 2)
        note.tags.set(tags[:rank])
        Folder.objects.create(title=note.title, cover=note)
    narrow = SHAPES[shape]
    expected = sorted({note.title for note in narrow(Note.objects.all())})
    if place == "policy":
        uri = expose(Note, custom(filter=lambda request, rows: narrow(rows)), ["title", "rank"])
    else:
        hooks = {"allows": lambda request, obj: True} if place == "judged family" else {}
        uri = expose(
            Note,
            custom(filter=lambda request, rows: rows.filter(rank__gte=0), **hooks),
            ["title", "rank"],
            get_queryset=lambda self, request: narrow(Note.objects.all()),
        )
    folders = expose(Folder, SignedIn(), ["notes"])
    covered = expose(Folder, Via("cover"), name="perms.covered")
    client = Client(alice)
    assert seen(client, Note) == seen(client, Folder, covered) == expected
    assert sorted(row["title"] for row in client.rows(f"{folders}/{folder.pk}/notes")) == expected
    assert sorted(row["title"] for row in client.rows(f"{uri}?search=n")) == expected
    total = client.tool("aggregate", family=uri, function="sum", field="rank")["value"]
    assert total == sum(int(title[1]) for title in expected)


def test_methods_and_policies_see_the_querysets_annotations(alice):
    Note.objects.create(title="bare")
    Note.objects.create(title="tagged").tags.set([Tag.objects.create(), Tag.objects.create()])
    uri = expose(
        Note,
        custom(allows=lambda request, obj: obj.n),
        ["title", "n"],
        list_fields=["n"],
        n=lambda self, obj: obj.n,
        get_queryset=lambda self, request: Note.objects.annotate(n=Count("tags")),
    )
    assert [row["fields"] for row in Client(alice).rows(uri)] == [{"n": 2}]


def test_a_redacted_field_leaves_titles_search_filters_and_schema(alice):
    note = Note.objects.create(title="plain", secret="needle")
    uri = expose(
        Note,
        SignedIn(),
        ["title", "secret"],
        title_field="secret",
        search_fields=["title", "secret"],
        get_fields=lambda self, request: (
            self.fields if request.user.is_staff else ["title", "rank"]
        ),
    )
    staff, client = Client(person("staff", is_staff=True)), Client(alice)
    assert [row["title"] for row in staff.rows(f"{uri}?search=needle")] == ["needle"]
    assert client.read(f"{uri}/{note.pk}") == {
        "uri": f"{uri}/{note.pk}",
        "title": f"Note {note.pk}",  # Never __str__, which is the secret here.
        "fields": {"title": "plain"},
    }
    assert client.rows(f"{uri}?search=needle") == []
    assert not client.can_read(f"{uri}/{note.pk}/secret")
    assert "secret" not in str(client.tool("describe"))
    assert "needle" not in str(client.resources())


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("query", lambda name: {"filters": [{"field": name, "value": "x"}]}),
        ("query", lambda name: {"order_by": [name]}),
        ("query", lambda name: {"fields": [name]}),
        ("aggregate", lambda name: {"group_by": name}),
        ("aggregate", lambda name: {"function": "maximum", "field": name}),
    ],
)
def test_redacted_unexposed_and_unknown_fields_get_one_error_that_names_the_others(
    tool, arguments, alice
):
    uri = expose(Note, SignedIn(), ["rank", "score"], get_fields=lambda self, request: ["rank"])
    client = Client(alice)
    [message] = {
        refusal(client, tool, family=uri, **arguments(name)).replace(name, "?")
        for name in ("score", "secret", "owner__password", "colour")
    }
    assert "Use one of: rank" in message
    assert "score" not in message
