"""Every way of reaching a row agrees with an oracle, and nothing hidden moves a byte.

Set MCP_TEST_SEEDS to draw more worlds.
"""

import json
import os
import random
from collections import Counter
from operator import itemgetter

import pytest
from django.contrib.auth.models import Group

from mcp_resources.changes import recheck
from mcp_resources.changes.subscription import Listing
from mcp_resources.models import Prompt
from mcp_resources.serving.local import LocalCaller
from mcp_resources.statements import Statements
from mcp_resources.testing import CallError, Client
from tests.policies.kit import person
from tests.policies.oracle import KEYS, MODELS, RELATIONS, SEARCHED, VALUES, WORDS, Caller, World

SEEDS = range(int(os.environ.get("MCP_TEST_SEEDS", 16)))


class Recording(Client):
    def __init__(self, user):
        super().__init__(user)
        self.heard = []

    def post(self, method, **params):
        response = super().post(method, **params)
        self.heard.append((method, params, response.status_code, response.serialize()))
        return response


def draw(seed, users):
    rng = random.Random(seed)
    world = World(rng, users)
    if rng.random() < 0.1:
        return rng, world, Caller(None)
    staff = rng.random() < 0.6
    permitted = frozenset(rng.sample(list(MODELS), rng.randrange(1, 4)))
    only = rng.sample(list(MODELS), 2) if rng.random() < 0.2 else None
    superuser = staff and rng.random() < 0.15
    return rng, world, Caller(users[0], staff, superuser, permitted, rng.random() < 0.5, only)


def uri_of(name, key):
    return f"django://perms/{name}/{key}"


def key_of(link):
    return int(link["uri"].rpartition("/")[2])


class Tour:
    """Visits every surface, and holds each answer to the view."""

    def __init__(self, client, me, view):
        self.client, self.me, self.view = client, me, view
        described = client.tool("describe")["families"]
        self.usable = {
            entry["family"].removeprefix("perms."): {
                name for name, field in entry["fields"].items() if field.get("ops")
            }
            for entry in described
        }

    def run(self):
        self.client.heard.clear()
        self.client.tool("describe")
        self.client.call("resources/templates/list")
        for name in MODELS:
            self.rows(name)
            if name in self.usable:
                self.collections(name)
                self.queries(name)
                self.completions(name)
            else:
                assert not self.view[name]
                assert not self.client.can_read(f"django://perms/{name}")
        self.across_families()
        return [*self.client.heard, *self.digests()]

    def link(self, name, key):
        if key is None:
            return None
        row = self.view[name][key]
        return {
            "uri": f"rows://{name}/{row['state']}/{key}" if "state" in row else uri_of(name, key),
            "title": row.get("title", f"{name.title()} {key}"),
        }

    def document(self, name, key):
        fields = dict(self.view[name][key])
        for field in fields.keys() & RELATIONS[name].keys():
            target, value = RELATIONS[name][field], fields[field]
            many = isinstance(value, list)
            fields[field] = (
                [self.link(target, one) for one in value] if many else self.link(target, value)
            )
        return self.link(name, key) | {"fields": fields}

    def rows(self, name):
        client = self.client
        for key in KEYS:
            uri, row = uri_of(name, key), self.view[name].get(key)
            own = f"rows://{name}/open/{key}"
            assert client.can_read(own) == ((row or {}).get("state") == "open")
            if row is None:
                assert not client.can_read(uri)
                assert not client.can_read(f"{uri}/{list(RELATIONS[name])[-1]}")
                with pytest.raises(CallError, match="nothing at"):
                    client.tool("fetch", id=uri)
                with pytest.raises(CallError, match="not found"):
                    client.call("prompts/get", name="review", arguments={"uri": uri})
                continue
            document = self.document(name, key)
            assert client.read(uri) == document
            assert json.loads(client.tool("fetch", id=document["uri"])["text"]) == document
            given = client.call("prompts/get", name="review", arguments={"uri": uri})
            assert json.loads(given["messages"][0]["content"]["resource"]["text"]) == document
            for field in ("secret", *RELATIONS[name]):
                if field not in row:
                    assert not client.can_read(f"{uri}/{field}")
                elif isinstance(row[field], list):
                    related = [self.document(RELATIONS[name][field], one) for one in row[field]]
                    assert client.rows(f"{uri}/{field}") == related
                else:
                    part = client.read(f"{uri}/{field}")
                    assert part.get("text", part.get("value")) == document["fields"][field]

    def matches(self, name, word):
        def holds(row, entry):
            field, _, remote = entry.partition("__")
            if field not in self.usable[name]:
                return False
            if not remote:
                return word in row[field]
            target = RELATIONS[name][field]
            return (
                row[field] is not None
                and remote in self.usable[target]
                and word in self.view[target][row[field]][remote]
            )

        rows = self.view[name].items()
        return [key for key, row in rows if any(holds(row, entry) for entry in SEARCHED[name])]

    def searchable(self, name):
        return any(e.partition("__")[0] in self.usable.get(name, ()) for e in SEARCHED[name])

    def collections(self, name):
        uri = f"django://perms/{name}"
        assert self.client.rows(uri) == [self.document(name, key) for key in self.view[name]]
        for word in WORDS:
            if self.searchable(name):
                found = self.client.rows(f"{uri}?search={word}")
                assert list(map(key_of, found)) == self.matches(name, word)
            else:
                with pytest.raises(CallError, match="search"):
                    self.client.read(f"{uri}?search={word}")

    def query(self, name, **arguments):
        keys, cursor = [], ""
        while cursor is not None:
            page = self.client.tool("query", family=f"perms.{name}", cursor=cursor, **arguments)
            assert page["items"] == [self.document(name, key_of(item)) for item in page["items"]]
            keys += map(key_of, page["items"])
            cursor = page.get("next_cursor")
        return keys

    def queries(self, name):
        rows, usable, family = self.view[name], self.usable[name], f"perms.{name}"
        assert "rank" in usable  # No policy hides it, so refusing everything would not pass.
        assert self.client.tool("aggregate", family=family)["value"] == len(rows)
        for field in (*VALUES[1:4], *RELATIONS[name], "owner"):
            is_null = [{"field": field, "op": "is_null", "value": True}]
            if field not in usable:
                for tool, arguments in (
                    ("query", {"filters": is_null}),
                    ("query", {"order_by": [field]}),
                    ("aggregate", {"group_by": field}),
                ):
                    with pytest.raises(CallError, match="rank"):
                        self.client.tool(tool, family=family, **arguments)
                continue
            assert all(field in row for row in rows.values())
            values = {key: row[field] for key, row in rows.items()}
            if field in RELATIONS[name]:
                self.link_filters(name, field, values)
            if field in ("score", *RELATIONS[name]):
                empty = [key for key, value in values.items() if not value]
                assert self.query(name, filters=is_null) == empty
            if field not in ("notes", "tags"):
                self.orders_and_groups(name, field, values)

    def link_filters(self, name, field, values):
        wanted = list(KEYS[::2])
        lists = {key: v if isinstance(v, list) else [v] for key, v in values.items()}
        among = self.query(name, filters=[{"field": field, "op": "in", "value": wanted}])
        assert among == [key for key, found in lists.items() if set(found) & set(wanted)]
        others = self.query(name, filters=[{"field": field, "op": "ne", "value": 2}])
        assert others == [key for key, found in lists.items() if 2 not in found]

    def orders_and_groups(self, name, field, values):
        known = sorted(((k, v) for k, v in values.items() if v is not None), key=itemgetter(1))
        ordered = [key for key, _ in known] + [key for key in values if values[key] is None]
        assert self.query(name, order_by=[field], limit=3) == ordered
        totals = Counter()
        for key, value in values.items():
            totals[value] += self.view[name][key]["rank"]
        groups = self.client.tool(
            "aggregate", family=f"perms.{name}", function="sum", field="rank", group_by=field
        )["groups"]
        found = {
            key_of(g["group"]) if isinstance(g["group"], dict) else g["group"]: g["value"]
            for g in groups
        }
        assert found == dict(totals)

    def complete(self, ref, argument, text=""):
        given = {"name": argument, "value": text}
        return self.client.call("completion/complete", ref=ref, argument=given)["completion"]

    def completions(self, name):
        rows = self.view[name]
        ref = {"type": "ref/resource", "uri": uri_of(name, "{pk}")}
        assert self.complete(ref, "pk")["values"] == list(map(str, rows))
        titled = [key for key, row in rows.items() if "red" in row.get("title", "")]
        expected = titled if "title" in self.usable[name] else self.matches(name, "red")
        assert self.complete(ref, "pk", "red")["values"] == list(map(str, expected))
        try:
            own = ref | {"uri": f"rows://{name}/{{state}}/{{pk}}"}
            states = self.complete(own, "state")["values"]
        except CallError:
            states = []
        assert sorted(states) == sorted({row["state"] for row in rows.values() if "state" in row})

    def across_families(self):
        links = [self.link(name, key) for name, rows in self.view.items() for key in rows]
        listed = [e for e in self.client.resources() if e["uri"][-1].isdigit()]
        assert [{"uri": e["uri"], "title": e["title"]} for e in listed] == links
        offered = self.complete({"type": "ref/prompt", "name": "review"}, "uri")["values"]
        assert sorted(offered) == sorted(link["uri"] for link in links)
        for word in WORDS:
            found = self.client.tool("search", query=word)["results"]
            assert sorted((hit["id"], hit["title"]) for hit in found) == sorted(
                tuple(self.link(name, key).values())
                for name in filter(self.searchable, MODELS)
                for key in self.matches(name, word)
            )

    def digests(self):
        readable = {Listing.RESOURCES: True}
        for name, rows in self.view.items():
            readable[f"django://perms/{name}"] = name in self.usable
            readable[f"django://perms/{name}?search=red"] = self.searchable(name)
            field = list(RELATIONS[name])[-1]
            for key in KEYS:
                readable[uri_of(name, key)] = key in rows
                readable[f"{uri_of(name, key)}/{field}"] = field in rows.get(key, ())

        def job(request):
            request.mcp_families = self.me.only and {f"perms.{name}" for name in self.me.only}
            return {topic: recheck.traced(request, topic)[0] for topic in readable}

        digests = LocalCaller(self.me.pk).run(job)
        assert None not in digests.values()
        assert {t: digest != recheck.UNREADABLE for t, digest in digests.items()} == readable
        return digests.items()


@pytest.mark.parametrize("seed", SEEDS)
def test_every_surface_shows_the_view_and_nothing_else(
    seed, db, registry, settings, monkeypatch, steady_catalog
):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True, "RATE_LIMIT": None}
    users = [person(name) for name in ("alice", "bob", "carol")]
    rng, world, me = draw(seed, [user.pk for user in users])
    group, alice = Group.objects.create(name="Team"), users[0]
    alice.is_staff, alice.is_superuser = me.staff, me.superuser
    alice.save()
    alice.groups.set([group] * me.in_group)
    holder = person("holder", *(f"view_{name}" for name in me.permitted))
    alice.user_permissions.set(holder.user_permissions.all())
    world.declare()
    world.save(group)
    argument = {"name": "uri", "required": True, "resource": True}
    Prompt.objects.create(
        name="review", text="Review {uri}.", arguments=[argument], audience="public"
    )

    client = Recording(alice if me.pk else None)
    if me.only:
        client.token.families = [f"perms.{name}" for name in me.only]
        client.token.save()
    tour = Tour(client, me, world.view(me))
    before = tour.run()

    assert world.change_what_is_hidden(rng, me)
    world.save(group)
    monkeypatch.setattr(Statements, "enabled", bool(seed % 2))  # Nor may reusing SQL move one.
    for one, two in zip(before, tour.run(), strict=True):
        assert one == two


def test_the_worlds_hide_rows_and_fields_and_show_them_too():
    found = Counter()
    for seed in SEEDS:
        _, world, me = draw(seed, [1, 2, 3])
        for name, rows in world.view(me).items():
            found["hidden rows"] += len(world.rows[name]) - len(rows)
            whole = len(VALUES) + len(RELATIONS[name])
            found.update("whole rows" if len(row) == whole else "redacted" for row in rows.values())
    assert len(found) == 3
    assert min(found.values()) > len(SEEDS)
