"""A tenant that is chosen in the session is never set for a token, which has no session.

A manager that returns everything when no tenant is set would then serve every tenant's rows.
"""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from django.db.models import Model

from mcp_resources.catalog.catalog import Catalog
from mcp_resources.policies.rules import logger
from mcp_resources.statements import has_plain_manager

_TENANT_KEY = re.compile(
    r"tenant|organi[sz]ation|company|workspace|(\b|_)(org|team)(\b|_)|(account|customer)_?id",
    re.IGNORECASE,
)


class SessionData(dict[str, Any]):
    """The contents of a made-up session, which notes what middleware looked for in it."""

    def __init__(self, contents: dict[str, Any]) -> None:
        super().__init__(contents)
        self._asked: set[Any] = set()

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __contains__(self, key: Any) -> bool:
        self._asked.add(key)
        return super().__contains__(key)

    def __missing__(self, key: Any) -> Any:
        self._asked.add(key)
        raise KeyError(key)

    def missed_tenant_key(self) -> str | None:
        return next(filter(_TENANT_KEY.search, map(str, self._asked - self.keys())), None)


def unscoped_models(request: Any, catalog: Catalog) -> frozenset[type[Model]]:
    """The models whose managers may be waiting for a tenant that middleware did not find."""
    data = getattr(getattr(request, "session", None), "_session_cache", None)
    if not isinstance(data, SessionData) or not (key := data.missed_tenant_key()):
        return frozenset()
    models = {f.model for f in catalog.families.values() if not has_plain_manager(f.model)}
    models = {model for model in models if _sql_outside_requests(model) is not None}
    # A manager that answers differently here has a tenant after all, from the user for instance.
    if any(_sql(model) != _sql_outside_requests(model) for model in models):
        return frozenset()
    if models:
        logger.warning(
            "Middleware found no %r in the session of a caller who has none, so %s may not be "
            "scoped to a tenant, and are hidden. Have it fall back to the user's own tenant.",
            key,
            ", ".join(sorted(model._meta.label for model in models)),
        )
    return frozenset(models)


def _sql(model: type[Model]) -> str | None:
    """None if the manager gives nothing, or refuses."""
    try:
        return str(model._default_manager.all().query)
    except Exception:
        return None


@cache
def _sql_outside_requests(model: type[Model]) -> str | None:
    with ThreadPoolExecutor(1) as fresh:  # No thread-local or context variable is set there.
        return fresh.submit(_sql, model).result()
