"""The bases of every family over a Wagtail model, whether from code or from the picker."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import CharField, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from wagtail.models import Collection, CollectionMember, Revision, RevisionMixin
from wagtail.search.index import Indexed

from mcp_resources import ModelResource
from mcp_resources.contrib.wagtail import markdown as md
from mcp_resources.contrib.wagtail import schema, search, visibility
from mcp_resources.contrib.wagtail.layout import layout
from mcp_resources.contrib.wagtail.policies import CanEdit, guarded
from mcp_resources.contrib.wagtail.schema import Page
from mcp_resources.contrib.wagtail.values import Entry, Loader, Values
from mcp_resources.policies import Policy
from mcp_resources.reading.search import words

_TITLES = ("title", "name", "display_name")


class InternalResource(ModelResource):
    """Revisions, restrictions, submissions, logs, comments and search indexes."""

    def can_be_picked(self) -> bool:
        return False


class ContentResource(ModelResource):
    """Snippets and child rows, and what pages, images and documents have in common with them.

    An extra field ``x`` is the method ``_load_x``, which gives its value for each of many rows.
    """

    extras: Sequence[str] = ("display_name",)

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self._fields = schema.fields_of(model)
        self.html_fields = [name for name in self.html_fields if not self._restates(name)]
        if self.title_field is None and not self.serializer_class:
            self.title_field = next(filter(self._can_be_title, _TITLES), None)

    def _can_be_title(self, name: str) -> bool:
        suits = name not in self._fields or isinstance(self._fields[name], CharField)
        return suits and name in (self.fields or self._fields)

    def get_content_fields(self, model: Any) -> Sequence[str]:
        """What is shown of a child row, or of a page's specific type under ``content``."""
        return schema.content_fields(model)

    def get_policy(self) -> Policy | None:
        policy = super().get_policy()
        return None if policy is None else guarded(policy, self.model)

    def get_extra_fields(self) -> Sequence[str]:
        return [name for name in self.extras if name not in self._fields]

    def get_suggested_fields(self) -> Sequence[str]:
        return self.get_content_fields(self.model)

    def get_withheld_fields(self) -> Sequence[str]:
        return sorted(schema.withheld_fields(self.model))

    def get_suggested_policy(self) -> str:
        is_published = visibility.has_own_rule(self.model) or visibility.ruling_keys(self.model)
        is_public = is_published or hasattr(self.model, "api_fields")
        return "signed_in" if is_public else super().get_suggested_policy()

    def _restates(self, name: str) -> bool:
        field = self._fields.get(name)
        kinds = (schema.is_rich, schema.is_tags, schema.is_children, schema.is_locale)
        ours = any(kind(field) for kind in kinds) or name in self.get_extra_fields()
        return ours and super().get_method(name) is None

    def get_method(self, name: str) -> Callable[..., Any] | None:
        if not self._restates(name):
            return super().get_method(name)

        def value(request: HttpRequest, obj: Any) -> Any:
            if name not in vars(obj).get("_mcp_values", ()):  # Another row has spoilt the batch.
                self._load(request, [obj], [name])
            return obj._mcp_values[name]

        value.__doc__ = self._describe(name)
        return value

    def _describe(self, name: str) -> str:
        field = self._fields.get(name)
        if field is None:
            return str(getattr(self, f"_load_{name}").__doc__)
        if schema.is_children(field):
            return f"Child rows, with: {', '.join(self.get_content_fields(field.related_model))}."
        return str(field.help_text)

    def prepare(self, request: HttpRequest, rows: list[Any], fields: Sequence[str]) -> None:
        super().prepare(request, rows, fields)
        if rows:
            self._load(request, rows, list(filter(self._restates, fields)))

    def _load(self, request: HttpRequest, rows: list[Any], names: Sequence[str]) -> None:
        # A link needs its target's title. If that field has links too, they may lead back here.
        busy = visibility.notes(request).setdefault(self, [])
        try:
            busy.append(self.title_field in names and self.title_field != "display_name")
            found = self._values(request, rows, names) if sum(busy) < 2 else [{}] * len(rows)
        finally:
            busy.pop()
        for row, values in zip(rows, found, strict=True):
            vars(row).setdefault("_mcp_values", {}).update(dict.fromkeys(names) | values)

    def _values(self, request: HttpRequest, rows: list[Any], names: Sequence[str]) -> list[Values]:
        loader = Loader(request, rows[0]._state.db, self.get_content_fields)
        own = [name for name in names if name in self._fields]
        found = loader.values([Entry(row, own) for row in rows])
        for name in set(names).difference(own):
            column = getattr(self, f"_load_{name}")(loader, rows)
            for values, value in zip(found, column, strict=True):
                values[name] = value
        return found

    def _load_display_name(self, loader: Loader, rows: list[Any]) -> list[Any]:
        """The name that Wagtail's choosers show. It may be made from any field."""
        return [str(row) for row in rows]

    def overrides(self, method: str) -> bool:
        if method == "search" and type(self).search is ContentResource.search:
            return self._uses_index() or any(map(self._restates, self.search_fields))
        return super().overrides(method)

    def _uses_index(self) -> bool:
        indexed = search.indexed_fields(self.model)
        return bool(indexed) and indexed.issuperset(set(self.search_fields) - set(self.extras))

    def _searched(self, model: Any) -> set[str]:
        # A method of the site's may be there to keep back what the index holds.
        names = self.search_fields or self.fields
        return {name for name in names if ModelResource.get_method(self, name) is None}

    def search(self, request: HttpRequest, queryset: QuerySet[Any], text: str) -> Any:
        if self._uses_index():
            return search.in_index(queryset, words(text), self._searched)
        fields = [self._fields.get(name.lstrip("^=")) for name in self._searched(self.model)]
        names = [f.name for f in fields if f and (schema.is_tags(f) or not f.is_relation)]
        return search.in_columns(queryset, words(text), names)


class MediaResource(ContentResource):
    """Images and documents. A file is read through its resource URI, never by its media URL."""

    extras = ()

    def get_suggested_fields(self) -> Sequence[str]:
        usual = ("title", "description", "file", "width", "height", "tags")
        names = [name for name in usual if name in self._fields]
        if hasattr(self.model, "api_fields"):
            names += self.get_content_fields(self.model)
        return list(dict.fromkeys(names))


class DocumentResource(MediaResource):
    with_url = True

    def get_url(self, request: HttpRequest, obj: Any) -> str | None:
        # Not obj.url, which can be the storage's own address, where nothing is checked.
        return request.build_absolute_uri(reverse("wagtaildocs_serve", args=[obj.pk, obj.filename]))


class CollectionResource(ContentResource):
    extras = ("items",)

    def get_suggested_fields(self) -> Sequence[str]:
        return ["name", "items"]

    def _load_items(self, loader: Loader, rows: list[Any]) -> list[Any]:
        """The images and documents in the collection."""
        found: dict[Any, list[Any]] = defaultdict(list)
        for model in self.model._meta.apps.get_models():
            if issubclass(model, CollectionMember) and not model._meta.all_parents:
                members = model._base_manager.using(loader.alias).filter(collection__in=rows)
                owners = dict(members.order_by("pk").values_list("pk", "collection"))
                links = loader.request.mcp_reader.links(model, owners)
                for key in filter(links.__contains__, owners):
                    found[owners[key]].append(links[key])
        return [found[row.pk] for row in rows]


class PageResource(ContentResource):
    extras = ("page_type", "full_url", "parent", "content", "children", "draft")
    with_url = True

    def get_suggested_fields(self) -> Sequence[str]:
        own = ["content"] if self.model is Page else self.get_content_fields(self.model)
        tags = [name for name, field in self._fields.items() if schema.is_tags(field)]
        around = ["title", "page_type", "full_url", "locale", "last_published_at", "parent"]
        return list(dict.fromkeys([*around, *own, *tags, "children"]))

    def get_url(self, request: HttpRequest, obj: Any) -> str | None:
        roots = visibility.site_roots(request, obj._state.db)
        vars(request)["_wagtail_cached_site_root_paths"] = [root for _, root in roots]
        url: str | None = obj.get_specific(deferred=True).get_full_url(request)
        return url

    def render(self, document: dict[str, Any]) -> str:
        values = document["fields"] | document.get("labels", {})
        values.pop(self.title_field, None)
        if "url" in document and "full_url" not in values:
            values = {"full_url": document["url"]} | values
        written = {"content", "draft"}.difference(self._fields).union(self.html_fields)
        title = md.one_line(md.plain(document["title"]))
        return md.paragraphs([f"# {title}", layout(self.model, values, written)])

    def _specific_fields(self, model: Any) -> list[str]:
        """Not those that the family lists by name: whatever hides them there must hold."""
        listed = set(self.fields).intersection(self._fields)
        return [name for name in self.get_content_fields(model) if name not in listed]

    def _searched(self, model: Any) -> set[str]:
        names = super()._searched(model)
        if "content" in names and "content" not in self._fields:
            return names - {"content"} | set(self._specific_fields(model))
        return names

    def _specific(self, loader: Loader, pages: list[Any]) -> list[Any]:
        by_type = defaultdict(list)
        for page in pages:
            if page.specific_class not in (None, type(page)):
                by_type[page.specific_class].append(page.pk)
        found: dict[Any, Any] = {}
        for model, keys in by_type.items():
            found |= model._base_manager.using(loader.alias).in_bulk(keys)
        return [found.get(page.pk, page) for page in pages]

    def _load_page_type(self, loader: Loader, pages: list[Any]) -> list[Any]:
        """The kind of page."""
        return [str((page.specific_class or Page).get_verbose_name()) for page in pages]

    def _load_full_url(self, loader: Loader, pages: list[Any]) -> list[Any]:
        """The page's web address."""
        return [self.get_url(loader.request, page) for page in pages]

    def _load_parent(self, loader: Loader, pages: list[Any]) -> list[Any]:
        """The page above this one."""
        paths = [page.path[: -page.steplen] for page in pages]
        links = _page_links(loader, Q(path__in=paths))
        return [links.get(path) for path in paths]

    def _load_children(self, loader: Loader, pages: list[Any]) -> list[Any]:
        """The pages directly below this one, in menu order."""
        below = Q(pk__in=[])
        for page in pages:
            below |= Q(path__startswith=page.path, depth=page.depth + 1)
        found = defaultdict(list)
        for path, link in _page_links(loader, below).items():
            found[path[: -Page.steplen]].append(link)
        return [found[page.path] for page in pages]

    def _load_content(self, loader: Loader, pages: list[Any]) -> list[Any]:
        """The page as its specific type, in Markdown: its api_fields, or else its rich text."""
        specific = self._specific(loader, pages)
        return _written(loader, [Entry(p, self._specific_fields(type(p))) for p in specific])

    def _load_draft(self, loader: Loader, pages: list[Any]) -> list[Any]:
        """Unpublished changes, in Markdown. Only for the page's editors, under CanEdit()."""
        request = loader.request
        parts = self.policy.parts() if self.policy is not None else ()
        if not (request.user.is_active and any(isinstance(part, CanEdit) for part in parts)):
            return [None] * len(pages)
        changed = [page.pk for page in pages if page.has_unpublished_changes]
        editable = visibility.editable(request, Page._base_manager.using(loader.alias))
        latest = editable.filter(pk__in=changed).values("latest_revision")
        revisions = Revision.objects.using(loader.alias).filter(pk__in=latest)
        saved = dict(revisions.values_list("pk", "content"))
        listed = [name for name in self.fields if name in self._fields and self._is_edited(name)]
        entries = []
        for page in self._specific(loader, [p for p in pages if p.latest_revision_id in saved]):
            names = ["title", *listed, *self.get_content_fields(type(page))]
            revised = Entry.from_revision(type(page), names, saved[page.latest_revision_id])
            entries += [Entry(page, names), revised]
        texts = _written(loader, entries)
        pairs = zip(entries[::2], texts[::2], texts[1::2], strict=True)
        drafts = {entry.row.pk: new for entry, old, new in pairs if new != old}
        return [drafts.get(page.pk) for page in pages]

    def _is_edited(self, name: str) -> bool:
        field = self._fields[name]
        return name != "first_published_at" and (field.editable or schema.is_children(field))


def _written(loader: Loader, entries: Sequence[Entry]) -> list[str]:
    pairs = zip(entries, loader.values(entries), strict=True)
    return [layout(type(entry.row), values) for entry, values in pairs]


def _page_links(loader: Loader, condition: Q) -> dict[str, Any]:
    """Links to the visible pages that match, by their paths, in tree order."""
    pages = Page._base_manager.using(loader.alias).filter(condition).order_by("path")
    paths = dict(pages.values_list("pk", "path"))
    links = loader.request.mcp_reader.links(Page, paths)
    return {path: links[key] for key, path in paths.items() if key in links}


def base_for(model: Any) -> type[ModelResource] | None:
    """None for a model that has nothing to do with Wagtail."""
    if schema.is_internal(model):
        return InternalResource
    if issubclass(model, Page):
        return PageResource
    if issubclass(model, Collection):
        return CollectionResource
    if issubclass(model, CollectionMember):
        return DocumentResource if schema.inherits(model, schema.DOCUMENT) else MediaResource
    is_content = (
        visibility.has_own_rule(model)
        or issubclass(model, (RevisionMixin, Indexed))
        or hasattr(model, "api_fields")
        or any(schema.is_rich(f) or schema.is_children(f) for f in schema.fields_of(model).values())
        or schema.parent_keys(model)
    )
    return ContentResource if is_content else None
