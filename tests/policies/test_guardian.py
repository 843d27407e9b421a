import uuid

import pytest
from django.contrib.auth.models import Group
from guardian.shortcuts import assign_perm, remove_perm

from mcp_resources.policies import Guardian, ModelPermission, Owner, SignedIn, Via
from mcp_resources.testing import Client
from tests.policies.kit import expose, person, seen
from tests.policies.testapp.models import (
    ByText,
    ByUUID,
    Diner,
    Direct,
    Folder,
    Mixed,
    Note,
    Place,
    Tag,
)


@pytest.mark.parametrize("model", [Note, ByUUID, ByText, Direct, Mixed, Diner])
def test_grants_to_the_user_and_to_their_groups(model, alice, bob):
    name = model._meta.model_name
    ours, theirs, spare = (Group.objects.create(name=name) for name in ("ours", "theirs", "spare"))
    alice.groups.set([ours, spare])
    bob.groups.set([theirs])
    grants = {
        "own": [("view", alice)],
        "group": [("view", ours)],
        "thrice": [("view", alice), ("view", ours), ("view", spare)],
        "bob": [("view", bob), ("view", theirs)],
        "change": [("change", alice), ("change", ours)],
        "none": [],
    }
    for title, given in grants.items():
        row = model.objects.create(title=title, **({"id": f"k-{title}"} if model is ByText else {}))
        for action, holder in given:
            assign_perm(f"perms.{action}_{name}", holder, row)
    # Grants of other models share the table, with keys of other types.
    assign_perm("view_tag", alice, Tag.objects.create(pk=row.pk if model is Note else 1))
    assign_perm("view_bytext", alice, ByText.objects.create(pk="no number", title="stray"))
    assign_perm("view_byuuid", ours, ByUUID.objects.create(pk=uuid.uuid4(), title="stray"))
    model.objects.filter(title="stray").delete()  # Its grant stays behind, as guardian's do.

    expose(model, Guardian())
    changes = expose(model, Guardian("change"), name="perms.changes")
    client = Client(alice)
    assert seen(client, model) == ["group", "own", "thrice"]
    assert seen(client, model, changes) == ["change"]
    assert seen(bob, model) == ["bob"]
    remove_perm(f"view_{name}", alice, model.objects.get(title="own"))
    alice.groups.clear()
    assert seen(client, model) == ["thrice"]


def test_a_model_wide_permission_counts_only_when_it_is_asked_for():
    Note.objects.create(title="note")
    expose(Note, Guardian())
    either = expose(Note, Guardian() | ModelPermission(), name="perms.either")
    viewer = person("viewer", "view_note")
    assert seen(viewer, Note) == []
    assert seen(viewer, Note, either) == seen(person("root", is_superuser=True), Note) == ["note"]


def test_a_grant_on_a_parent_model_is_none_on_its_child(alice):
    diner = Diner.objects.create(title="diner")
    assign_perm("view_place", alice, Place.objects.get(pk=diner.pk))
    expose(Diner, Guardian())
    assert seen(alice, Diner) == []


def test_grants_hold_through_via_links_and_relations(alice):
    shared, private = (Folder.objects.create(title=title) for title in ("shared", "private"))
    assign_perm("view_folder", alice, shared)
    tag = Tag.objects.create()
    for folder in (shared, private):
        Note.objects.create(title=f"in {folder.title}", folder=folder).tags.add(tag)
    Note.objects.create(title="own", folder=private, owner=alice)
    expose(Folder, Guardian())
    notes = expose(Note, Via("folder") | Owner("owner"), ["title", "folder"])
    tags = expose(Tag, SignedIn(), ["notes"])
    client = Client(alice)
    assert [(row["title"], bool(row["fields"]["folder"])) for row in client.rows(notes)] == [
        ("own", False),
        ("in shared", True),
    ]
    assert [row["title"] for row in client.rows(f"{tags}/{tag.pk}/notes")] == ["in shared"]
