"""Declaring resources, prompts and tools that are functions."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar, get_type_hints

import msgspec
from asgiref.sync import async_to_sync
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.http import HttpRequest

from mcp_resources.policies import Policy
from mcp_resources.registry import registry
from mcp_resources.signatures import Signature
from mcp_resources.uris import Template

Declared = TypeVar("Declared", bound=Callable[..., Any])
Completer = Callable[[HttpRequest, str, Mapping[str, str]], Iterable[Any]]


@dataclass(eq=False)
class Function:
    kind: Literal["resource", "prompt", "tool"]
    body: Callable[..., Any]
    policy: Policy
    name: str
    title: str | None
    description: str
    complete: Mapping[str, Completer] = field(default_factory=dict)
    uri: str = ""
    mime_type: str | None = None
    ttl_ms: int = 0
    cache_scope: str = "private"
    depends_on: Sequence[type[Model] | str] = ()
    annotations: Mapping[str, bool] = field(default_factory=dict)
    using: str = DEFAULT_DB_ALIAS
    stored: bool = False  # Written in the admin, so it runs none of the site's code.
    synonyms: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def template(self) -> Template:
        return Template(self.uri)

    @cached_property
    def signature(self) -> Signature:
        parameters = list(inspect.signature(self.body).parameters.values())
        if not parameters:
            raise TypeError("its first parameter must take the request")
        if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters[1:]):
            raise TypeError("each argument must be a named parameter")
        # Only the arguments' hints are evaluated: the others may name type-checking imports.
        written = {p.name: p.annotation for p in parameters[1:] if p.annotation is not p.empty}
        holder = type("Arguments", (), {"__annotations__": written})
        hints = get_type_hints(holder, inspect.unwrap(self.body).__globals__, include_extras=True)
        return Signature(
            [(p.name, hints.get(p.name) or _kind(p), _default(p)) for p in parameters[1:]],
            self.synonyms,
        )

    def entry(self) -> dict[str, Any]:
        """What lists say of it, whatever its kind."""
        optional = {"title": self.title, "description": self.description}
        return {"name": self.name} | {key: str(text) for key, text in optional.items() if text}

    def __call__(self, request: HttpRequest, arguments: Mapping[str, Any]) -> Any:
        body = async_to_sync(self.body) if inspect.iscoroutinefunction(self.body) else self.body
        return body(request, **arguments)


def _default(parameter: inspect.Parameter) -> Any:
    return msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default


def _kind(parameter: inspect.Parameter) -> type:
    """The type of an argument that has no annotation."""
    kind = type(parameter.default)
    return kind if kind in (bool, int, float) else str


def _recorder(
    kind: Literal["resource", "prompt", "tool"],
    policy: Any,  # The system checks report one that is missing.
    name: str | None,
    title: str | None,
    description: str | None,
    **options: Any,
) -> Callable[[Declared], Declared]:
    def record(body: Declared) -> Declared:
        about = description or inspect.getdoc(body) or ""
        function = Function(kind, body, policy, name or body.__name__, title, about, **options)
        registry.add(registry.functions, function)
        return body

    return record


def resource(
    uri: str,
    *,
    policy: Policy | None = None,
    name: str | None = None,
    title: str | None = None,
    description: str | None = None,
    mime_type: str | None = None,
    ttl_ms: int = 0,
    cache_scope: str = "private",
    depends_on: Sequence[type[Model] | str] = (),
    complete: Mapping[str, Completer] | None = None,
) -> Callable[[Declared], Declared]:
    """Serve what the function returns (text, bytes or JSON data) at a fixed or templated URI."""
    return _recorder(
        "resource",
        policy,
        name,
        title,
        description,
        uri=uri,
        mime_type=mime_type,
        ttl_ms=ttl_ms,
        cache_scope=cache_scope,
        depends_on=depends_on,
        complete=complete or {},
    )


def prompt(
    *,
    policy: Policy | None = None,
    name: str | None = None,
    title: str | None = None,
    description: str | None = None,
    complete: Mapping[str, Completer] | None = None,
) -> Callable[[Declared], Declared]:
    """Offer the function as a prompt. It returns text, content, or a list of those."""
    return _recorder("prompt", policy, name, title, description, complete=complete or {})


def tool(
    *,
    policy: Policy | None = None,
    name: str | None = None,
    title: str | None = None,
    description: str | None = None,
    read_only: bool = False,
    destructive: bool = True,
    idempotent: bool = False,
    using: str = DEFAULT_DB_ALIAS,
) -> Callable[[Declared], Declared]:
    """Offer the function as a tool. It runs in a transaction on the database ``using``."""
    hints = {
        "readOnlyHint": read_only,
        "destructiveHint": destructive and not read_only,
        "idempotentHint": idempotent or read_only,
    }
    return _recorder("tool", policy, name, title, description, annotations=hints, using=using)
