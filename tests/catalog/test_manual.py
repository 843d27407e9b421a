"""The examples of docs/exposing.md."""

import json

import pytest
from django.core import checks
from rest_framework import serializers

from mcp_resources import ModelResource, encodings, register
from mcp_resources.policies import SignedIn
from mcp_resources.testing import Client
from tests.harness.docs import examples, run_examples
from tests.reading.declaring import expose, uri_of
from tests.reading.testapp import models
from tests.reading.testapp.models import Chapter, Label, Post, Review, Sample, Writer


class PostSerializer(serializers.ModelSerializer):
    class Meta:
        model = Post
        fields = ["title", "status"]


@pytest.fixture
def run(db, registry, django_user_model):
    def run(heading):
        names = {"ModelResource": ModelResource, "register": register, "SignedIn": SignedIn}
        run_examples("exposing.md", heading, PostSerializer=PostSerializer, **names | vars(models))
        assert not checks.run_checks(tags=["mcp_resources"])
        return Client(django_user_model.objects.create(username="alice"))

    return run


def test_a_family(run):
    expose(Writer, "name", title_field="name")
    expose(Label, "name", title_field="name")
    client = run("Declaring a family")
    writer = Writer.objects.create(pk=7, name="Ann")
    Post.objects.create(pk=42, title="Tea", body="Boil water.", writer=writer, cover="tea.png")
    [shown] = examples("exposing.md", "URIs and documents", "json")
    assert client.read("django://reading/post/42") == json.loads(shown.replace("blog", "reading"))
    assert not client.can_read(uri_of(Post.objects.create(status="draft")))


def test_methods(run):
    client = run("Methods and hooks")
    row = Post.objects.create(body="two words")
    assert client.read(uri_of(row))["fields"] == {"title": "", "words": 2}


def test_a_serializer(run):
    client = run("Serializers")
    assert client.read(uri_of(Post.objects.create()))["fields"] == {"title": "", "status": "live"}


def test_markdown(run, settings):
    [source] = examples("exposing.md", "Markdown", "django")
    loaders = [("django.template.loaders.locmem.Loader", {"blog/post.md": source.lstrip()})]
    settings.TEMPLATES = [
        {"BACKEND": settings.TEMPLATES[0]["BACKEND"], "OPTIONS": {"loaders": loaders}}
    ]
    client = run("Markdown")
    row = Post.objects.create(title="Tea", body="<b>Hot</b>")
    assert client.read(uri_of(row)) == "# Tea (Published)\n\n**Hot**\n"


def test_own_uris(run):
    client = run("A family's own URIs")
    row = Chapter.objects.create(writer=Writer.objects.create(slug="ann"), slug="one")
    assert client.read(uri_of(row))["uri"] == "books://writers/ann/chapters/one"


def test_functions(run):
    client = run("Functions as resources")
    assert client.read("shop://shipping-states").startswith("# ")
    assert client.read("shop://postage/500?express=true") == {"cents": 900}


def test_an_encoding(run, monkeypatch):
    monkeypatch.setattr(encodings, "_registered", {})
    expose(Sample, "point")
    client = run("Values")
    row = Sample.objects.create(point="1;2")
    assert client.read(uri_of(row))["fields"] == {"point": {"x": 1, "y": 2}}


def test_a_base(run):
    expose(Review, "title")
    client = run("Bases")
    rows = [Review.objects.create(status=status) for status in ("live", "draft")]
    assert [client.can_read(uri_of(row)) for row in rows] == [True, False]
