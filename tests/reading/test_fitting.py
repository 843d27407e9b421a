import json
import re
from urllib.parse import quote

import pytest

from mcp_resources.testing import CallError
from tests.reading.declaring import expose, uri_of
from tests.reading.testapp.models import Chapter, Post, Writer


def text_at(client, uri):
    text = client.call("resources/read", uri=uri)["contents"][0]["text"]
    assert len(text.encode()) <= 40_000
    return text


def pages(client, uri):
    while uri:
        page = json.loads(text_at(client, uri))
        yield page
        uri = page.get("next")


@pytest.mark.parametrize(
    ("unit", "length"), [("word ", 2_000_000), ('"\\\n\x01', 60_000), ("🙂語é", 60_000)]
)
def test_a_long_text_comes_in_parts(alice, unit, length):
    expose(Post, "title", "body", title_field="title")
    body = unit * (length // len(unit))
    row = Post.objects.create(title="🙂" * 300, body=body)
    [document] = pages(alice, uri_of(row))
    assert document["fields"]["title"] == row.title
    assert document["truncated"].keys() == {"body"}
    cut = document["truncated"]["body"]
    assert cut["length"] == len(body)
    rest = "".join(part["text"] for part in pages(alice, cut["uri"]))
    assert document["fields"]["body"] + rest == body


@pytest.mark.parametrize("data", [{str(i): "é" * 50 for i in range(1500)}, ["x" * 50] * 1500])
def test_a_large_structure_comes_in_parts(alice, data):
    expose(Post, "data", "body")
    [document] = pages(alice, uri_of(Post.objects.create(data=data, body="b" * 50_000)))
    assert document["truncated"].keys() == {"data", "body"}
    parts = list(pages(alice, document["truncated"]["data"]["uri"]))
    assert {part["encoding"] for part in parts} == {"json"}
    assert json.loads("".join(part["text"] for part in parts)) == data


@pytest.mark.parametrize("offset", ["-1", "4", "x", "1.5", "9" * 99])
def test_a_bad_offset(alice, offset):
    expose(Post, "body")
    with pytest.raises(CallError, match="offset must be from 0 to 3"):
        alice.read(f"{uri_of(Post.objects.create(body='abc'))}/body?offset={offset}")


def test_fifty_thousand_related_rows(alice):
    expose(Writer, "chapter_set", list_fields=["chapter_set"])
    expose(Chapter, "slug")
    writer = Writer.objects.create()
    Chapter.objects.bulk_create(
        (Chapter(writer_id=writer.pk, slug=str(i)) for i in range(50_000)), batch_size=5000
    )
    [document] = pages(alice, uri_of(writer))
    [collection] = pages(alice, "django://reading/writer")
    rest = {"chapter_set": {"uri": f"{uri_of(writer)}/chapter_set"}}
    assert document["truncated"] == collection["items"][0]["truncated"] == rest
    walk = pages(alice, rest["chapter_set"]["uri"])
    slugs = [item["fields"]["slug"] for _ in range(3) for item in next(walk)["items"]]
    assert slugs == [str(i) for i in range(49_999, 49_699, -1)]


def test_pages_of_large_rows_lose_none(alice):
    fields = ["title", "body"]
    expose(Post, *fields, list_fields=fields, title_field="title")
    expose(Writer, "posts")
    writer, title = Writer.objects.create(), "語" * 300
    Post.objects.bulk_create(
        Post(title=title, writer=writer, body="x" * (60_000 if i % 40 == 0 else 9))
        for i in range(120)
    )
    expected = [uri_of(row) for row in Post.objects.order_by("-pk").only("pk")]
    search = f"django://reading/post?search={quote(' '.join([title] * 2))}"
    for uri in ("django://reading/post", search, f"{uri_of(writer)}/posts"):
        items = [item for page in pages(alice, uri) for item in page["items"]]
        assert [item["uri"] for item in items] == expected
        assert sum("body" in item.get("truncated", ()) for item in items) == 3
    [document] = pages(alice, uri_of(writer))
    assert document["truncated"] == {"posts": {"uri": f"{uri_of(writer)}/posts"}}


def test_a_template_says_what_was_cut(alice):
    expose(Post, "body", template_name="reading/post.md")
    text = text_at(alice, uri_of(Post.objects.create(body="§" * 50_000)))
    uri = re.search(r"\[body is cut here. Read on at (\S+)]$", text)[1]
    assert text.count("§") + sum(len(part["text"]) for part in pages(alice, uri)) == 50_000


def test_a_template_that_makes_a_row_too_long(alice):
    expose(Post, "body", template_name="reading/thrice.md")
    row = Post.objects.create(body="x" * 30_000)
    uri, whole = uri_of(row), ""
    while uri:
        text, _, uri = text_at(alice, uri).removesuffix("]").partition("\n\n[Cut here. Read on at ")
        whole += text
    assert whole == f"{row.body}|" * 3 + "end"
