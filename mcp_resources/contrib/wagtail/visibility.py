"""The rows that Wagtail would show a visitor, and those that it would let an editor edit."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce, wraps
from operator import or_
from typing import Any, TypeVar, cast

from django.apps import apps
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.db.models import Q, QuerySet
from django.db.models.functions import Substr
from django.db.models.lookups import In
from taggit.models import TagBase
from wagtail import hooks, permissions
from wagtail.models import (
    Collection,
    CollectionMember,
    CollectionViewRestriction,
    DraftStateMixin,
    PageViewRestriction,
    Site,
    SiteRootPath,
    get_page_models,
)
from wagtail.permission_policies import ModelPermissionPolicy

from mcp_resources.contrib.wagtail.schema import Page, is_tags, parent_keys

T = TypeVar("T")

NOTHING = Q(pk__in=[])


def has_own_rule(model: Any) -> bool:
    if issubclass(model, TagBase):
        return any(has_own_rule(f.model) or ruling_keys(f.model) for f in _tag_fields(model))
    return issubclass(model, (DraftStateMixin, CollectionMember, Collection))


def _tag_fields(tag_model: Any) -> list[Any]:
    fields = (field for model in apps.get_models() for field in model._meta.local_many_to_many)
    return [
        field for field in fields if is_tags(field) and issubclass(tag_model, field.related_model)
    ]


def ruling_keys(model: Any, seen: tuple[Any, ...] = ()) -> list[Any]:
    """The keys to those of a child row's parents that Wagtail may hide."""
    return [
        key
        for key in parent_keys(model)
        if key not in seen
        and key.related_model is not model
        and (has_own_rule(key.related_model) or ruling_keys(key.related_model, (*seen, key)))
    ]


def published(request: Any, rows: QuerySet[Any]) -> QuerySet[Any]:
    model, alias = rows.model, rows.db
    if issubclass(model, DraftStateMixin):
        rows = rows.filter(live=True)
    if issubclass(model, Page):
        # Outside every site a page has no address, so being live does not make it public.
        served = _under("path", (path for path, _ in site_roots(request, alias)))
        rows = rows.filter(served, ~_under("path", _barred_pages(request, alias)), depth__gt=1)
    elif issubclass(model, Collection):
        rows = rows.filter(~_under("path", _barred_collections(request, alias)))
    elif issubclass(model, CollectionMember) and (paths := _barred_collections(request, alias)):
        barred = Collection.objects.using(alias).filter(_under("path", paths))
        rows = rows.exclude(collection__in=barred.order_by())
    elif issubclass(model, TagBase):  # Saving a draft creates its tags.
        used = NOTHING
        for field in _tag_fields(model):
            tagged = published(request, field.model._base_manager.using(alias))
            used |= Q(pk__in=tagged.order_by().values(f"{field.name}__pk"))
        rows = rows.filter(used)
    return _following_parents(request, rows, published)


def editable(request: Any, rows: QuerySet[Any]) -> QuerySet[Any]:
    if not has_own_rule(rows.model):
        return _following_parents(request, rows, editable)
    user = request.user
    if not issubclass(rows.model, Page):
        return rows.filter(_may_change(user, _permission_policy(rows.model), rows.db))
    # Page permissions are granted on the tree, so has_perm() knows nothing of them.
    by_policy, particular = defaultdict(list), []
    kinds = ContentType.objects.db_manager(rows.db)
    for model, kind in kinds.get_for_models(*get_page_models(), for_concrete_models=False).items():
        by_policy[_permission_policy(model)].append(kind)
        if cast(Any, model).permissions_for_user is not Page.permissions_for_user:
            particular.append(kind)
    terms = (Q(content_type__in=k) & _may_change(user, p, rows.db) for p, k in by_policy.items())
    rows = rows.filter(reduce(or_, terms), depth__gt=1)
    if not particular:
        return rows
    asked = Page.objects.using(rows.db).filter(pk__in=rows.filter(content_type__in=particular))
    refused = [p.pk for p in asked.specific() if not p.permissions_for_user(user).can_edit()]
    return rows.exclude(pk__in=refused)


def _may_change(user: Any, policy: Any, alias: str) -> Q:
    allowed = policy.instances_user_has_permission_for(user, "change")
    return Q(pk__in=allowed.using(alias).order_by().values("pk"))


def _permission_policy(model: Any) -> Any:
    hooks.search_for_hooks()  # Where sites register snippets, and policies of their own.
    if registry := getattr(permissions, "policy_registry", None):  # Wagtail 8
        return registry.get_by_type(model)
    if issubclass(model, Page):
        return permissions.page_permission_policy
    viewset = getattr(model, "snippet_viewset", None)
    return viewset.permission_policy if viewset else ModelPermissionPolicy(model)


def _following_parents(
    request: Any, rows: QuerySet[Any], rule: Callable[[Any, QuerySet[Any]], QuerySet[Any]]
) -> QuerySet[Any]:
    for key in ruling_keys(rows.model):
        parents = rule(request, key.related_model._base_manager.using(rows.db))
        rows = rows.filter(Q((f"{key.name}__in", parents.order_by())))
    return rows


def _under(column: str, paths: Iterable[str]) -> Q:
    """At or below these nodes of a tree. One term for each depth, however many nodes there are."""
    by_length = defaultdict(list)
    for path in paths:
        by_length[len(path)].append(path)
    terms = (Q(In(Substr(column, 1, length), group)) for length, group in by_length.items())
    return reduce(or_, terms, NOTHING)


def notes(request: Any) -> dict[Any, Any]:
    """Kept on the reader: one request rechecks many subscriptions, and each must see the SQL."""
    known: dict[Any, Any] = vars(request.mcp_reader).setdefault("_wagtail", {})
    return known


def _once_a_read(ask: Callable[[Any, str], T]) -> Callable[[Any, str], T]:
    @wraps(ask)
    def remembered(request: Any, alias: str) -> T:
        known: dict[Any, T] = notes(request)
        if (ask, alias) not in known:
            known[ask, alias] = ask(request, alias)
        return known[ask, alias]

    return remembered


def _barring(model: Any, request: Any, alias: str) -> Any:
    """The restrictions that the caller does not meet. Nobody meets a password here."""
    user, met = request.user, Q(restriction_type=model.NONE)
    if user.is_authenticated:
        met |= Q(restriction_type=model.LOGIN)
        member = Q() if user.is_superuser else Q(groups__in=user.groups.values("pk"))
        met |= Q(restriction_type=model.GROUPS) & member
    restrictions = model.objects.using(alias)
    return restrictions.exclude(pk__in=restrictions.filter(met).values("pk"))


@_once_a_read
def _barred_pages(request: Any, alias: str) -> list[str]:
    barring = _barring(PageViewRestriction, request, alias)
    paths: dict[Any, str] = {}
    found = dict(barring.values_list("page_id", "page__path"))
    while found:  # An alias has the restrictions of its source, which may be an alias too.
        paths |= found
        copies = Page._base_manager.using(alias).filter(alias_of__in=found).exclude(pk__in=paths)
        found = dict(copies.values_list("pk", "path"))
    return list(paths.values())


@_once_a_read
def _barred_collections(request: Any, alias: str) -> list[str]:
    barring = _barring(CollectionViewRestriction, request, alias)
    return list(barring.values_list("collection__path", flat=True))


@_once_a_read
def site_roots(request: Any, alias: str) -> list[tuple[str, Any]]:
    """The tree path and ``SiteRootPath`` of each site's root, in each language.

    Not ``Site.get_site_root_paths()``: its cache can be an hour behind another process's write.
    """
    column = "translation_key" if getattr(settings, "WAGTAIL_I18N_ENABLED", False) else "id"
    ordered = Site.objects.using(alias).select_related("root_page")
    sites = list(ordered.order_by("-root_page__url_path", "-is_default_site", "hostname"))
    keys = [getattr(site.root_page, column) for site in sites]
    roots = Page._base_manager.using(alias).filter(Q((f"{column}__in", keys)))
    found = list(roots.values_list(column, "path", "url_path", "locale__language_code"))
    return [
        (path, SiteRootPath(site.pk, url_path, site.root_url, language))
        for site, wanted in zip(sites, keys, strict=True)
        for key, path, url_path, language in found
        if key == wanted
    ]
