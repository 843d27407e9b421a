"""The policies that need nothing but Django, and ``&`` and ``|``."""

import pytest
import rules
from django.contrib.auth.models import Group, Permission, User
from django.db import OperationalError, connection
from django.db.models import Exists, OuterRef, Q
from django.test.utils import CaptureQueriesContext

from mcp_resources.catalog.current import current
from mcp_resources.policies import (
    Guardian,
    ModelPermission,
    ObjectPermission,
    Owner,
    Policy,
    Public,
    SameAsAdmin,
    SignedIn,
    Via,
    Where,
)
from mcp_resources.testing import CallError, Client
from tests.policies.kit import custom, expose, person, refusal, seen
from tests.policies.testapp.models import Diner, Entry, Folder, Note, Place, Tag

rules.set_perm("perms.read_note", lambda user, note: note is None or note.owner_id == user.pk)

EVERY = ["a-draft", "a-open", "b-draft", "b-open"]


@pytest.fixture(autouse=True)
def notes(alice, bob):
    for owner in (alice, bob):
        for state in ("draft", "open"):
            title = f"{owner.username[0]}-{state}"
            Note.objects.create(title=title, secret=f"secret {title}", state=state, owner=owner)


def fail(*args):
    raise RuntimeError("A bug in the site.")


def mine(request, rows):
    return rows.filter(owner=request.user)


def is_open(request, obj):
    return obj.state == "open"


@pytest.mark.parametrize(
    ("policy", "for_alice", "for_anonymous"),
    [
        (Public(), EVERY, EVERY),
        (Public(state="open"), ["a-open", "b-open"], ["a-open", "b-open"]),
        (SignedIn(), EVERY, []),
        (Where(), EVERY, []),
        (Where(Q(state="open") | Q(title="b-draft"), title__startswith="b"), EVERY[2:], []),
        (Where(Exists(User.objects.filter(pk=OuterRef("owner"), username="bob"))), EVERY[2:], []),
        (Where(pk__in=[]), [], []),
        (Owner("owner"), EVERY[:2], []),
        (ModelPermission(), [], []),
        (ObjectPermission("read_note"), EVERY[:2], []),
        (Guardian(), [], []),
        (SameAsAdmin(), [], []),
        (Owner("owner") | Public(state="open"), [*EVERY[:2], "b-open"], ["a-open", "b-open"]),
        (Owner("owner") & Public(state="open"), ["a-open"], []),
        (Owner("owner") | SignedIn(), EVERY, []),
        (Owner("owner") & ModelPermission(), [], []),
        (custom(filter=mine, allows=is_open), ["a-open"], []),
        (custom(allows=is_open), ["a-open", "b-open"], []),
        (custom(allows=is_open, allow_anonymous=True), ["a-open", "b-open"], ["a-open", "b-open"]),
        (custom(has_access=lambda request, model: None), [], []),
        (custom(filter=lambda request, rows: rows) | Where(pk__in=[]), EVERY, []),
        (custom(filter=lambda request, rows: rows.none()) | Owner("owner"), EVERY[:2], []),
    ],
    ids=repr,
)
def test_who_sees_what(policy, for_alice, for_anonymous, alice, anonymous):
    expose(Note, policy)
    assert seen(alice, Note) == for_alice
    assert seen(None, Note) == for_anonymous


def test_a_row_with_no_owner_is_not_the_anonymous_callers(anonymous):
    Note.objects.create(title="nobody's")
    expose(Note, Owner("owner") | Public(state="none"))
    assert seen(None, Note) == []


def test_a_superuser_owns_no_more_than_anyone():
    expose(Note, Owner("owner"))
    assert seen(person("root", is_superuser=True), Note) == []


def test_a_user_may_own_their_own_row(alice):
    uri = expose(User, Owner("pk"), ["username"], title_field="username")
    assert seen(alice, User, uri) == ["alice"]


def test_a_model_permission_counts_directly_or_through_a_group_until_it_is_taken(alice):
    expose(Note, ModelPermission())
    assert seen(person("viewer", "view_note"), Note) == EVERY
    assert seen(person("editor", "change_note"), Note) == []
    group = Group.objects.create(name="Readers")
    group.permissions.set(Permission.objects.filter(codename="view_note"))
    client = Client(alice)
    alice.groups.add(group)
    assert seen(client, Note) == EVERY
    alice.groups.clear()
    assert seen(client, Note) == []


@pytest.mark.parametrize("perm", ["change", "change_note", "perms.change_note"])
def test_a_permission_is_named_in_any_of_three_ways(perm):
    expose(Note, ModelPermission(perm))
    assert seen(person("editor", "change_note"), Note) == EVERY
    assert seen(person("viewer", "view_note"), Note) == []


def test_a_predicate_that_is_true_without_a_row_does_not_show_every_row(alice):
    assert alice.has_perm("perms.read_note")
    expose(Note, ObjectPermission("read_note") | Guardian("read_note"))
    assert seen(alice, Note) == EVERY[:2]


def test_or_joins_whole_verdicts(alice):
    """Each side's filter with the other's veto would admit a-draft and b-open."""
    open_and_mine = custom(filter=mine, allows=is_open)
    others_drafts = custom(
        filter=lambda request, rows: rows.exclude(owner=request.user),
        allows=lambda request, obj: obj.state == "draft",
    )
    expose(Note, open_and_mine | others_drafts)
    assert seen(alice, Note) == ["a-open", "b-draft"]


def test_or_unites_the_fields_of_the_sides_that_admit_and_and_intersects_them(alice):
    def showing(*names):
        return custom(fields=lambda request, obj: names)

    policy = (Owner("owner") & showing("title", "secret", "rank") & showing("title", "secret")) | (
        Where(state="open") & showing("title", "state")
    )
    uri = expose(Note, policy, ["title", "secret", "state", "rank"])
    client = Client(alice)
    assert {row["title"]: list(row["fields"]) for row in client.rows(uri)} == {
        "a-draft": ["title", "secret"],
        "a-open": ["title", "secret", "state"],
        "b-open": ["title", "state"],
    }
    assert "Use one of: title, pk." in refusal(client, "query", family=uri, order_by=["secret"])


def test_pythons_and_and_or_are_refused():
    with pytest.raises(TypeError, match="& and"):
        Owner("owner") and SignedIn()


@pytest.mark.parametrize(
    "broken",
    [
        *(custom(**{hook: fail}) for hook in ("has_access", "filter", "allows", "fields")),
        custom(filter=lambda request, rows: None),
        custom(filter=lambda request, rows: Tag.objects.all()),
        Where(state=fail),
        Where(rank=lambda: "no number"),
    ],
)
def test_a_policy_that_raises_denies_and_is_logged(broken, alice, caplog):
    expose(Note, broken | Owner("owner"))
    assert seen(alice, Note) == EVERY[:2]
    assert any(record.exc_info for record in caplog.records if record.name == "mcp_resources")


def test_a_database_fault_in_a_policy_is_not_reported_as_a_missing_row(alice):
    def outage(request, obj):
        raise OperationalError("The server has gone away.")

    uri = expose(Note, custom(allows=outage))
    with pytest.raises(CallError) as raised:
        Client(alice).read(f"{uri}/{Note.objects.first().pk}")
    assert raised.value.code != -32602


def test_an_async_hook_is_refused_since_its_coroutine_would_be_true():
    with pytest.raises(TypeError, match="not async"):

        class Slow(Policy):
            async def allows(self, request, obj):
                return False


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        (custom(has_permission=lambda request: False), "misspelt"),
        (Where(colour="red"), "colour"),
        (Where(rank="high"), "high"),
        (Owner("title"), "user model"),
        (Owner("folder"), "user model"),
        (Owner("author"), "author"),
        (SignedIn() | Via("tags"), "foreign key"),
    ],
)
def test_a_mistaken_policy_is_named_and_serves_nothing(policy, said, alice):
    expose(Note, policy)
    [problem] = current().errors("perms.note")
    assert said in problem.message
    assert seen(alice, Note) == []


def test_a_subclass_of_a_builtin_narrows_it(alice):
    class OpenAndOwned(Owner):
        def allows(self, request, obj):
            return obj.state == "open"

    expose(Note, OpenAndOwned("owner"))
    assert seen(alice, Note) == ["a-open"]


@pytest.mark.parametrize("hook", ["filter", "allows"])
def test_a_custom_policy_may_call_a_builtins_hooks(hook, alice):
    expose(Note, custom(**{hook: getattr(Owner("owner") | Where(title="b-open"), hook)}))
    assert seen(alice, Note) == [*EVERY[:2], "b-open"]


@pytest.mark.parametrize(
    "policy",
    [
        Where(members__is_active=True),
        Owner("folder__members") | Owner("members"),
        Where(tags__state="open") & Where(members__is_active=True),
        custom(filter=lambda request, rows: rows.filter(tags__state="open")),
        Via("folder"),
    ],
    ids=repr,
)
def test_joins_across_many_give_each_row_once(policy, alice, bob):
    folder = Folder.objects.create()
    folder.members.set([alice, bob])
    note = Note.objects.create(title="shared", folder=folder, rank=5)
    note.members.set([alice, bob])
    note.tags.set([Tag.objects.create(), Tag.objects.create()])
    folders = expose(Folder, Where(members__is_active=True), ["notes"])
    uri = expose(Note, policy, ["title", "rank"])
    client = Client(alice)
    assert seen(client, Note) == ["shared"]
    assert client.tool("aggregate", family=uri, function="sum", field="rank")["value"] == 5
    assert len(client.read(f"{folders}/{folder.pk}")["fields"]["notes"]) == 1


@pytest.mark.parametrize(
    "narrow",
    [
        lambda rows: rows.filter(state="open") | rows.filter(title="a-draft", score=None),
        lambda rows: rows.exclude(score=1).exclude(title__in=["a-open"]),
        lambda rows: rows.filter(Q(state="open") ^ Q(title__startswith="a")),
        lambda rows: rows.filter(~Q(~Q(rank__range=(0, 0)) | Q(state="open"))),
        lambda rows: rows.filter(owner__in=User.objects.filter(username="bob")),
        lambda rows: rows.filter(pk__in=rows.filter(state="open")),
        lambda rows: rows.exclude(owner__username="bob"),
        lambda rows: rows.filter(state="open").union(rows.filter(title="a-draft")),
        lambda rows: rows.order_by("-title")[:1],
        lambda rows: rows.extra(where=["state = %s"], params=["open"]),
    ],
)
def test_a_filter_means_the_same_inside_other_queries(narrow, alice):
    """It is lifted into an OR, into a relation's query, and into a child's subquery."""
    folder = Folder.objects.create()
    Note.objects.update(folder=folder)
    Note.objects.filter(title="b-draft").update(score=1)
    expected = sorted(note.title for note in narrow(Note.objects.all()))
    for note in Note.objects.all():
        Folder.objects.create(title=note.title, cover=note)
    expose(Note, custom(filter=lambda request, rows: narrow(rows)) | Where(title="none"))
    uri = expose(Folder, SignedIn(), ["notes"])
    covered = expose(Folder, Via("cover"), name="perms.covered")
    assert seen(alice, Note) == seen(alice, Folder, covered) == expected
    related = Client(alice).rows(f"{uri}/{folder.pk}/notes")
    assert sorted(item["title"] for item in related) == expected


@pytest.mark.parametrize(
    "policy",
    [
        Owner("folder__members"),
        Via("folder"),
        Owner("folder__members") | custom(allows=lambda request, obj: False),
        Owner("folder__members") & custom(fields=lambda request, obj: None),
        custom(filter=lambda request, rows: rows.filter(folder__members=request.user)),
        (custom(filter=lambda request, rows: rows) | Where(line=0)) & Via("folder"),
    ],
    ids=repr,
)
def test_rows_with_a_composite_key(policy, alice, bob):
    folders = expose(Folder, Owner("members"), ["entries"])
    uri = expose(Entry, policy)
    client = Client(alice)
    for title, members in (("shared", [alice, bob]), ("bob's", [bob])):
        folder = Folder.objects.create()
        folder.members.set(members)
        Entry.objects.create(folder=folder, line=1, title=title)
        assert client.can_read(f"{uri}/{folder.pk},1") == (title == "shared")
    [own] = client.rows(folders)
    for found in (uri, f"{uri}?search=s", f"{own['uri']}/entries"):
        assert [row["title"] for row in client.rows(found)] == ["shared"]
    assert client.tool("aggregate", family=uri)["value"] == 1


def test_a_filter_may_return_the_rows_of_a_child_model(alice):
    Place.objects.create(title="park")
    Diner.objects.create(title="open diner")
    Diner.objects.create(title="shut diner", state="shut")
    expose(Place, custom(filter=lambda request, rows: Diner.objects.filter(state="open")))
    assert seen(alice, Place) == ["open diner"]


def test_a_plain_filter_reaches_the_database_as_it_was_written(alice):
    """Wrapped in a subquery, or compared with TRUE, it would use no index."""
    uri = expose(Note, custom(filter=mine))
    client = Client(alice)
    with CaptureQueriesContext(connection) as queries:
        client.read(uri)
    condition = queries[-1]["sql"].partition(" WHERE ")[2].partition(" ORDER BY")[0]
    assert condition.replace("`", '"') == f'"perms_note"."owner_id" = {alice.pk}'
