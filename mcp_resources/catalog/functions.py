"""Checking a ``@resource``, ``@prompt`` or ``@tool``."""

import re

from mcp_resources.catalog.family import checked_caching, checked_policy, dependency_tables
from mcp_resources.catalog.keys import checked_template
from mcp_resources.catalog.problems import Mistake
from mcp_resources.functions import Function

BUILT_IN_TOOLS = ("aggregate", "describe", "fetch", "query", "search")

_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def check_function(function: Function) -> None:
    """Raises Mistake."""
    policy = checked_policy(function.policy)
    if policy.needs_rows():
        raise Mistake(
            "E015",
            f"{policy!r} judges rows, and a function has none.",
            'Use SignedIn(), Public(), ModelPermission("app.codename"), or a Policy that '
            "overrides only has_access().",
        )
    try:
        signature = function.signature
    except Exception as error:
        raise Mistake(
            "E016",
            f"Its signature cannot be served: {error}.",
            "Take the request, then named arguments whose types JSON can carry.",
        ) from None
    if unknown := function.complete.keys() - signature.types.keys():
        raise Mistake("E016", f"complete names {sorted(unknown)}.", "Name only its arguments.")
    if function.kind == "resource":
        template = checked_template(function.uri)
        checked_caching(function.ttl_ms, function.cache_scope)
        dependency_tables(function.depends_on)
        named = {*template.variables, *template.query}
        if named - signature.types.keys() or set(signature.required) - set(template.variables):
            raise Mistake(
                "E016",
                f"The variables of {function.uri!r} do not match the function's arguments.",
                "Give it one argument for each variable, with a default for each {?query} one.",
            )
    elif not _NAME.fullmatch(function.name) or (
        function.kind == "tool" and function.name in BUILT_IN_TOOLS
    ):
        raise Mistake(
            "E016",
            f"The name {function.name!r} is not valid, or is that of a built-in tool.",
            'Pass name= with up to 64 ASCII letters, digits, "_", "." and "-".',
        )
