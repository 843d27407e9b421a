"""Stored JSON is walked in Python only if something in it must change."""

import json

import pytest
from django.db import connection

from mcp_resources import encodings
from mcp_resources.changes import recheck
from mcp_resources.serving.local import LocalCaller
from tests.reading.declaring import expose, uri_of
from tests.reading.test_fitting import pages
from tests.reading.testapp.models import Post

RECORDS = [{"n": n, "tags": ["é", None, 1 / 3]} for n in range(2000)]


@pytest.fixture(autouse=True)
def _family(alice):
    expose(Post, "data", list_fields=["data"])


def whole(client, row):
    return json.loads("".join(part["text"] for part in pages(client, f"{uri_of(row)}/data")))


def test_a_part_does_not_walk_the_whole_value(alice, monkeypatch):
    row, walked, walk = Post.objects.create(data=RECORDS), [], encodings._items
    monkeypatch.setattr(encodings, "_items", lambda *args: walked.append(1) or walk(*args))
    assert whole(alice, row) == RECORDS
    assert len(walked) < len(RECORDS)


@pytest.mark.parametrize(
    ("stored", "read"),
    [(2**53 - 1, 2**53 - 1), (2**53, str(2**53)), (-(2**53), str(-(2**53))), (10**30, str(10**30))],
)
def test_a_large_integer_is_a_string_wherever_it_stands(alice, stored, read):
    for place in (lambda n: [n], lambda n: [0, n], lambda n: {"n": n}):
        row = Post.objects.create(data=[*RECORDS, place(stored)])
        assert whole(alice, row) == [*RECORDS, place(read)]


@pytest.mark.parametrize(("stored", "read"), [("1e999", "Infinity"), (r'"\ud800"', r"\ud800")])
def test_what_json_can_store_and_a_client_cannot_parse(alice, stored, read):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite keeps both as they are written.")
    row = Post.objects.create()
    with connection.cursor() as cursor:
        cursor.execute("UPDATE reading_post SET data = %s", [f"[null, {stored}]"])
    assert alice.read(f"{uri_of(row)}/data")["value"] == [None, read]


def test_a_digest_covers_the_end_of_the_value(alice, django_user_model):
    row = Post.objects.create(data=RECORDS)
    caller, uris = LocalCaller(django_user_model.objects.get().pk), [uri_of(row)]
    uris.append(f"{uris[0]}/data")

    def digests():
        return caller.run(lambda request: {recheck.traced(request, uri)[0] for uri in uris})

    before = digests()
    assert digests() == before
    Post.objects.update(data=[*RECORDS[:-1], "changed"])
    assert digests().isdisjoint(before)
