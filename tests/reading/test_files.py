import io

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import InMemoryStorage
from PIL import Image

from mcp_resources.policies import Where
from mcp_resources.testing import CallError
from tests.reading.declaring import expose, uri_of
from tests.reading.test_fitting import pages
from tests.reading.testapp.models import Post


@pytest.fixture(autouse=True)
def _family(alice, monkeypatch):
    # One that has no paths on disk.
    monkeypatch.setattr(Post._meta.get_field("attachment"), "storage", InMemoryStorage())
    expose(Post, "cover", "attachment", policy=Where(status="live"))


def attached(name, data, **values):
    row = Post.objects.create(attachment=ContentFile(data, name), **values)
    return f"{uri_of(row)}/attachment"


def test_an_image(alice):
    png = io.BytesIO()
    Image.new("RGB", (2, 2)).save(png, "PNG")
    row = Post.objects.create(cover=ContentFile(png.getvalue(), "dot.PNG"))
    cover = {"uri": f"{uri_of(row)}/cover", "name": row.cover.name, "mimeType": "image/png"}
    assert alice.read(uri_of(row))["fields"] == {"cover": cover, "attachment": None}
    assert alice.read(cover["uri"]) == png.getvalue()
    assert not alice.can_read(f"{uri_of(row)}/attachment")


@pytest.mark.parametrize(
    ("name", "data", "kind", "key"),
    [
        ("a.csv", "é,b".encode(), "text/csv", "text"),
        ("a.md", b"# A", "text/markdown", "text"),
        ("a.svg", b"<svg/>", "image/svg+xml", "text"),
        ("a.txt", b"", "text/plain", "text"),
        ("latin.txt", b"\xe9", "text/plain", "blob"),
        ("a.pdf", b"%PDF", "application/pdf", "blob"),
        ("a.csv.gz", b"\x1f\x8b", "application/gzip", "blob"),
        ("nameless", b"x", "application/octet-stream", "blob"),
    ],
)
def test_types(alice, name, data, kind, key):
    uri = attached(name, data)
    [contents] = alice.call("resources/read", uri=uri)["contents"]
    assert contents.keys() == {"uri", "mimeType", key}
    assert contents["mimeType"] == kind
    assert alice.read(uri) == (data.decode() if key == "text" else data)


def test_a_file_is_under_its_rows_policy(alice):
    assert not alice.can_read(attached("a.txt", b"x", status="draft"))


@pytest.mark.parametrize("name", ["gone.png", "../outside.png"])
def test_a_missing_file_fails_alone(alice, name):
    row = Post.objects.create(cover=name)
    assert alice.rows("django://reading/post") == [alice.read(uri_of(row))]
    with pytest.raises(CallError, match="The file is missing"):
        alice.read(f"{uri_of(row)}/cover")


def test_the_size_limit(alice, settings):
    settings.MCP_RESOURCES = {"MAX_FILE_BYTES": 10}
    assert alice.read(attached("a.bin", b"x" * 10)) == b"x" * 10
    with pytest.raises(CallError, match="has 11 bytes; the limit is 10"):
        alice.read(attached("b.bin", b"x" * 11))


def test_a_text_file_is_whole_or_in_parts(alice):
    text = "é,b\n" * 6000
    uri = attached("short.csv", text.encode())
    assert alice.read(uri) == text
    text = "é,b\n" * 20_000
    uri = attached("long.csv", text.encode())
    parts = [alice.read(f"{uri}?offset=0")]
    while "next" in parts[-1]:
        parts.append(alice.read(parts[-1]["next"]))
    assert len(parts) > 1
    assert "".join(part["text"] for part in parts) == text


@pytest.mark.parametrize("text", ["A line.\n" * 250_000, "語" * 20_000, "\x01" * 20_000], ids=len)
def test_a_long_text_file_comes_in_parts_unasked(alice, text):
    uri = attached("long.txt", text.encode())
    parts = list(pages(alice, uri))
    assert parts[0] == alice.read(f"{uri}?offset=0")
    assert {(part["mimeType"], part["length"]) for part in parts} == {("text/plain", len(text))}
    assert "".join(part["text"] for part in parts) == text


def test_fetch_gives_a_long_text_file_as_plain_text_with_one_way_on(alice):
    text, found = 'é,"b"\n' * 20_000, ""
    uri = attached("long.csv", text.encode())
    while uri:
        result = alice.call("tools/call", name="fetch", arguments={"id": uri})
        assert len(result["content"][0]["text"]) <= 40_000
        part = result["structuredContent"]
        assert part["metadata"]["mimeType"] == "text/csv"
        found, uri = found + part["text"], part["metadata"].get("next")
    assert found == text
