"""A small world in plain Python, random policies over it, and who may see what there.

Each policy is drawn together with a function that gives its verdict from the dictionaries alone.
Nothing here asks the package, or the database.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import rules
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.db.models import Count, Q
from guardian.models import GroupObjectPermission, UserObjectPermission

from mcp_resources import policies as p
from tests.policies.kit import custom, expose
from tests.policies.testapp.models import Folder, Note, Tag

MODELS = {"folder": Folder, "note": Note, "tag": Tag}
VALUES = ["title", "secret", "state", "score", "rank"]
RELATIONS = {
    "folder": {"parent": "folder", "notes": "note"},
    "note": {"folder": "folder", "tags": "tag"},
    "tag": {"notes": "note"},
}
SEARCHED = {"folder": ["title", "secret"], "note": ["title", "folder__secret"], "tag": ["secret"]}
KEYS = range(1, 7)
WORDS = ["red", "blue"]
STATES = ["open", "draft", "gone"]
ALL = frozenset({*VALUES, "parent", "notes", "folder", "tags"})

# True without a row, as predicates often are.
rules.set_perm("perms.odd", lambda user, row: row is None or row.rank % 2 == 1)


class Caller(NamedTuple):
    pk: int | None
    staff: bool = False
    superuser: bool = False
    permitted: frozenset = frozenset()  # The models whose view permission they hold.
    in_group: bool = False
    only: list | None = None  # The models that their token is limited to.


class Drawn(NamedTuple):
    policy: p.Policy
    verdict: Callable  # (caller, row, world) -> the visible fields, or None


def draw_row(rng, name, users):
    row = {
        "title": f"{rng.choice(WORDS)} {rng.randrange(100)}",
        "secret": f"{rng.choice(WORDS)} {rng.randrange(100)}",
        "state": rng.choice(STATES),
        "score": rng.choice([None, 1, 2, 3]),
        "rank": rng.randrange(4),
        "owner": rng.choice([None, *users]),
        "members": rng.sample(users, rng.randrange(3)),
        "granted": rng.sample([*users, "group"], rng.randrange(3)),
    }
    if name == "note":
        row |= {"folder": rng.choice([None, *KEYS]), "tags": rng.sample(KEYS, rng.randrange(4))}
    return row | ({"parent": rng.choice([None, *KEYS])} if name == "folder" else {})


def when(test, fields=ALL):
    """A verdict for signed-in callers only."""
    return lambda me, row, world: fields if me.pk and test(me, row, world) else None


def _admin(name, **options):
    site = admin.AdminSite()
    site.register(MODELS[name], **options)
    return p.SameAsAdmin(site)


def _leaves(name):
    def permitted(me):
        return me.superuser or name in me.permitted

    def by_row(request, obj):
        return ["rank", "title", *RELATIONS[name]] if obj.rank < 2 else [*VALUES]

    def shown_by_row(me, row, world):
        return frozenset(by_row(None, MODELS[name](rank=row["rank"]))) if me.pk else None

    def sometimes_raises(request, obj):
        return 1 / obj.rank

    few = frozenset({"title", "rank", "state"})
    yield p.Public(), lambda me, row, w: ALL
    yield p.Public(state="open"), lambda me, row, w: ALL if row["state"] == "open" else None
    yield p.SignedIn(), when(lambda me, row, w: True)
    yield p.Where(score__gte=2), when(lambda me, row, w: (row["score"] or 0) >= 2)
    yield p.Where(~Q(score=2)), when(lambda me, row, w: row["score"] != 2)
    yield p.Where(rank__lt=lambda: 3), when(lambda me, row, w: row["rank"] < 3)
    yield p.Where(members__is_active=True), when(lambda me, row, w: row["members"])
    yield p.Where(~Q(members__is_active=True)), when(lambda me, row, w: not row["members"])
    yield p.Where(owner__is_active=True), when(lambda me, row, w: row["owner"])
    yield p.Owner("owner"), when(lambda me, row, w: row["owner"] == me.pk)
    yield p.Owner("members"), when(lambda me, row, w: me.pk in row["members"])
    yield p.ModelPermission(), when(lambda me, row, w: permitted(me))
    yield p.ObjectPermission("perms.odd"), when(lambda me, row, w: me.superuser or row["rank"] % 2)
    yield (
        p.Guardian(),
        when(
            lambda me, row, w: (
                me.superuser
                or me.pk in row["granted"]
                or (me.in_group and "group" in row["granted"])
            )
        ),
    )
    yield (
        custom(filter=lambda r, rows: rows.filter(owner=r.user) | rows.exclude(score__lt=3)),
        when(lambda me, row, w: row["owner"] == me.pk or row["score"] in (None, 3)),
    )
    yield (
        custom(
            filter=lambda r, rows: rows.filter(members__is_active=True),
            allows=lambda r, obj: obj.state != "gone",
        ),
        when(lambda me, row, w: row["members"] and row["state"] != "gone"),
    )
    yield custom(has_access=lambda r, model: r.user.is_staff), when(lambda me, row, w: me.staff)
    yield custom(allows=sometimes_raises), when(lambda me, row, w: row["rank"])
    yield custom(fields=by_row), shown_by_row
    yield (
        custom(fields=lambda r, obj: few, allow_anonymous=True, allows=lambda r, obj: obj.rank),
        lambda me, row, w: few if row["rank"] else None,
    )
    yield (
        _admin(name, fields=sorted(few)),
        when(lambda me, row, w: me.staff and permitted(me), few),
    )
    yield (
        _admin(
            name,
            get_queryset=lambda self, r: MODELS[name].objects.exclude(state="gone"),
            has_view_permission=lambda self, r, obj=None: obj is None or obj.score != 1,
            get_fields=lambda self, r, obj=None: by_row(r, obj),
        ),
        lambda me, row, w: (
            shown_by_row(me, row, w)
            if me.staff and row["state"] != "gone" and row["score"] != 1
            else None
        ),
    )
    if name == "note":

        def via(me, row, world):
            return None if world.verdict(me, "folder", row["folder"]) is None else ALL

        def in_folder(me, row, world):
            return me.pk in world.rows["folder"].get(row["folder"], {}).get("members", ())

        yield from [(p.Via("folder"), via)] * 5
        yield p.Owner("folder__members"), when(in_folder)


def draw_policy(rng, name, depth=2):
    if not depth or rng.random() < 0.25:
        return Drawn(*rng.choice(list(_leaves(name))))
    one, two = (draw_policy(rng, name, depth - 1) for _ in range(2))

    def verdicts(*args):
        return [v for v in (one.verdict(*args), two.verdict(*args)) if v is not None]

    def both(*args):
        found = verdicts(*args)
        return found[0] & found[1] if len(found) == 2 else None

    def either(*args):
        found = verdicts(*args)
        return frozenset().union(*found) if found else None

    if rng.random() < 0.35:
        return Drawn(one.policy & two.policy, both)
    return Drawn(one.policy | two.policy, either)


_QUERYSETS = [
    (lambda rows: rows.exclude(title__endswith="7"), lambda row: not row["title"].endswith("7")),
    (
        lambda rows: rows.annotate(n=Count("members")).filter(n__lt=2),
        lambda r: not r["members"][1:],
    ),
    (lambda rows: rows.filter(members__is_active=True), lambda row: row["members"]),
]


class World:
    def __init__(self, rng, users):
        self.users = users
        self.rows = {n: {key: draw_row(rng, n, users) for key in KEYS[:-1]} for n in MODELS}
        self.policies = {name: draw_policy(rng, name) for name in MODELS}
        self.querysets = {name: rng.choice([*_QUERYSETS, *[None] * 6]) for name in MODELS}
        self.staff_only = {n: rng.choice([None, None, "secret", "title", "state"]) for n in MODELS}

    def declare(self):
        for name in MODELS:
            self._declare(name)

    def _declare(self, name):
        fields, options = [*VALUES, *RELATIONS[name]], {}
        if narrowed := self.querysets[name]:
            options["get_queryset"] = lambda self, request: narrowed[0](self.model.objects.all())
        if kept := self.staff_only[name]:
            options["get_fields"] = lambda self, request: [
                field for field in fields if field != kept or request.user.is_staff
            ]
        expose(
            MODELS[name],
            self.policies[name].policy,
            fields,
            list_fields=fields,
            search_fields=SEARCHED[name],
            uri=f"rows://{name}/{{state}}/{{pk}}",
            **options,
        )

    def verdict(self, me, name, key):
        row = self.rows[name].get(key)
        if row is None or (self.querysets[name] and not self.querysets[name][1](row)):
            return None
        fields = self.policies[name].verdict(me, row, self)
        return fields if fields is None or me.staff else fields - {self.staff_only[name]}

    def view(self, me):
        """All that the caller may know: by model and key, each visible field's value."""
        shown = {
            name: {
                key: fields
                for key in sorted(self.rows[name], reverse=True)
                if (fields := self.verdict(me, name, key)) is not None
                and (me.only is None or name in me.only)
            }
            for name in MODELS
        }

        def value(name, key, field):
            row = self.rows[name][key]
            if field in VALUES:
                return row[field]
            targets = shown[RELATIONS[name][field]]
            if field == "tags":
                return [tag for tag in targets if tag in row["tags"]]
            if field == "notes":
                notes = {note: self.rows["note"][note] for note in targets}
                return [
                    note
                    for note, its in notes.items()
                    if key in (its["tags"] if name == "tag" else [its["folder"]])
                ]
            return row[field] if row[field] in targets else None

        return {
            name: {
                key: {f: value(name, key, f) for f in (*VALUES, *RELATIONS[name]) if f in fields}
                for key, fields in rows.items()
            }
            for name, rows in shown.items()
        }

    def change_what_is_hidden(self, rng, me):
        """Random edits, inserts and deletes, kept only if the caller's view stays as it is."""
        view, kept = self.view(me), 0
        for _ in range(150):
            before = deepcopy(self.rows)
            name, key = rng.choice(list(MODELS)), rng.choice(KEYS)
            rows, new = self.rows[name], draw_row(rng, name, self.users)
            if key not in rows:
                rows[key] = new
            elif rng.random() < 0.1:
                del rows[key]
            else:
                field = rng.choice(list(new))
                rows[key][field] = new[field]
            if self.view(me) == view:
                kept += self.rows != before
            else:
                self.rows = before
        return kept

    def save(self, group):
        for model in (UserObjectPermission, GroupObjectPermission, *MODELS.values()):
            model.objects.all().delete()
        for name, model in MODELS.items():
            self._save(name, model, group)
        for name, field in (("folder", "parent"), ("note", "folder")):
            for key, row in self.rows[name].items():
                if row[field] in self.rows["folder"]:
                    MODELS[name].objects.filter(pk=key).update(**{field: row[field]})
        Note.tags.through.objects.bulk_create(
            Note.tags.through(note_id=key, tag_id=tag)
            for key, row in self.rows["note"].items()
            for tag in row["tags"]
            if tag in self.rows["tag"]
        )

    def _save(self, name, model, group):
        rows, members = self.rows[name].items(), model.members.through
        model.objects.bulk_create(
            model(pk=key, owner_id=row["owner"], **{field: row[field] for field in VALUES})
            for key, row in rows
        )
        members.objects.bulk_create(
            members(**{f"{name}_id": key, "user_id": user})
            for key, row in rows
            for user in row["members"]
        )
        view = Permission.objects.get(content_type__app_label="perms", codename=f"view_{name}")
        common = {"permission": view, "content_type_id": view.content_type_id}
        grants = [(key, holder) for key, row in rows for holder in row["granted"]]
        UserObjectPermission.objects.bulk_create(
            UserObjectPermission(user_id=holder, object_pk=key, **common)
            for key, holder in grants
            if holder != "group"
        )
        GroupObjectPermission.objects.bulk_create(
            GroupObjectPermission(group=group, object_pk=key, **common)
            for key, holder in grants
            if holder == "group"
        )
