from django.utils.text import slugify
from wagtail.models import CollectionViewRestriction, Page, PageViewRestriction

from mcp_resources import ModelResource, register
from mcp_resources.catalog.exposures import pickable_fields
from mcp_resources.families import instantiate
from mcp_resources.models import Exposure
from mcp_resources.policies import SignedIn


def add(parent, model, title, **values):
    parent.refresh_from_db()
    return parent.add_child(instance=model(title=title, slug=slugify(title), **values))


def restrict(node, kind, *groups):
    values = {"restriction_type": kind, "password": "open sesame"}
    if isinstance(node, Page):
        restriction = PageViewRestriction.objects.create(page=node, **values)
    else:
        restriction = CollectionViewRestriction.objects.create(collection=node, **values)
    restriction.groups.set(groups)
    return node


def declare(model, fields, **options):
    options = {"fields": fields, "policy": SignedIn()} | options
    register(model)(type("Declared", (ModelResource,), options))


def pick(model, everything=False, **options):
    """Expose a model as the picker would, with its suggestions or with all that it offers."""
    resource, label = instantiate(model), model._meta.label_lower
    fields = list(pickable_fields(model) if everything else resource.get_suggested_fields())
    options = {"policy": resource.get_suggested_policy(), "fields": fields} | options
    return Exposure.objects.create(name=label, model=label, **options)


def uri(row, model=None):
    model = model or (Page if isinstance(row, Page) else type(row))
    return f"django://{model._meta.app_label}/{model._meta.model_name}/{row.pk}"


def titles(client, collection="django://wagtailcore/page"):
    return {row["title"] for row in client.rows(collection)}


def stream(*pairs):
    return [{"type": name, "value": value} for name, value in pairs]
