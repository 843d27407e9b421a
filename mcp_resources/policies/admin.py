"""The rows and fields that a user could open in the Django admin."""

import copy
from collections.abc import Callable, Hashable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from django.apps import apps
from django.http import HttpRequest

from mcp_resources.policies import rules
from mcp_resources.policies.base import Builtin
from mcp_resources.policies.rules import Fields, Question, Rule, Verdicts
from mcp_resources.statements import has_plain_manager

_VIEW_HOOKS = ("has_view_permission", "has_view_or_change_permission")
_LAYOUT_HOOKS = ("get_fieldsets", "get_fields")
_FORM_HOOKS = ("get_form", "get_exclude", "get_readonly_fields")
_FORMFIELD_HOOKS = (
    "formfield_for_dbfield",
    "formfield_for_choice_field",
    "formfield_for_foreignkey",
    "formfield_for_manytomany",
)
_INLINE_HOOKS = ("get_inlines", "get_inline_instances")

_known_layouts: WeakKeyDictionary[Any, dict[Hashable, Fields]] = WeakKeyDictionary()


class SameAsAdmin(Builtin):
    """``site`` is an ``AdminSite``; by default, Django's own."""

    def __init__(self, site: Any = None) -> None:
        self.site = site

    def needs_rows(self) -> bool:
        return True

    def model_admin(self, model: Any) -> Any:
        if not apps.is_installed("django.contrib.admin"):
            return None
        from django.contrib import admin

        site = admin.site if self.site is None else self.site
        return site.get_model_admin(model) if site.is_registered(model) else None

    def build(self, question: Question) -> Rule | None:
        request = question.request
        admin = self.model_admin(question.model)
        if admin is None or not admin.admin_site.has_permission(request):
            return None
        if admin.admin_site.name in getattr(request, "mcp_closed_admins", ()):
            return None
        if not _may_view(admin, request):
            return None

        rule = question.rule()
        rows = None
        if _overrides(admin, "get_queryset") or not has_plain_manager(question.model):
            rows = question.adopt(admin.get_queryset(request))
            rule.where = lambda binding: rules.condition_of(rows, binding.by_key, question.model)
            rule.shape = None

        fields_vary = _layout_varies(admin) or _inlines_vary(admin, question)
        form_fields = _layouts(admin, request)
        if fields_vary:
            rule.steady = None
            rule.least = _named(admin, question, _in_every_form(admin, request))
        else:
            rule.fields = rule.steady = _shown(admin, question, None, form_fields(None))
        checks_object = _overrides(admin, "get_object")
        if not (fields_vary or checks_object or _overrides(admin, *_VIEW_HOOKS)):
            return rule

        def decide(obj: Any) -> Fields | None:
            if obj is not None and checks_object:
                obj = admin.get_object(request, str(obj.pk))
            if obj is None or not _may_view(admin, request, obj):
                return None
            # Never with obj=None: that is the add form, which may show other fields.
            return _shown(admin, question, obj, form_fields(obj)) if fields_vary else rule.fields

        def judge(objs: Sequence[Any]) -> Verdicts:
            if rows is not None and objs:
                # The admin's hooks may rely on what its own queryset annotates.
                own = {obj.pk: obj for obj in rows.filter(pk__in=[obj.pk for obj in objs])}
                objs = [own.get(obj.pk) for obj in objs]
            return rules.each(decide)(objs)

        rule.judge = judge
        return rule


def _overrides(admin: Any, *hooks: str) -> bool:
    return any(getattr(admin, hook).__module__ != "django.contrib.admin.options" for hook in hooks)


def _may_view(admin: Any, request: HttpRequest, obj: Any = None) -> bool:
    if not admin.has_view_permission(request, obj):
        return False
    # The pages ask this one, which unless overridden follows from the first.
    gate = "has_view_or_change_permission"
    return not _overrides(admin, gate) or bool(getattr(admin, gate)(request, obj))


def _layout_varies(admin: Any) -> bool:
    declared = admin.fieldsets or admin.fields
    return _overrides(admin, *_LAYOUT_HOOKS, *(() if declared else _FORM_HOOKS))


def _relations(question: Question) -> dict[str, Any]:
    """The family's fields that an inline could show."""
    return {
        name: field
        for field in question.model._meta.get_fields()
        if field.is_relation and (field.many_to_many or not field.concrete)
        for name in {field.name, getattr(field, "accessor_name", "")} & question.fields
    }


def _is_inlined(field: Any, inline: Any) -> bool:
    if field.many_to_many:
        forward = field.field if field.auto_created else field
        if inline.model is not getattr(forward.remote_field, "through", None):
            return False
        ends = (forward.m2m_field_name, forward.m2m_reverse_field_name)
        key = ends[field.auto_created]()
    elif inline.model is field.related_model:
        key = field.remote_field.name
    else:
        return False
    # Of two relations to the same model, an inline shows the one that it names.
    return getattr(inline, "fk_name", None) in (None, key)


def _inlines_vary(admin: Any, question: Question) -> bool:
    hooks = (*_VIEW_HOOKS, "has_change_permission")
    inlines_decide = any(
        getattr(inline, hook).__module__ != "django.contrib.admin.options"
        for inline in admin.inlines
        for hook in hooks
    )
    return (inlines_decide or _overrides(admin, *_INLINE_HOOKS)) and bool(_relations(question))


def _in_every_form(admin: Any, request: HttpRequest) -> Fields:
    """The names that no row's change form can lack, as far as the admin's class tells."""
    from django.contrib.admin.utils import flatten_fieldsets

    # UserAdmin's hook departs from its fieldsets only for the add form.
    if admin.get_fieldsets.__module__ == "django.contrib.auth.admin":
        return frozenset(flatten_fieldsets(admin.fieldsets or ()))
    if not _layout_varies(admin):
        return _layouts(admin, request)(None)
    if _overrides(admin, *_LAYOUT_HOOKS, "get_form", "get_exclude"):
        return frozenset()
    editable = copy.copy(admin)  # A field that becomes read-only is still shown.
    editable.get_readonly_fields = lambda request, obj=None: ()
    try:
        return frozenset(editable.get_fields(request))
    except Exception as error:  # The site's hooks have never been asked for such a form.
        rules.reraise_if_database(error)
        return frozenset()


def _named(admin: Any, question: Question, in_form: Fields) -> Fields:
    """The family's fields that such a form, or a line in the list, shows."""
    names = {*in_form, *admin.get_list_display(question.request)}
    meta = question.model._meta
    names.update(["pk"], (field.name for field in meta.pk_fields))  # They are in its URL.
    names.update([field.attname for field in meta.concrete_fields if field.name in names])
    return question.fields & names


def _shown(admin: Any, question: Question, obj: Any, in_form: Fields) -> Fields:
    """With the relations that this row's inlines show."""
    request, names = question.request, set(_named(admin, question, in_form))
    if (admin.inlines or _overrides(admin, *_INLINE_HOOKS)) and (linked := _relations(question)):
        for inline in admin.get_inline_instances(request, obj):
            if inline.has_view_or_change_permission(request, obj):
                names.update(name for name, field in linked.items() if _is_inlined(field, inline))
    return question.fields & names


def _layouts(admin: Any, request: HttpRequest) -> Callable[[Any], Fields]:
    """From a row to the names in its change form. Building a form is slow, so it is shared."""
    from django.contrib.admin.utils import flatten_fieldsets

    def built(obj: Any) -> Fields:
        return frozenset(flatten_fieldsets(admin.get_fieldsets(request, obj)))

    if admin.fieldsets or admin.fields or _overrides(admin, *_LAYOUT_HOOKS, "get_form"):
        return built
    # Django's own form learns of the row only through two hooks, and of the user through these.
    by_user = _overrides(admin, *_FORMFIELD_HOOKS)
    known = {} if by_user else _known_layouts.setdefault(admin, {})

    def shared(obj: Any) -> Fields:
        exclude = admin.get_exclude(request, obj)
        # Callables are no fields, and may be new ones each time.
        readonly = (n for n in admin.get_readonly_fields(request, obj) if isinstance(n, str))
        key = (None if exclude is None else frozenset(exclude), frozenset(readonly))
        if key not in known:
            known[key] = built(obj)
        return known[key]

    return shared
