import datetime as dt
from decimal import Decimal
from urllib.parse import unquote

import pytest
from pydantic import AnyUrl

from mcp_resources.testing import CallError
from tests.reading.declaring import expose, uri_of
from tests.reading.testapp import models
from tests.reading.testapp.models import Chapter, Pair, Post, TextKeyed, Writer

AWKWARD = [
    *("a b", " lead", "café", "日本", "🙂", "a/b", "a?b=c", "a#b", "50%", "%2F", "a,b", "a+b"),
    *("", ".", "..", "...", "~", "~x", "x", "~.", "a\\b", "a\nb", "'\"<>", "{pk}", "Up", "0042"),
]


def normalised(uri):
    """By the WHATWG parser that the official clients use."""
    return str(AnyUrl(uri))


def test_every_uri_handed_out_reads_its_own_row(alice):
    expose(TextKeyed, "key")
    TextKeyed.objects.bulk_create(TextKeyed(key) for key in AWKWARD)
    rows = alice.rows("django://reading/textkeyed")
    assert sorted(row["fields"]["key"] for row in rows) == sorted(AWKWARD)
    assert {row["uri"] for row in rows} < {entry["uri"] for entry in alice.resources()}
    for row in rows:
        assert alice.read(normalised(row["uri"])) == row
        assert alice.read(normalised(f"{row['uri']}/key"))["text"] == row["fields"]["key"]


@pytest.mark.parametrize("template", ["k://keys/{key}", "k://{key}/k", "k://k/{key}.json"])
def test_own_uris_read_their_own_row(alice, template):
    expose(TextKeyed, "key", uri=template)
    TextKeyed.objects.bulk_create(TextKeyed(key) for key in [*AWKWARD, "a.json"])
    rows = alice.rows("django://reading/textkeyed")
    assert sum(row["uri"].startswith("k://") for row in rows) > 5
    for row in rows:
        uri = normalised(row["uri"])
        host = uri.split("/")[2]
        assert alice.read(uri.replace(host, host.lower(), 1)) == row


def test_composite_keys(alice):
    expose(Pair, "code")
    writers = [Writer.objects.create() for _ in range(5)]
    Pair.objects.bulk_create(Pair(writer=one, code=code) for one in writers for code in AWKWARD)
    rows = alice.rows("django://reading/pair")
    assert len({row["uri"] for row in rows}) == len(rows) == 5 * len(AWKWARD)
    for row in rows[: len(AWKWARD)]:
        assert alice.read(normalised(row["uri"])) == row
    first = f"django://reading/pair/{writers[0].pk}"
    assert alice.read(f"{first},a%2Cb")["title"] == f"Pair {writers[0].pk}, a,b"
    assert not any(alice.can_read(first + rest) for rest in ("", ",a,b", ",nope"))


@pytest.mark.parametrize(
    ("model", "key", "text"),
    [
        (Writer, 9007199254740993, "9007199254740993"),
        (models.UUIDKeyed, "a" * 32, "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"),
        (models.DecimalKeyed, Decimal("19.90"), "19.90"),
        (models.MomentKeyed, dt.datetime(2026, 1, 2, tzinfo=dt.UTC), "2026-01-02T00:00:00+00:00"),
    ],
)
def test_other_kinds_of_key(alice, model, key, text):
    expose(model, "pk")
    model.objects.create(pk=key)
    [row] = alice.rows(f"django://reading/{model._meta.model_name}")
    assert unquote(row["uri"].rpartition("/")[2]) == text
    assert row["fields"]["pk"] == text.replace("+00:00", "Z")
    assert alice.read(row["uri"]) == alice.read(f" {row['uri'].upper()}/ ") == row


def test_keys_that_no_row_can_have_are_just_not_found(alice):
    kinds = [Writer, models.SmallKeyed, models.UUIDKeyed, models.DecimalKeyed, models.MomentKeyed]
    for model in (*kinds, TextKeyed):
        expose(model, "pk")
        for key in (
            *("abc", "9" * 40, "9" * 19, "99999999999", "-1", "1.5", "NaN", "1e999999", "%00"),
            *("%ff", "%ED%A0%80", "٣", "0001-01-01T00:00%2B14:00", "x" * 1000),
        ):
            uri = f"django://reading/{model._meta.model_name}/{key}"
            with pytest.raises(CallError) as raised:
                alice.read(uri)
            assert (raised.value.code, raised.value.data) == (-32602, {"uri": uri})


def test_uris_that_name_nothing(alice):
    expose(Post, "title")
    row = uri_of(Post.objects.create())
    for uri in (
        *("x", "django://", "django://reading", "django://reading/nope", "other://reading/post"),
        *(f"{row}/body", f"{row}/title/more", f"{row}?offset=1", "django://reading/post?x=1"),
    ):
        assert not alice.can_read(uri)


def test_every_variable_of_an_own_uri_must_match(alice):
    expose(Chapter, "slug", uri="books://writers/{writer__slug}/chapters/{pk}")
    ann, _ = Writer.objects.create(slug="ann"), Writer.objects.create(slug="bob")
    row = Chapter.objects.create(writer=ann)
    own = f"books://writers/ann/chapters/{row.pk}"
    assert alice.read(own)["uri"] == alice.read(uri_of(row))["uri"] == own
    assert own in [entry["uri"] for entry in alice.resources()]
    for wrong in (own.replace("ann", "bob"), f"{own}0", f"{own}x", f"{own}/slug", f"{own}?a=1"):
        assert not alice.can_read(wrong)

    Writer.objects.filter(slug="ann").update(slug="anne")
    assert not alice.can_read(own)
    assert alice.read(uri_of(row))["uri"] == own.replace("ann", "anne")
    Writer.objects.update(slug=None)
    assert alice.read(uri_of(row))["uri"] == uri_of(row)


def test_an_own_uri_from_a_unique_constraint(alice):
    expose(Chapter, "slug", uri="books://by/{writer__slug}/{slug}")
    for name in ("ann", "bob"):
        row = Chapter.objects.create(writer=Writer.objects.create(slug=name), slug="one")
    assert alice.read("books://by/bob/one")["title"] == f"Chapter {row.pk}"


def test_an_own_uri_does_not_spell_out_a_hidden_field(alice, staff):
    expose(
        Writer,
        *("name", "slug"),
        uri="writers://named/{slug}",
        get_fields=lambda self, request: self.fields if request.user.is_staff else ["name"],
    )
    row = Writer.objects.create(slug="ann")
    assert staff.read(uri_of(row))["uri"] == "writers://named/ann"
    assert alice.read(uri_of(row))["uri"] == uri_of(row)
    assert not alice.can_read("writers://named/ann")
    assert "writers://" not in str(alice.call("resources/templates/list"))
