import datetime as dt
import json
import uuid
from collections import deque
from decimal import Decimal

import pytest
from django.db import connection
from django.utils.translation import gettext_lazy

from mcp_resources import encodings, register_encoding
from mcp_resources.policies import Where
from tests.reading.declaring import expose, link, uri_of
from tests.reading.testapp import models
from tests.reading.testapp.models import PointField, Post, Sample, Writer

KEY = "6f1c0e0e-5b0a-4b5e-9a53-0d6c1f0a7e11"
VALUES = {
    "big": (9007199254740993, "9007199254740993"),
    "integer": (-7, -7),
    "small": (0, 0),
    "positive": (7, 7),
    "positive_big": (2**53 - 1, 9007199254740991),
    "positive_small": (1, 1),
    "binary": (b"\xff\x00\xfe", "/wD+"),
    "boolean": (False, False),
    "char": ('é "🙂" \\', 'é "🙂" \\'),
    "date": (dt.date(2026, 3, 5), "2026-03-05"),
    "datetime": (
        dt.datetime.fromisoformat("2026-03-05T16:30:00.25+02:00"),
        "2026-03-05T14:30:00.250000Z",
    ),
    "decimal": (Decimal("19.90"), "19.90"),
    "tiny": (Decimal("1e-10"), "0.0000000001"),
    "duration": (dt.timedelta(days=1, seconds=90), "P1DT00H01M30S"),
    "email": ("a@example.com", "a@example.com"),
    "path": ("/srv/a", "/srv/a"),
    "float": (0.1, 0.1),
    "address": ("2001:db8::1", "2001:db8::1"),
    "json": ({"n": [2**60, None, 1.5]}, {"n": ["1152921504606846976", None, 1.5]}),
    "slug": ("a-b", "a-b"),
    "text": ("one\ntwo", "one\ntwo"),
    "time": (dt.time(9, 5), "09:05:00"),
    "url": ("https://example.com/", "https://example.com/"),
    "uuid": (uuid.UUID(KEY), KEY),
    "html": ("<b>x</b>", "**x**"),
    "point": ("1;2", "1;2"),
    "size": (1, 1),
}


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("through_instances", [False, True])
def test_every_field_type(alice, through_instances):
    names = [*VALUES, "doubled"]
    extra = ["nothing"] * through_instances
    expose(Sample, *names, *extra, list_fields=names + extra, nothing=lambda self, obj: None)
    full = Sample.objects.create(**{name: stored for name, (stored, _) in VALUES.items()})
    empty = Sample.objects.create()
    expected = {name: read for name, (_, read) in VALUES.items()} | {"doubled": "39.80"}
    expected |= dict.fromkeys(extra)

    assert alice.read(uri_of(full))["fields"] == expected
    assert alice.read(uri_of(empty))["fields"] == dict.fromkeys(expected)
    assert alice.rows("django://reading/sample")[1]["fields"] == expected
    for name, value in expected.items():
        part = alice.read(f"{uri_of(full)}/{name}")
        assert part.get("text", part.get("value")) == value


@pytest.mark.skipif(connection.vendor != "postgresql", reason="PostgreSQL's own fields")
def test_postgresql_field_types(alice):
    from django.contrib.postgres import signals
    from django.contrib.postgres.search import SearchVector
    from django.db.backends.postgresql.psycopg_any import NumericRange
    from django.db.models import Value

    with connection.schema_editor() as editor:
        editor.execute("CREATE EXTENSION hstore")
        editor.create_model(models.Postgres)
    signals.get_hstore_oids.cache_clear()
    signals.register_type_handlers(connection)
    row = models.Postgres.objects.create(
        numbers=[2**60, None],
        grid=[[Decimal("1.50")]],
        pairs={"a": "b", "c": None},
        integers=NumericRange(empty=True),
        bigs=(1, 2**60),
        decimals=(Decimal("1.50"), None),
        dates=(dt.date(2026, 1, 1), dt.date(2026, 2, 1)),
        moments=(None, dt.datetime(2026, 1, 1, tzinfo=dt.UTC)),
        vector=SearchVector(Value("cats"), config="english"),
    )
    expected = {
        "numbers": ["1152921504606846976", None],
        "grid": [["1.50"]],
        "pairs": {"a": "b", "c": None},
        "integers": {"empty": True},
        "bigs": {"lower": 1, "upper": "1152921504606846976", "bounds": "[)"},
        "decimals": {"lower": "1.50", "upper": None, "bounds": "[)"},
        "dates": {"lower": "2026-01-01", "upper": "2026-02-01", "bounds": "[)"},
        "moments": {"lower": None, "upper": "2026-01-01T00:00:00Z", "bounds": "()"},
        "vector": "'cat':1",
    }
    expose(models.Postgres, *expected)
    assert alice.read(uri_of(row))["fields"] == expected


def test_floats_that_are_not_finite(alice):
    stored = None if connection.vendor == "mysql" else float("inf")  # It stores none.
    row = Sample.objects.create(float=stored)
    expose(Sample, "float", "odd", odd=lambda self, obj: [float("nan"), -float("inf")])
    reply = strict(alice.post("resources/read", uri=uri_of(row)).content)
    fields = strict(reply["result"]["contents"][0]["text"])["fields"]
    assert fields == {"float": stored and "Infinity", "odd": ["NaN", "-Infinity"]}


def test_choices_come_with_their_labels(alice):
    expose(Sample, "size")
    known, unknown = Sample.objects.create(size=1), Sample.objects.create(size=9)
    assert alice.read(uri_of(known))["labels"] == {"size": "Tiny"}
    assert alice.read(uri_of(Sample.objects.create(size=2)))["labels"] == {"size": "Large"}
    assert "labels" not in alice.read(uri_of(unknown))


def test_a_registered_encoding(alice, monkeypatch):
    monkeypatch.setattr(encodings, "_registered", {})
    register_encoding(PointField, lambda point: {"x": point.x, "y": Decimal(point.y)})
    expose(Sample, "point")
    Sample.objects.bulk_create([Sample(point="1;2"), Sample()])
    points = [row["fields"]["point"] for row in alice.rows("django://reading/sample")]
    assert points == [None, {"x": 1, "y": "2"}]


def test_html_becomes_markdown_without_scripts_or_styles(alice):
    html = (
        "<style>p {color: red}</style><h2>Tea &amp; cake</h2><script>alert(1)</script>"
        '<!-- note --><ul><li><a href="/a">one</a></li></ul>'
    )
    expose(Post, "body", "again", html_fields=["body", "again"], again=lambda self, obj: obj.body)
    fields = alice.read(uri_of(Post.objects.create(body=html)))["fields"]
    assert fields == dict.fromkeys(["body", "again"], "## Tea & cake\n\n* [one](/a)")


def test_methods_and_properties(alice):
    expose(
        Post,
        *("shout", "length", "get_status_display", "reader", "title"),
        title_field="shout",
        reader=lambda self, request, obj: request.user.username,
        title=staticmethod(lambda obj: obj.title[::-1]),
    )
    document = alice.read(uri_of(Post.objects.create(title="ab", body="hidden")))
    assert document["title"] == "AB"
    assert document["fields"] == {
        "shout": "AB",
        "length": 6,
        "get_status_display": "Published",
        "reader": "alice",
        "title": "ba",
    }


@pytest.mark.parametrize(
    "wrap", [list, iter, deque, lambda rows: rows, lambda rows: dict(enumerate(rows)).values()]
)
def test_rows_that_a_method_returns_are_links(alice, wrap):
    seen = Writer.objects.create(name="Seen", secret="s3")
    hidden = Writer.objects.create(name="Hidden", secret="s3")
    expose(Writer, "name", title_field="name", policy=Where(name="Seen"))
    expose(Post, "all", all=lambda self, obj: {"many": wrap(Writer.objects.all()), "one": hidden})
    fields = alice.read(uri_of(Post.objects.create()))["fields"]
    assert fields == {"all": {"many": [link(seen, "Seen")], "one": None}}


def test_odd_values_from_a_method(alice):
    values = [gettext_lazy("lazy"), "a\ud800", {2, 1}, object(), {dt.date(2026, 1, 1): b"\xff"}]
    expose(Post, "odd", odd=lambda self, obj: values)
    odd = alice.read(uri_of(Post.objects.create()))["fields"]["odd"]
    assert odd == ["lazy", "a\\ud800", [1, 2], "object", {"2026-01-01": "/w=="}]


def test_prepare_runs_once_for_the_visible_rows(alice):
    calls = []
    expose(
        Post,
        "length",
        list_fields=["length"],
        policy=Where(status="live"),
        prepare=lambda self, request, rows, fields: calls.append((len(rows), fields)),
    )
    Post.objects.bulk_create([Post(), Post(), Post(status="draft")])
    alice.read("django://reading/post")
    assert calls == [(2, ["length"])]
