"""Each test runs in a transaction, which on PostgreSQL one failed statement would abort."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection

from mcp_resources.policies import Policy, Public, SignedIn
from mcp_resources.testing import CallError, Client
from tests.admin.pages import Visitor
from tests.reading.declaring import expose, uri_of
from tests.reading.testapp.models import Gone, Label, Orphan, Post, Sample, Writer


def fail(*args):
    raise RuntimeError("private detail")


def query_a_missing_table(*args):
    return Gone.objects.count()


def test_a_missing_table_sinks_only_its_own_family(alice):
    expose(Gone, "pk")
    expose(Label, "name", "gone")
    expose(Orphan, "gone", "name")
    label, orphan = Label.objects.create(name="L"), Orphan.objects.create(name="O")
    assert {uri_of(label), uri_of(orphan)} < {entry["uri"] for entry in alice.resources()}
    assert len(alice.call("resources/templates/list")["resourceTemplates"]) == 6
    for row in (label, orphan):
        document = alice.read(uri_of(row))
        assert document["fields"] == {"name": row.name}
        assert document["errors"] == {"gone": "This field could not be read."}
    assert alice.rows("django://reading/orphan") == [document]
    with pytest.raises(CallError, match="has not been migrated"):
        alice.read("django://reading/gone")


@pytest.mark.parametrize("code", [fail, query_a_missing_table])
@pytest.mark.parametrize("hook", ["get_queryset", "get_fields", "has_access", "allows"])
def test_a_family_whose_code_raises(alice, hook, code):
    in_policy = {"policy": type("Broken", (Policy,), {hook: code})()}
    expose(Label, "name", **({hook: code} if hook.startswith("get_") else in_policy))
    expose(Post, "labels", "title")
    row = Post.objects.create(title="T")
    label = row.labels.create()
    seen = [alice.resources(), alice.call("resources/templates/list"), alice.read(uri_of(row))]
    assert uri_of(row) in str(seen[0])
    assert "reading/post/{pk}" in str(seen[1])
    assert seen[2]["fields"]["title"] == "T"
    assert uri_of(label) not in str([seen[0], seen[2]])


@pytest.mark.parametrize("code", [fail, query_a_missing_table])
def test_a_method_that_raises(alice, caplog, code):
    expose(Writer, "bad", "name", title_field="bad", with_url=True, bad=code, get_url=code)
    row = Writer.objects.create(name="Ann")
    assert alice.read(uri_of(row)) == {
        "uri": uri_of(row),
        "title": f"Writer {row.pk}",
        "fields": {"name": "Ann"},
        "errors": {"bad": "This field could not be read."},
    }
    assert alice.resources()[-1]["title"] == f"Writer {row.pk}"
    with pytest.raises(CallError, match="This field could not be read"):
        alice.read(f"{uri_of(row)}/bad")
    assert "reading.writer" in caplog.text


class RowByRow(Policy):
    def allows(self, request, obj):
        return obj.integer != 4

    def fields(self, request, obj):
        return None


DAMAGE = [("point", "'not a point'")] + {
    "sqlite": [
        ("date", "'2026-13-45'"),
        ("uuid", "'x'"),
        ("decimal", "'x'"),
        ("char", "CAST(x'ff' AS TEXT)"),
    ],
    "postgresql": [("datetime", "'infinity'")],
    "mysql": [],
}[connection.vendor]


@pytest.mark.parametrize(("name", "stored"), DAMAGE)
@pytest.mark.parametrize("options", [{}, {"policy": RowByRow()}])
def test_a_stored_value_that_cannot_be_converted(alice, name, stored, options):
    expose(Sample, name, "integer", title_field=name, search_fields=["integer"], **options)
    rows = [Sample.objects.create(integer=i) for i in range(5)]
    with connection.cursor() as cursor:
        column = connection.ops.quote_name(name)
        cursor.execute(f"UPDATE reading_sample SET {column} = {stored} WHERE id = {rows[2].pk}")
    items = alice.rows("django://reading/sample")[::-1]
    assert [item["fields"]["integer"] for item in items] == list(range(4 if options else 5))
    assert [item["uri"] for item in items if "errors" in item] == [uri_of(rows[2])]
    assert items[2]["fields"] == {"integer": 2}
    assert items[2] == alice.read(uri_of(rows[2]))
    assert items[2:3] == alice.rows("django://reading/sample?search=2")
    assert len(alice.resources()) == 1 + len(items)


def caching(client, uri):
    response = client.post("resources/read", uri=uri)
    result = response.json()["result"]
    return result["ttlMs"], result["cacheScope"], response["Cache-Control"]


@pytest.mark.parametrize("fault", ["field", "url", "link's policy", "link's title"])
def test_what_a_fault_has_spoilt_is_not_cached(alice, fault):
    failing = []

    def unless(name, value):
        return lambda *args: fail() if name in failing else value

    policy = type("Flaky", (Policy,), {"has_access": unless("link's policy", True)})()
    expose(
        Writer, "called", title_field="called", called=unless("link's title", "A"), policy=policy
    )
    expose(
        Post,
        "words",
        "writer",
        list_fields=["words", "writer"],
        ttl_ms=60_000,
        with_url=True,
        words=unless("field", 3),
        get_url=unless("url", "https://example.com/"),
    )
    row = Post.objects.create(writer=Writer.objects.create())
    uris = [uri_of(row)] + ["django://reading/post"] * (fault != "url")
    assert {caching(alice, uri) for uri in uris} == {(60_000, "private", "private, max-age=60")}
    failing.append(fault)
    assert {caching(alice, uri) for uri in uris} == {(0, "private", "private, no-store")}


def test_a_public_document_with_errors_is_not_shared(alice, settings):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True}
    expose(Sample, "point", policy=Public(), ttl_ms=60_000, cache_scope="public")
    uri = uri_of(Sample.objects.create())
    assert caching(alice, uri)[:2] == (60_000, "public")
    with connection.cursor() as cursor:
        cursor.execute("UPDATE reading_sample SET point = 'not a point'")
    assert caching(alice, uri) == (0, "private", "private, no-store")


def test_a_hidden_row_that_makes_a_policy_raise_does_not_show_in_the_caching(alice):
    expose(Label, "name", policy=type("Broken", (Policy,), {"allows": fail})(), ttl_ms=60_000)
    before = caching(alice, "django://reading/label")
    Label.objects.create()
    assert caching(alice, "django://reading/label") == before


def test_nothing_is_public_where_an_anonymous_caller_may_not_connect(alice, settings):
    settings.MCP_RESOURCES = {"ALLOW_ANONYMOUS": True, "CONNECT_POLICY": SignedIn()}
    expose(Label, "name", policy=Public(), ttl_ms=60_000, cache_scope="public")
    assert Client().post("resources/read", uri="django://reading/label").status_code == 403
    assert caching(alice, "django://reading/label")[1] == "private"


def test_the_connect_page_explains_a_missing_table(alice, client):
    expose(Gone, "pk")
    client.force_login(alice.token.user)
    assert "could not be read" in client.get("/mcp/connect/?family=reading.gone").text


def test_the_preview_explains_a_missing_table(registry, admin_user):
    page = Visitor(admin_user).add("reading.gone").preview(fields=["id"], policy="signed_in")
    assert "could not be read" in page.text()


def test_inspecting_goes_on_past_a_missing_table(alice):
    expose(Gone, "pk")
    expose(Label, "name")
    call_command("mcp_inspect", "--user", "alice", stdout=(out := StringIO()))
    assert "reading.gone: cannot be read" in out.getvalue()
    assert "reading.label: 0 visible" in out.getvalue()
