"""A tenant that is chosen in the session is never set for a token, which has no session.

A manager that returns everything when no tenant is set would then serve every tenant's rows.
"""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from inspect import getattr_static
from types import FrameType
from typing import Any, NamedTuple

from asgiref.local import Local
from django.contrib.sessions.backends.base import SessionBase
from django.db.models import Model

from mcp_resources.catalog.catalog import Catalog
from mcp_resources.policies.rules import logger
from mcp_resources.statements import has_plain_manager

_TENANT_KEY = re.compile(
    r"tenant|organi[sz]ation|company|workspace|(\b|_)(org|team)(\b|_)|(account|customer)_?id",
    re.IGNORECASE,
)
_HARMLESS_KEY = re.compile(
    r"language|locale|time_?zone|theme|csrf|messages|auth_user|hijack|impersonat|last_activity"
    r"|(\b|_)(lang|tz|otp)(\b|_)",
    re.IGNORECASE,
)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( [\d:.+-]+)?")
_STORES = (ContextVar, Local, threading.local)
_THREAD_IDS = frozenset({"current_thread", "get_ident"})
_NOT_THE_SITE = sys.stdlib_module_names | {"asgiref", "django"}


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

    def missed(self) -> frozenset[str]:
        """The keys looked for in vain that may hold a tenant."""
        keys = map(str, self._asked - self.keys())
        return frozenset(k for k in keys if _TENANT_KEY.search(k) or not _HARMLESS_KEY.search(k))


def watch_session(request: Any) -> None:
    """For a caller who brought no session: a lazy tenant may yet be looked for in it."""
    session = getattr(request, "session", None)
    if isinstance(session, SessionBase) and session.session_key is None:
        vars(session).setdefault("_session_cache", SessionData({}))


def missed_keys(request: Any) -> frozenset[str]:
    data = getattr(getattr(request, "session", None), "_session_cache", None)
    return data.missed() if isinstance(data, SessionData) else frozenset()


def unscoped_models(keys: frozenset[str], catalog: Catalog) -> frozenset[type[Model]]:
    """The models whose managers may be waiting for a tenant that was not under these keys."""
    named = any(map(_TENANT_KEY.search, keys))
    custom = {f.model for f in catalog.families.values() if not has_plain_manager(f.model)}
    probes = {model: _outside_requests(model) for model in custom}
    suspects = [model for model, probe in probes.items() if named or probe.asks_context]
    unchanged = [model for model in suspects if _sql(model) == probes[model].sql]
    # One that answers differently here suggests a tenant after all, from the user for instance.
    # That clears only managers which were never seen to look for one.
    cleared = len(unchanged) < len(suspects)
    hidden = [m for m in unchanged if probes[m].sql and (probes[m].asks_context or not cleared)]
    if hidden:
        logger.warning(
            "The site found no %s in the session of a caller who has none, so %s may not be "
            "scoped to a tenant, and are hidden. Have it fall back to the user's own tenant, or "
            "leave a key that holds no tenant alone when the request has mcp_internal.",
            " or ".join(map(repr, sorted(keys))),
            ", ".join(sorted(model._meta.label for model in hidden)),
        )
    return frozenset(hidden)


def _sql(model: type[Model]) -> str | None:
    """None if the manager gives nothing, or refuses. Time passes whoever asks, so it is cut."""
    try:
        return _MOMENT.sub("", str(model._default_manager.all().query))
    except Exception:
        return None


class _Probe(NamedTuple):
    sql: str | None
    asks_context: bool


@cache
def _outside_requests(model: type[Model]) -> _Probe:
    asked: list[bool] = []

    def probe() -> str | None:
        # On return, when what a function imports for itself is among its locals.
        sys.setprofile(lambda frame, event, _: asked.append(event == "return" and _asks(frame)))
        try:
            return _sql(model)
        finally:
            sys.setprofile(None)

    with ThreadPoolExecutor(1) as fresh:  # No thread-local or context variable is set there.
        return _Probe(fresh.submit(probe).result(), any(asked))


def _asks(frame: FrameType) -> bool:
    """Whether this is the site's code, and names a place where middleware could keep a tenant."""
    if frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_SITE:
        return False
    names = frame.f_code.co_names
    values = [*frame.f_locals.values(), *map(frame.f_globals.get, names)]
    values += [getattr_static(value, name, None) for value in values for name in names]
    # By type(), because isinstance() would wake a lazy object.
    stores = (issubclass(type(value), _STORES) for value in values)
    return any(stores) or not _THREAD_IDS.isdisjoint(names)
