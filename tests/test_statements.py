"""Reused SQL gives what the ORM gives, and is not reused where it could vary."""

import datetime as dt
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.contrib.auth.models import Group, User
from django.db import models
from django.db.models import F, Lookup, Q
from django.db.models.functions import Now
from django.test.utils import register_lookup
from django.utils import timezone
from django.utils.functional import lazy
from guardian.shortcuts import assign_perm

from mcp_resources import policies as p
from mcp_resources import statements
from mcp_resources.statements import Statements
from mcp_resources.testing import Client
from tests.policies.kit import custom, expose, person, seen
from tests.policies.testapp import tenancy
from tests.policies.testapp.models import ByText, Dated, Folder, Invoice, Note, Sample

MOMENT = dt.datetime(2026, 3, 1, 23, 30, 0, 123456, tzinfo=dt.UTC)


@pytest.fixture
def alice(db, registry, steady_catalog):
    return person("alice")


@pytest.fixture
def reused(monkeypatch):
    """The SQL of each statement over the test app's tables that was run with no ORM."""
    found, run = [], statements._Statement.run

    def spy(self, alias, values):
        if "perms_" in self.sql:
            found.append(self.sql)
        return run(self, alias, values)

    monkeypatch.setattr(statements._Statement, "run", spy)
    return found


@pytest.fixture
def agree(monkeypatch, reused):
    def agree(users, uris):
        """The bytes of each read, following pages, with reuse on and off."""
        clients, found = [Client(user) for user in users], []
        for enabled in (True, False):
            monkeypatch.setattr(Statements, "enabled", enabled)
            reused.clear()
            found.append([list(responses(c, uri)) for uri in uris for c in clients])
            assert bool(reused) == enabled
        assert found[0] == found[1]

    return agree


def responses(client, uri):
    while uri:
        yield (response := client.post("resources/read", uri=uri)).content
        assert response.json().get("error", {"code": -32602})["code"] == -32602
        uri = client.read(uri).get("next") if b'\\"next\\"' in response.content else None


@pytest.mark.parametrize(
    "policy",
    [
        p.Owner("owner"),
        p.Where(flag=True) | p.Owner("owner"),
        p.Where(price__gte=Decimal("19.90"), moment__lte=Now(), day__in=[MOMENT.date()]),
        p.Where(percent__contains="%s", span__gt=dt.timedelta(0), moment=MOMENT),
        p.Where(~Q(owner=F("owner")) | Q(data__a=1)) & p.SignedIn(),
        p.Guardian(),
    ],
    ids=repr,
)
def test_every_converted_column_agrees(policy, alice, agree):
    bob = person("bob")
    full = {
        "flag": True,
        "price": Decimal("19.90"),
        "moment": MOMENT,
        "day": MOMENT.date(),
        "clock": MOMENT.time(),
        "span": dt.timedelta(days=1, microseconds=5),
        "data": {"a": 1, "b": [None, "é"]},
        "blob": b"\xff\0",
        "address": "::1",
        "percent": "100%s",
    }
    rows = [
        Sample.objects.create(owner=alice, **full),
        Sample.objects.create(owner=bob, flag=False, data="text", price=0),
        Sample.objects.create(),
    ]
    assign_perm("view_sample", alice, rows[0])
    uri = expose(Sample, policy, list(full), list_fields=list(full))
    assert Client(alice).read(f"{uri}/{rows[0].pk}")["fields"]["price"] == "19.90"
    with timezone.override("Asia/Tokyo"):
        agree([alice, bob], [uri, f"{uri}/{uuid.uuid4()}", *(f"{uri}/{row.pk}" for row in rows)])


@pytest.mark.parametrize(
    ("model", "key"),
    [
        (Note, lambda n: 2**53 + n),
        (Sample, lambda n: uuid.UUID(int=n * 2**120 + n)),
        (ByText, lambda n: f"%s '{n}\\ é"),
        (Dated, lambda n: MOMENT + dt.timedelta(microseconds=n)),
    ],
)
def test_every_kind_of_key_agrees_in_reads_and_across_pages(model, key, alice, agree):
    model.objects.bulk_create(model(pk=key(n)) for n in range(205))
    uri = expose(model, p.SignedIn(), ["pk"])
    listed = [row["uri"] for row in Client(alice).rows(uri)]
    assert len(set(listed)) == 205
    agree([alice], [uri, *listed[::100]])


def test_padded_lists_of_keys_and_chained_policies_agree(alice, agree):
    bob = person("bob")
    bob.groups.add(group := Group.objects.create(name="Team"))
    for count in range(10):
        folder = Folder.objects.create(code=f"c{count}")
        assign_perm("view_folder", [alice, group][count % 2], folder)
        for _ in range(count):
            Note.objects.create(folder=folder, archive=folder).members.add(bob)
    folders = expose(Folder, p.Guardian(), ["notes", "archived"], uri="files://at/{code}")
    notes = expose(Note, p.Via("folder") | p.Owner("members"), ["folder", "archive"])
    agree([alice, bob], [folders, notes, *(f"files://at/c{count}" for count in range(11))])


def test_one_statement_serves_every_user_and_keeps_no_row(alice, reused):
    bob = person("bob")
    for user in (alice, bob):
        Note.objects.create(title=user.username, owner=user)
    uri = expose(Note, p.Owner("owner"))
    assert [Client(user).rows(uri)[0]["title"] for user in (alice, bob)] == ["alice", "bob"]
    Note.objects.update(owner=bob)
    assert Client(alice).rows(uri) == []
    assert (len(reused), len(set(reused))) == (3, 1)


def test_callers_with_other_rights_get_other_statements(alice):
    Note.objects.create(title="hers", secret="s", owner=alice)
    Note.objects.create(title="another's", secret="s")
    uri = expose(
        Note,
        p.ModelPermission() | p.Owner("owner"),
        ["title", "secret"],
        get_fields=lambda self, request: ["title", "secret"][: 1 + request.user.is_staff],
    )
    viewer = person("viewer", "view_note", is_staff=True)
    shown = [[len(row["fields"]) for row in Client(u).rows(uri)] for u in (viewer, alice, viewer)]
    assert shown == [[2, 2], [1], [2, 2]]


class IsCurrent(Lookup):
    lookup_name = "is_current"

    def as_sql(self, compiler, connection):
        sql, params = self.process_lhs(compiler, connection)
        return f"{sql} = %s", (*params, tenancy.current())


class Current(models.Expression):
    output_field = models.CharField()

    def as_sql(self, compiler, connection):
        return "%s", (tenancy.current(),)


def by_tenant(request, rows):
    return rows.filter(state=tenancy.current())


@pytest.mark.parametrize(
    "declare",
    [
        lambda: {"policy": p.Where(state=tenancy.current)},
        lambda: {"policy": p.Where(state=lazy(tenancy.current, str)())},
        lambda: {"policy": p.Where(Q(state__in=[lazy(tenancy.current, str)()]))},
        lambda: {"policy": p.Where(state=Current())},
        lambda: {"policy": p.Where(state__is_current="yes")},
        lambda: {"policy": p.Where(state=tenancy.current) & p.Owner("owner")},
        lambda: {"policy": custom(filter=by_tenant)},
        lambda: {
            "policy": p.SignedIn(),
            "get_queryset": lambda self, request: by_tenant(request, Folder.objects),
        },
    ],
)
def test_sql_that_may_vary_is_written_afresh_also_for_a_child(declare, alice, reused):
    for state in ("acme", "zeta"):
        folder = Folder.objects.create(title=state, state=state, owner=alice)
        Note.objects.create(title=state, folder=folder)
    with register_lookup(models.CharField, IsCurrent):
        expose(Folder, **declare())
        expose(Note, p.Via("folder"))
        for tenant in ("acme", "zeta"):
            with tenancy.entered(tenant):
                assert seen(alice, Folder) == seen(alice, Note) == [tenant]
    assert reused == []


def test_a_list_that_the_site_changes_is_followed(alice):
    for state in ("open", "draft"):
        Note.objects.create(title=state, state=state)
    states = ["open", "draft"]
    expose(Note, p.Where(state__in=states))
    assert seen(alice, Note) == ["draft", "open"]
    states.pop()
    assert seen(alice, Note) == ["open"]


def test_a_scoped_manager_is_asked_every_time(alice, reused):
    for tenant in ("acme", "zeta"):
        Invoice.objects.create(title=tenant, tenant=tenant)
    expose(Invoice, p.SignedIn())
    for tenant in ("acme", "zeta"):
        with tenancy.entered(tenant):
            assert seen(alice, Invoice) == [tenant]
    assert reused == []


@pytest.mark.parametrize(
    "lookup", [{"written__date": dt.date(2026, 12, 31)}, {"written__year": 2026}]
)
def test_a_lookup_that_depends_on_the_time_zone_follows_it(lookup, alice, reused):
    Note.objects.create(title="late", written=dt.datetime(2026, 12, 31, 23, tzinfo=dt.UTC))
    expose(Note, p.Where(**lookup))
    assert seen(alice, Note) == ["late"]
    for zone in (ZoneInfo("UTC"), dt.timezone(dt.timedelta(hours=9))):
        with timezone.override(zone):
            assert bool(seen(alice, Note)) == Note.objects.filter(**lookup).exists()
    assert reused == []


def test_which_managers_are_plain():
    class Extra(models.QuerySet):
        def open(self):
            return self.filter(state="open")

    class Rewriting(models.QuerySet):
        def filter(self, *args, **kwargs):
            return super().filter(*args, tenant=tenancy.current(), **kwargs)

    def is_plain(manager):
        holder = type("Holder", (), {"_default_manager": manager})
        return statements.has_plain_manager.__wrapped__(holder)

    managers = [User.objects, Extra.as_manager(), Rewriting.as_manager(), Invoice.objects]
    assert list(map(is_plain, managers)) == [True, True, False, False]


@pytest.mark.parametrize("with_null", [False, True])
def test_a_column_of_timestamps_agrees(with_null, alice, agree):
    moments = [MOMENT + dt.timedelta(days=30 * n, microseconds=n) for n in range(12)]
    moments += [dt.datetime(1066, 10, 14, tzinfo=dt.UTC), MOMENT.astimezone(ZoneInfo("Asia/Tokyo"))]
    Sample.objects.bulk_create(Sample(moment=m) for m in [*moments, *[None] * with_null])
    uri = expose(Sample, p.SignedIn(), ["moment"])
    read = [row["fields"]["moment"] for row in Client(alice).rows(uri)]
    assert sorted(map(dt.datetime.fromisoformat, filter(None, read))) == sorted(moments)
    agree([alice], [uri])


@pytest.mark.parametrize("with_null", [False, True])
def test_a_column_of_decimals_agrees(with_null, alice, agree):
    prices = ["0.00", "-0.01", "19.90", "7.00", "0.10", "1234.57", "-999.99"]
    Sample.objects.bulk_create(Sample(price=price) for price in [*prices, *[None] * with_null])
    uri = expose(Sample, p.SignedIn(), ["price"])
    read = [row["fields"]["price"] for row in Client(alice).rows(uri)]
    assert sorted(filter(None, read)) == sorted(prices)
    Sample.objects.update(price=F("price") * Decimal("0.335"))  # SQLite stores what is not rounded.
    agree([alice], [uri])
