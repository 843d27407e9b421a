"""For changes that Django's connection does not see. Each is sent when the transaction commits."""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, router
from django.db.models import Model, QuerySet

from mcp_resources.changes.sql import Write
from mcp_resources.changes.writes import record_rows, watcher_of
from mcp_resources.reading.trace import table_name, uri_table

TOOLS = "list:tools"
PROMPTS = "list:prompts"


def notify_changed(changed: Model | QuerySet[Any] | type[Model] | str) -> None:
    """Have subscribers to a row, a queryset, a model or a URI told, if what they read differs."""
    if isinstance(changed, str) and "://" in changed:
        _record(uri_table(changed))
        return
    model = changed.model if isinstance(changed, QuerySet) else changed
    meta = getattr(model, "_meta", None)
    if meta is None:
        raise TypeError("notify_changed() takes a row, a queryset, a model or a URI.")
    state = getattr(changed, "_state", None) if isinstance(changed, Model) else None
    alias = getattr(state, "db", None) or router.db_for_write(meta.model)
    if isinstance(changed, Model) and changed.pk is not None and not meta.is_composite_pk:
        record_rows(meta.model, [changed.pk], alias)
    else:  # A queryset is not run: that would cost the caller a query.
        for one in (meta.model, *meta.all_parents):
            _record(table_name(one._meta.db_table), getattr(changed, "_db", None) or alias)


def notify_tools_changed() -> None:
    """Tell each caller whose set of tools now differs."""
    _record(TOOLS)


def notify_prompts_changed() -> None:
    """Tell each caller whose set of prompts now differs."""
    _record(PROMPTS)


def _record(table: str, alias: str = DEFAULT_DB_ALIAS) -> None:
    watcher_of(connections[alias]).record(Write(frozenset({table})))
