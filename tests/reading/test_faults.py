"""Each test runs in a transaction, which on PostgreSQL one failed statement would abort."""

import pytest
from django.db import connection

from mcp_resources.policies import Policy
from mcp_resources.testing import CallError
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
