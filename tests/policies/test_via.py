"""``Via``, and links, which both follow another family."""

import pytest

from mcp_resources.models import Exposure
from mcp_resources.policies import Owner, Public, SignedIn, Via, Where
from mcp_resources.testing import Client
from tests.policies.kit import custom, expose, seen
from tests.policies.testapp.models import Diner, Folder, Note, NoteProxy, Place, Review

OWNERS = [Owner("owner"), custom(allows=lambda request, obj: obj.owner_id == request.user.pk)]


@pytest.fixture
def filed(alice, bob):
    for owner, state in ((alice, "draft"), (bob, "open")):
        name = owner.username
        folder = Folder.objects.create(title=name, code=name, owner=owner, state=state)
        Note.objects.create(title=f"{name}'s", folder=folder, archive=folder)
    Note.objects.create(title="loose")


@pytest.mark.parametrize("key", ["folder", "archive"])
@pytest.mark.parametrize("parent", OWNERS, ids=["sql", "judged"])
def test_a_row_is_seen_with_its_parent(parent, key, filed, alice):
    expose(Folder, parent)
    expose(Note, Via(key))
    assert seen(alice, Note) == ["alice's"]


def test_a_row_with_no_parent_is_hidden_even_from_one_who_sees_all_parents(filed, alice):
    expose(Folder, SignedIn())
    expose(Note, Via("folder"))
    assert seen(alice, Note) == ["alice's", "bob's"]


@pytest.mark.parametrize("parent", OWNERS, ids=["sql", "judged"])
def test_a_chain(parent, filed, alice):
    for note in Note.objects.all():
        Folder.objects.create(title=f"on {note.title}", cover=note)
    expose(Folder, parent)
    expose(Note, Via("folder"))
    uri = expose(Folder, Via("cover"), name="perms.covered")
    assert seen(alice, Folder, uri) == ["on alice's"]


def test_a_public_parent_admits_anonymous_callers(filed, anonymous):
    expose(Folder, Public(state="open") | Owner("owner"))
    expose(Note, Via("folder"))
    assert seen(None, Note) == ["bob's"]


def test_a_parent_with_no_family_admits_nobody(filed, alice):
    expose(Note, Via("folder"))
    assert seen(alice, Note) == []


def test_among_several_families_of_the_parent_none_is_guessed(filed, alice):
    expose(Folder, Owner("owner"), name="perms.own")
    expose(Folder, SignedIn(), name="perms.any")
    expose(Note, Via("folder"))
    named = expose(Note, Via("folder", family="perms.own"), name="perms.named")
    assert seen(alice, Note) == []
    assert seen(alice, Note, named) == ["alice's"]
    Exposure.objects.create(
        name="perms.own", model="perms.folder", enabled=False, narrows_code=True, policy=""
    )
    assert seen(alice, Note) == seen(alice, Note, named) == []


def test_a_loop_is_cut_where_it_comes_back(alice):
    top = Folder.objects.create(title="top", owner=alice)
    Folder.objects.create(title="inner", parent=top)
    expose(Folder, Owner("owner") | Via("parent"))
    assert seen(alice, Folder) == ["top"]


def test_a_loop_gives_one_answer_whichever_family_is_asked_first(alice):
    """Each row has the one before as its parent."""
    folder = Folder.objects.create(title="f1", owner=alice)
    note = Note.objects.create(title="n2", folder=folder)
    Folder.objects.create(title="f3", cover=note)
    Folder.objects.create(title="f5", cover=Note.objects.create(title="n4", owner=alice))
    expose(Folder, Owner("owner") | Via("cover"), ["title", "notes"])
    expose(Note, Owner("owner") | Via("folder"), ["title", "covered"])
    client = Client(alice)
    assert seen(client, Folder) == ["f1", "f5"]
    assert seen(client, Note) == ["n2", "n4"]
    listed = [entry["title"] for entry in client.resources() if entry["uri"][-1].isdigit()]
    assert listed == ["f5", "f1", "n4", "n2"]
    [link] = client.read(f"django://perms/folder/{folder.pk}")["fields"]["notes"]
    assert client.read(link["uri"])["fields"]["covered"] == []


def test_a_limited_token_follows_via_but_gets_no_link(filed, alice):
    expose(Folder, Owner("owner"))
    uri = expose(Note, Via("folder"), ["title", "folder"])
    client = Client(alice)
    client.token.families = ["perms.note"]
    client.token.save()
    assert [row["fields"] for row in client.rows(uri)] == [{"title": "alice's", "folder": None}]
    assert seen(client, Folder) == []


@pytest.fixture
def reviewed():
    Review.objects.create(title="of park", place=Place.objects.create(title="park"))
    for state in ("open", "shut"):
        diner = Diner.objects.create(title=state, state=state)
        Review.objects.create(title=f"of {state}", place=diner, diner=diner)


def links(user, field):
    rows = Client(user).rows("django://perms/review")
    return {row["title"]: (row["fields"][field] or {}).get("uri", "")[15:20] for row in rows}


def test_via_a_child_models_family_admits_only_the_childs_rows(reviewed, alice):
    expose(Diner, SignedIn())
    expose(Review, Via("place"))
    assert seen(alice, Review) == ["of open", "of shut"]


def test_a_link_to_a_parent_model_leads_to_a_visible_child(reviewed, alice):
    expose(Diner, Where(state="open"), ["title", "reviews"])
    expose(Review, SignedIn(), ["title", "place"])
    assert links(alice, "place") == {"of park": "", "of open": "diner", "of shut": ""}


def test_a_link_to_a_child_model_uses_the_parents_family_if_it_has_none(reviewed, alice):
    expose(Place, SignedIn())
    expose(Review, SignedIn(), ["title", "diner"])
    assert links(alice, "diner") == {"of park": "", "of open": "place", "of shut": "place"}


def test_a_visible_parent_does_not_give_away_its_hidden_child(reviewed, alice):
    expose(Place, SignedIn())
    expose(Diner, Where(state="open"))
    uri = expose(Review, SignedIn(), ["title", "diner"])
    assert links(alice, "diner") == {"of park": "", "of open": "diner", "of shut": ""}
    nulls = [{"field": "diner", "op": "is_null", "value": True}]
    assert Client(alice).tool("aggregate", family=uri, filters=nulls)["value"] == 2


def test_switching_a_childs_family_off_does_not_hand_its_links_to_the_parents(reviewed, alice):
    expose(Place, SignedIn())
    expose(Diner, Where(state="open"))
    expose(Review, SignedIn(), ["title", "diner"])
    Exposure.objects.create(name="perms.diner", model="perms.diner", policy="", enabled=False)
    assert links(alice, "diner") == {"of park": "", "of open": "", "of shut": ""}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_relation_shows_the_rows_of_all_the_targets_families(order, alice):
    folder = Folder.objects.create()
    for state in ("open", "draft", "gone"):
        Note.objects.create(title=state, state=state, folder=folder)
    families = [
        (Note, Where(state="open")),
        (NoteProxy, custom(allows=lambda request, obj: obj.state == "draft")),
    ]
    for index in order:
        expose(*families[index])
    uri = expose(Folder, SignedIn(), ["notes"])
    related = Client(alice).read(f"{uri}/{folder.pk}")["fields"]["notes"]
    assert [(link["title"], link["uri"].split("/")[3]) for link in related] == [
        ("draft", "noteproxy"),
        ("open", "note"),
    ]
