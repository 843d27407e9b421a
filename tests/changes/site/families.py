"""What the site exposes."""

from django.core.cache import cache
from django.db import DatabaseError
from django.utils.translation import get_language

from mcp_resources import ModelResource, register, resource
from mcp_resources.policies import Guardian, ModelPermission, Owner, SignedIn
from tests.changes.testapp import models


def expose(model, fields=("title",), policy=None, **options):
    policy = Owner("owner") if policy is None else policy
    options = {"fields": list(fields), "policy": policy, "title_field": "title", **options}
    register(model)(type("Resource", (ModelResource,), options))


def declare():
    expose(models.Note, ["title", "folder", "also_in", "price", "due", "extra"])
    expose(models.Memo, ["title", "to"])
    expose(models.Folder)
    expose(models.Leaf)
    expose(models.Beat, ["title", "count"])
    expose(models.Report, policy=ModelPermission())
    expose(models.Granted, policy=Guardian())
    expose(models.Ticket, policy=SignedIn())
    expose(
        models.Sign,
        ["text"],
        title_field=None,
        text=lambda self, sign: sign.french if get_language() == "fr" else sign.title,
    )

    @resource("test://beats", policy=SignedIn())
    def beats(request):
        return list(models.Beat.objects.filter(owner=request.user).values_list("count", flat=True))

    @resource("test://outside/{key}", policy=SignedIn())
    def outside(request, key: str):
        """Kept where no statement shows it."""
        value = cache.get(key, "unset")
        if value == "raise":
            raise RuntimeError("This resource is broken.")
        return value

    @resource("test://broken", policy=SignedIn())
    def broken(request):
        raise RuntimeError("This resource is broken.")

    @resource("test://careless", policy=SignedIn())
    def careless(request):
        try:
            return {"notes": models.Note.objects.filter(owner=request.user).count()}
        except DatabaseError:
            return {"notes": 0}

    @resource("test://wide/{padding}", policy=SignedIn())
    def wide(request, padding: str):
        return cache.get("wide", "unset")
