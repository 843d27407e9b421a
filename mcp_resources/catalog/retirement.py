"""Keep an exposure from passing to a new field or model that takes an old one's name."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps as live_apps
from django.db import router
from django.db.models import ForeignObjectRel

from mcp_resources.catalog.fields import model_fields


def retire_dropped_fields(apps: Any, using: str, plan: Any = (), **kwargs: Any) -> None:
    """Runs before migrating, so that a run that stops half way has still failed closed."""
    dropped = set(_dropped(plan or ()))
    try:
        exposures = apps.get_model("mcp_resources", "Exposure")
    except LookupError:
        return
    if not dropped or router.db_for_write(exposures) != using:
        return
    for exposure in exposures.objects.using(using):
        app_label, _, model_name = exposure.model.lower().partition(".")
        tested = [e.get("field") for e in _listed(exposure.conditions) if isinstance(e, dict)]
        names = [*_listed(exposure.fields), *tested]
        if exposure.policy in ("owner", "via"):
            names.append(exposure.policy_argument)
        lost = {
            name
            for name in map(str, names)
            # The migrations' models have what is about to go, the site's what is to come.
            for known in (apps, live_apps)
            if dropped & _uses(known, app_label, model_name, name)
        }
        if lost:
            gone = sorted(lost.union(map(str, _listed(exposure.dropped_fields))))
            exposures.objects.using(using).filter(pk=exposure.pk).update(dropped_fields=gone)


def _listed(value: Any) -> list[Any]:
    # A damaged record is not served anyway, and must not stop the site's migrations.
    return value if isinstance(value, list) else []


def _dropped(plan: Any) -> Iterator[tuple[str, str, str]]:
    """Each removed or renamed (app, model, field). The field is "" for a whole model."""
    for migration, backwards in plan:
        app = migration.app_label.lower()
        for step in migration.operations:
            for operation in getattr(step, "state_operations", None) or [step]:
                kinds = {base.__name__ for base in type(operation).__mro__}
                renamed = "new_name" if backwards else "old_name"
                if ("AddField" if backwards else "RemoveField") in kinds:
                    yield app, operation.model_name_lower, operation.name
                elif "RenameField" in kinds:
                    yield app, operation.model_name_lower, getattr(operation, renamed)
                elif ("CreateModel" if backwards else "DeleteModel") in kinds:
                    yield app, operation.name_lower, ""
                elif "RenameModel" in kinds:
                    yield app, getattr(operation, renamed).lower(), ""


def _uses(apps: Any, app_label: str, model_name: str, path: str) -> set[tuple[str, str, str]]:
    """The models and fields that a field name or a path stands on, inherited ones included."""
    first = path.partition("__")[0]
    used = {(app_label, model_name, ""), (app_label, model_name, first)}
    try:
        model = apps.get_model(app_label, model_name)
        for name in path.split("__"):
            field = model_fields(model)[name]
            declared = field.field if isinstance(field, ForeignObjectRel) else field
            meta: Any = declared.model._meta
            used |= {(meta.app_label.lower(), meta.model_name, n) for n in ("", declared.name)}
            model = field.related_model
    except (LookupError, AttributeError):
        pass
    return used
