"""Writes, and who must hear of them.

A scene first yields what Alice follows. Then, after each write, it yields all that she is told.
"""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

from django.contrib.auth.models import Group, Permission
from django.db import connection, connections, transaction
from django.db.models import F
from guardian.shortcuts import assign_perm, remove_perm

from mcp_resources import notify_changed
from mcp_resources.models import Exposure
from tests.changes.testapp.models import (
    Folder,
    Granted,
    Leaf,
    Memo,
    Note,
    Picked,
    Report,
    Scrap,
    Sign,
    Ticket,
)

LIST = "list"
NOTES = "django://changes/note"
SLOW = {"X-Slow": "yes"}
SCENES = {}


def scene(function):
    SCENES[function.__name__] = function
    return function


def save(row, **values):
    for name, value in values.items():
        setattr(row, name, value)
    row.save()


def execute(sql, *params):
    with connection.cursor() as cursor:
        cursor.execute(sql, params or None)


@scene
def saves_and_updates(w):
    yield w.follow(w.note, NOTES)
    save(w.note, title="Saved")
    yield [w.note, NOTES]
    Note.objects.filter(pk=w.note.pk).update(title="By key")
    yield [w.note, NOTES]
    Note.objects.filter(owner=w.alice).update(price=F("price") + 1)
    yield [w.note, NOTES]


@scene
def bulk_writes(w):
    yield w.follow(w.note, NOTES)
    Note.objects.bulk_create([Note(owner=w.alice) for _ in range(3)])
    yield [NOTES]
    w.note.title = "In bulk"
    Note.objects.bulk_update([w.note], ["title"])
    yield [w.note, NOTES]
    target = {"unique_fields": ["id"]} if connection.vendor != "mysql" else {}
    w.note.title = "Upserted"
    Note.objects.bulk_create([w.note], update_conflicts=True, update_fields=["title"], **target)
    yield [w.note, NOTES]


@scene
def fast_and_cascading_deletes(w):
    leaf, folder = w.make(Leaf), w.make(Folder)
    inside = w.make(Note, folder=folder)
    yield w.follow(leaf, inside)
    Leaf.objects.filter(owner=w.alice).delete()
    yield [leaf]
    folder.delete()
    yield [inside]
    Leaf.objects.filter(owner=w.alice).delete()
    Note.objects.filter(owner=w.alice).update(title="After")
    yield []


@scene
def raw_sql(w):
    yield w.follow(w.note)
    execute("/* tag */ update\n changes_note set title = 'Raw' where id = %s", w.note.pk)
    yield [w.note]
    with connection.cursor() as cursor:
        cursor.executemany("UPDATE changes_note SET title = %s WHERE id = %s", [("M", w.note.pk)])
    yield [w.note]
    execute("BEGIN")
    execute("UPDATE changes_note SET title = 'Held' WHERE id = %s", w.note.pk)
    time.sleep(0.1)  # Long enough for an early hint to be used up.
    execute("COMMIT")
    yield [w.note]
    if connection.vendor == "postgresql":
        from psycopg.sql import SQL, Identifier

        execute(SQL("DELETE FROM {} WHERE id = %s").format(Identifier("changes_note")), w.note.pk)
        yield [w.note]


@scene
def proxies_parents_and_children(w):
    memo = w.make(Memo)
    parent = Note.objects.get(pk=memo.pk)
    yield w.follow(w.note, memo, parent)
    save(Scrap.objects.get(pk=w.note.pk), title="Through a proxy")
    yield [w.note]
    save(parent, title="Through the parent")
    yield [memo, parent]
    save(memo, title="Through the child")
    yield [memo, parent]
    save(memo, to="The child's own")
    yield [memo]


@scene
def links(w):
    folder, other, bobs = w.make(Folder), w.make(Folder), w.make(Folder, owner=w.bob)
    save(w.note, folder=folder)
    yield w.follow(w.note)
    save(folder, title="Renamed")
    yield [w.note]
    save(folder, secret="Hidden")
    yield []
    w.note.also_in.add(other)
    yield [w.note]
    w.note.also_in.add(bobs)
    save(bobs, title="Not hers")
    yield []
    w.note.also_in.clear()
    yield [w.note]


@scene
def notify_changed_takes_each_kind(w):
    """The writes go round the hints, as another program's would."""
    time.sleep(0.3)  # For the hints of the note's creation to pass.
    yield w.follow(w.note)
    yield []
    for number, changed in enumerate([w.note, Note.objects.all(), Note, w.describe()["note"]]):
        sql = f"UPDATE changes_note SET title = 'Unseen {number}' WHERE id = {w.note.pk}"
        with connection.cursor() as cursor:
            cursor.cursor.execute(sql)
        yield []
        notify_changed(changed)
        yield [w.note]
    notify_changed(w.note)
    yield []


@scene
def another_thread(w):
    yield w.follow(w.note)
    thread = threading.Thread(target=lambda: (save(w.note, title="T"), connections.close_all()))
    thread.start()
    thread.join()
    yield [w.note]


@scene
def rollbacks(w):
    yield w.follow(w.note)
    save(w.note, secret="The title is written too, unchanged")
    with suppress(ZeroDivisionError), transaction.atomic():
        save(w.note, title="Never")
        raise ZeroDivisionError
    yield []
    with transaction.atomic(), suppress(ZeroDivisionError), transaction.atomic():
        save(w.note, title="Nor this")
        raise ZeroDivisionError
    yield []
    with transaction.atomic():
        save(w.note, title="Only inside")
        save(w.note, title="First")
    yield []


@scene
def ownership_lost_and_gained(w):
    yield w.follow(w.note, NOTES)
    save(w.note, owner=w.bob)
    yield [w.note, NOTES]
    save(w.note, title="Bob's now")
    save(w.note, title="Still Bob's")
    yield []
    save(w.note, owner=w.alice)
    yield [w.note, NOTES]


@scene
def groups_and_permissions(w):
    report, view = w.make(Report), Permission.objects.get(codename="view_report")
    group = Group.objects.create(name=w.alice.username)
    group.permissions.add(view)
    w.alice.groups.add(group)
    yield w.follow(report)
    for change in [
        w.alice.groups.clear,
        lambda: w.alice.groups.add(group),
        group.permissions.clear,
        lambda: w.alice.user_permissions.add(view),
        w.alice.user_permissions.clear,
        lambda: save(w.alice, is_superuser=True),
    ]:
        change()
        yield [report]
    w.bob.user_permissions.add(view)
    yield []


@scene
def guardian_grants(w):
    row, group = w.make(Granted), Group.objects.create(name=w.alice.username)
    w.alice.groups.add(group)
    assign_perm("view_granted", w.alice, row)
    yield w.follow(row)
    remove_perm("view_granted", w.alice, row)
    yield [row]
    assign_perm("view_granted", w.bob, row)
    yield []
    assign_perm("view_granted", group, row)
    yield [row]


@scene
def the_picker(w):
    row = w.make(Picked)
    exposure = Exposure(name="changes.picked", model="changes.picked", fields=["title"])
    save(exposure, policy="owner", policy_argument="owner")
    yield w.follow(row)
    save(exposure, fields=["title", "secret"])
    yield [row]
    save(exposure, enabled=False)
    yield [row]
    save(row, title="Not exposed")
    yield []
    save(exposure, enabled=True)
    yield [row]
    exposure.delete()
    yield [row]


@scene
def hidden_fields_however_the_rest_is_spelled(w):
    due = datetime(2030, 1, 1, 12, tzinfo=UTC)
    save(w.note, price=Decimal("1.50"), due=due, extra={"long": 1, "a": None})
    yield w.follow(w.note, NOTES)
    save(w.note, secret="One")
    yield []
    save(Note.objects.get(pk=w.note.pk), secret="Two")
    yield []
    save(
        w.note,
        secret="Three",
        price=Decimal("1.5"),
        due=due.astimezone(timezone(timedelta(0, 7200))),
    )
    yield []
    for secret in ("Four", "Five"):
        w.note.secret = secret
        Note.objects.bulk_update([w.note], ["title", "price", "due", "extra", "folder", "secret"])
        yield []


@scene
def lists(w):
    yield w.follow(LIST)
    bobs = w.make(Note, owner=w.bob)
    save(bobs, title="Hidden")
    bobs.delete()
    save(w.note, price=2)
    yield []
    save(w.note, title="Listed")
    yield [LIST]


@scene
def there_and_back(w):
    leaf = w.make(Leaf)
    yield w.follow(w.note, leaf, **SLOW)
    save(w.note, title="Briefly")
    save(w.note, title="First")
    yield [w.note]
    for title in ("Briefly", "First"):
        w.note.title = title
        Note.objects.bulk_update([w.note], ["title"])
    yield [w.note]
    Leaf.objects.get(pk=leaf.pk).delete()
    leaf.save(force_insert=True)
    yield [leaf]


@scene
def tenants(w):
    ours = Ticket.objects.using("other").create(pk=w.alice.pk, title="First")
    theirs = Ticket.objects.using("default").create(pk=w.alice.pk, title="First")
    yield w.follow(ours, **{"X-Tenant": "other"})
    for title in ("One", "Two"):
        Ticket.objects.using("default").filter(pk=theirs.pk).update(title=title)
    yield []
    Ticket.objects.using("other").filter(pk=ours.pk).update(title="Ours")
    yield [ours]


@scene
def languages(w):
    sign = w.make(Sign)
    yield w.follow(sign, **{"Accept-Language": "fr"})
    save(sign, title="English only")
    yield []
    save(sign, french="Deuxième")
    yield [sign]
