"""Models whose primary key is, or includes, a relation."""

import pytest

from tests.reading.declaring import expose, uri_of
from tests.reading.testapp.models import Pair, Post, Review, Writer


@pytest.fixture
def reviews(alice):
    writer = Writer.objects.create(name="Ann")
    return [Review.objects.create(title=f"R{n}", writer=writer) for n in range(3)]


def test_several_links_to_rows_keyed_by_a_relation(alice, reviews, caplog):
    expose(Review, "title")
    expose(Writer, "name", "reviews", reviews=lambda self, obj: list(Review.objects.all()))
    links = alice.read(uri_of(reviews[0].writer))["fields"]["reviews"]
    assert {link["uri"] for link in links} == set(map(uri_of, reviews))
    assert caplog.text == ""


def test_a_page_of_links_back_from_rows_keyed_by_their_owner(alice, reviews):
    expose(Post, "title", "review", list_fields=["review"])
    expose(Review, "title")
    rows = alice.rows("django://reading/post")
    assert [row["fields"].get("review", {}).get("uri") for row in rows] == [
        uri_of(review) for review in reversed(reviews)
    ]


def test_a_page_of_links_back_from_rows_with_their_owner_in_a_composite_key(alice):
    writers = [Writer.objects.create(name=name) for name in "AB"]
    for writer in writers:
        Pair.objects.bulk_create(Pair(writer=writer, code=code) for code in "xy")
    expose(Writer, "name", "pair_set", list_fields=["pair_set"])
    expose(Pair, "code")
    rows = alice.rows("django://reading/writer")
    assert [[link["uri"] for link in row["fields"].get("pair_set", ())] for row in rows] == [
        [f"django://reading/pair/{writer.pk},{code}" for code in "yx"] for writer in writers[::-1]
    ]
