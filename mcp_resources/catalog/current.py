"""This process's catalog, kept within a second of the database."""

import logging
from time import monotonic
from typing import Any, NamedTuple

from django.core.signals import setting_changed
from django.db import connections, router
from django.db.models import Model

from mcp_resources.catalog.catalog import Catalog
from mcp_resources.models import Exposure, Prompt
from mcp_resources.registry import registry
from mcp_resources.scopes import scope_of

logger = logging.getLogger("mcp_resources")

TABLES = frozenset({Exposure._meta.db_table, Prompt._meta.db_table})
FRESH_SECONDS = 0.8


class _Loaded(NamedTuple):
    catalog: Catalog
    records: Any
    version: int
    generation: int
    checked_at: float


_loaded: dict[str, _Loaded] = {}
_generation = 0


def invalidate() -> None:
    """Have the next request look at the database again."""
    global _generation
    _generation += 1


def current() -> Catalog:
    # Not a replica: turning an exposure off must not wait for one.
    alias = router.db_for_write(Exposure)
    scope = scope_of(connections[alias])  # Each tenant's schema may have exposures of its own.
    known, now, generation = _loaded.get(scope), monotonic(), _generation
    if known and known.version != registry.version:
        known = None
    if known and known.generation == generation and now - known.checked_at < FRESH_SECONDS:
        return known.catalog
    records = (_records(Exposure, alias), _records(Prompt, alias))
    # Tenants with the same records share one catalog.
    candidates = [known] if known and known.records == records else list(_loaded.values())
    alike = (one for one in candidates if (one.version, one.records) == (registry.version, records))
    if same := next(alike, None):
        catalog, records = same.catalog, same.records
    else:
        exposures, prompts = records
        catalog = Catalog([Exposure(**r) for r in exposures], [Prompt(**r) for r in prompts])
        for name in catalog.problems:
            for problem in catalog.errors(name):
                logger.warning("%r is not served: %s %s", name, problem.message, problem.hint)
    _loaded[scope] = _Loaded(catalog, records, registry.version, generation, now)
    return catalog


def _records(model: type[Model], alias: str) -> list[dict[str, Any]]:
    return list(model._default_manager.using(alias).order_by("pk").values())


def _forget(**kwargs: Any) -> None:
    _loaded.clear()


setting_changed.connect(_forget)
