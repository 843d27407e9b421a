"""System checks. They read code and settings, never the database."""

from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core import checks

from mcp_resources.conf import DEFAULTS, conf

_UNSEEN = "Checks see only code: if the admin exposes what is missing, silence this one."


def install() -> None:
    checks.register(check_declarations, "mcp_resources")
    checks.register(check_settings, "mcp_resources")


def _message(id: str, message: str, hint: str, obj: Any = None) -> checks.CheckMessage:
    level = {"E": checks.ERROR, "W": checks.WARNING}[id[0]]
    return checks.CheckMessage(level, message, hint, obj, f"mcp_resources.{id}")


def check_declarations(**kwargs: Any) -> list[checks.CheckMessage]:
    from mcp_resources.catalog.catalog import Catalog

    catalog = Catalog()
    found = [(name, p) for name, problems in catalog.problems.items() for p in problems]
    for name, family in catalog.families.items():
        found += [
            (name, replace(notice, hint=f"{notice.hint} {_UNSEEN}"))
            for notice in catalog.notices(family)
        ]
    return [_message(p.id, p.message, p.hint, name) for name, p in found]


def check_settings(**kwargs: Any) -> list[checks.CheckMessage]:
    from mcp_resources.policies import Policy
    from mcp_resources.serving.rates import parse_rate

    given = getattr(settings, "MCP_RESOURCES", {})
    if not isinstance(given, dict):
        return [_message("E030", "MCP_RESOURCES must be a dict.", "Write it as {...}.")]
    found = []
    for key, value in given.items():
        if key not in DEFAULTS:
            close = get_close_matches(str(key).upper(), DEFAULTS, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Use: {', '.join(DEFAULTS)}."
            found.append(_message("E030", f"MCP_RESOURCES has no key {key!r}.", hint))
            continue
        try:
            _check_type(key, value)
            loaded = getattr(conf, key)
            if key == "RATE_LIMIT" and value is not None:
                parse_rate(value)
            named = loaded.values() if key == "POLICIES" else ()
            if not all(isinstance(policy, Policy) for policy in named):
                raise TypeError("each value must be a Policy instance, or the dotted path of one")
            if key == "CONNECT_POLICY" and value is not None:  # noqa: SIM102
                if not isinstance(loaded, Policy) or loaded.needs_rows():
                    raise TypeError("it must be a Policy instance that judges no rows")
        except (ImportError, ValueError, TypeError) as error:
            message = f"MCP_RESOURCES[{key!r}] is not valid: {error}."
            found.append(_message("E031", message, f"Its default is {DEFAULTS[key]!r}."))
    return found


def _check_type(key: str, value: Any) -> None:
    import msgspec

    from mcp_resources.conf import Defaults

    # Strict, so that "False" from an environment variable cannot turn something on.
    msgspec.convert(value, Defaults.__annotations__[key])
    if type(value) in (int, float) and value <= 0:
        raise ValueError("it must be above 0")
