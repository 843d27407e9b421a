"""The reader: from a URI to what this caller may read there."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.db import router
from django.db.models import Model
from django.http import Http404, HttpRequest
from django.utils import timezone, translation
from django.utils.functional import Promise

from mcp_resources import degraded, uris
from mcp_resources.catalog.catalog import Catalog
from mcp_resources.catalog.current import current
from mcp_resources.catalog.family import Family, dependency_tables
from mcp_resources.catalog.fields import RELATIONS, Kind
from mcp_resources.catalog.keys import key_value
from mcp_resources.conf import conf
from mcp_resources.functions import Function
from mcp_resources.protocol.errors import InvalidParams, NotFound, ProtocolError
from mcp_resources.protocol.jsonrpc import JSON
from mcp_resources.reading import documents, links, trace
from mcp_resources.reading.access import Access, Rows
from mcp_resources.reading.contents import JSON_TYPE, Contents, dumps
from mcp_resources.reading.projection import linked, with_title
from mcp_resources.reading.rights import Rights

_CREDENTIALS = ("HTTP_AUTHORIZATION", "HTTP_COOKIE", "REMOTE_USER")


class Target(NamedTuple):
    """What a URI names, whether or not it exists or may be seen."""

    owner: Family | Function
    values: dict[str, Any]  # A row's lookups, or a function's arguments. Empty for a collection.
    query: dict[str, str]
    field: str | None = None
    templated: bool = False


class Reader(Rights):
    """Made for one request, whose ``user`` is the caller. It is also ``request.mcp_reader``."""

    def __init__(self, request: HttpRequest, catalog: Catalog | None = None) -> None:
        super().__init__(request, catalog or current())
        request.mcp_reader = self  # type: ignore[attr-defined]

    def links(self, model: type[Model], keys: Iterable[Any]) -> dict[Any, JSON]:
        """``{"uri", "title"}`` by key, for those of the rows that the caller may see."""
        return links.links(self, model, keys)

    def read(self, uri: str) -> Contents:
        """Raises NotFound for whatever is unknown, invalid or hidden."""
        target, faults = self.resolve(uri), degraded.count()
        contents = None
        if target and isinstance(target.owner, Function):
            contents = self._call(target.owner, target.values)
        elif target and isinstance(target.owner, Family) and (access := self.access(target.owner)):
            resource = target.owner.resource
            public = resource.cache_scope == "public" and self._is_public(target.owner, set())
            contents = self._family(access, target, None if public else str(self.request.user.pk))
            if contents:
                contents.ttl_ms, contents.public = resource.ttl_ms, public
        if contents is None:
            raise NotFound(uri)
        if degraded.count() > faults:
            contents.ttl_ms, contents.public, contents.degraded = 0, False, True
        return contents

    def resolve(self, uri: str) -> Target | None:
        try:
            address = uris.parse(uri)
            if address.scheme == uris.SCHEME:
                return self._resolve_default(address)
            for template, owner in self.catalog.templates.get(address.scheme, ()):
                if (texts := template.match(address)) is None:
                    continue
                if isinstance(owner, Function):
                    return Target(owner, texts, {})
                assert owner.own_uri is not None
                fields = owner.own_uri.fields
                values = {n: key_value(fields[n], uris.unguarded(t)) for n, t in texts.items()}
                return Target(owner, values, {}, templated=True)
        except ValueError:
            pass
        return None

    def _resolve_default(self, address: uris.Address) -> Target | None:
        app, name, *rest = address.path.split("/")
        family = self.catalog.families.get(f"{app}.{name}".lower())
        in_parts = {"offset"} if family and family.is_markdown else set()
        allowed = ({"search", "cursor"}, in_parts, {"offset", "cursor"})
        if family is None or len(rest) > 2 or not address.query.keys() <= allowed[len(rest)]:
            return None
        values = {"pk": family.key.parse(rest[0])} if rest else {}
        return Target(family, values, address.query, unquote(rest[1]) if rest[1:] else None)

    def _family(self, access: Access, target: Target, holder: str | None) -> Contents | None:
        if not target.values:
            return documents.collection(self, access, target.query, holder)
        fields = self.fields(access)
        if target.field is None:
            names = list(fields)
            row = self.row(access, target, names, instances=access.family.resource.with_url)
            offset = target.query.get("offset", "")
            return documents.row_document(self, access, row, names, offset) if row else None
        if target.field not in fields:
            return None
        row = self.row(access, target, with_title(access, [target.field]))
        if not row or (row.fields and target.field not in row.fields[0]):
            return None
        field = fields[target.field]
        return documents.field_document(self, access, row, field, target.query, holder)

    def row(
        self, access: Access, target: Target, names: Sequence[str] = (), *, instances: bool = False
    ) -> Rows:
        """The visible row that the target names, or no rows."""
        if not target.templated:
            row = access.by_values("pk", [target.values["pk"]], names, instances=instances)
        else:
            own = access.family.own_uri
            assert own is not None
            paths = list(target.values)
            loaded = access.load(
                names,
                lambda rows, values: rows.filter(**dict(zip(paths, values, strict=True)))[:1],
                by_key=True,
                shape="own uri",
                types=[own.fields[path] for path in paths],
                values=list(target.values.values()),
                instances=instances,
                pinned=[value for path, value in target.values.items() if path == "pk"],
            )
            row = access.judged(loaded)
            # Otherwise a guess at the URI would confirm a field that is kept from this caller.
            if not links.shows_own_uri(access, row.fields[0] if row.fields else access.fields):
                row = row.take(())
        if self.trace and not row:
            self.trace.missed(access.family.model)
        return row

    def _may_share(self) -> bool:
        """Whether every caller, an anonymous one too, would have come here in the same context."""
        if not conf.ALLOW_ANONYMOUS or self.only is not None:
            return False
        if conf.CONNECT_POLICY is not None and not conf.CONNECT_POLICY.is_same_for_all():
            return False
        negotiated = hasattr(self.request, "LANGUAGE_CODE") and len(settings.LANGUAGES) > 1
        language = translation.get_language() or settings.LANGUAGE_CODE
        return not (
            getattr(self.request, "mcp_personalised", False)
            or negotiated
            or language.lower() != settings.LANGUAGE_CODE.lower()
            or timezone.get_current_timezone_name() != timezone.get_default_timezone_name()
            or router.routers  # One may choose a tenant's database.
        )

    def _is_public(self, family: Family, seen: set[Family]) -> bool:
        """Whether every caller provably reads the same bytes, links included."""
        seen.add(family)
        fixed = family.is_plain and not (family.narrows_fields or family.serialized)
        if not (fixed and self._may_share() and family.policy.is_same_for_all()):
            return False
        if family.resource.overrides("search") or family.resource.overrides("get_url"):
            return False
        return all(
            (field.kind in (Kind.VALUE, Kind.FILE) and not field.needs_instance)
            or (
                field.kind in RELATIONS
                and field.target is not None
                and all(
                    other in seen or self._is_public(other, seen)
                    for other in self.catalog.families_of(field.target)
                )
            )
            for field in family.fields.values()
        )

    def _call(self, function: Function, texts: dict[str, str]) -> Contents | None:
        if not self.may_use(function):
            return None
        reader = self
        public = function.cache_scope == "public" and function.policy.is_same_for_all()
        if public := public and self._may_share():
            # Run as nobody, so that the result cannot depend on who asked.
            reader = Reader(_anonymous(self.request), self.catalog)
        if self.trace:
            self.trace.tables.update(map(trace.table_name, dependency_tables(function.depends_on)))
        try:
            arguments = function.signature.bind(texts)
        except InvalidParams:
            return None
        try:
            value = function(reader.request, arguments)
        except (Http404, ObjectDoesNotExist, PermissionDenied):
            return None
        if isinstance(value, bytes | bytearray | memoryview):
            contents = Contents(bytes(value), "application/octet-stream")
        elif (data := linked(reader, value)) is None:  # Also for a row that is hidden.
            return None
        elif isinstance(data, str) and isinstance(value, str | Promise):
            contents = Contents(data, "text/plain")
        else:
            contents = Contents(dumps(data), JSON_TYPE)
        if len(contents.data) > conf.MAX_FILE_BYTES:
            raise ProtocolError(f"The resource is larger than {conf.MAX_FILE_BYTES} bytes.")
        contents.mime_type = function.mime_type or contents.mime_type
        contents.title = function.title or function.name
        contents.ttl_ms, contents.public = function.ttl_ms, public
        return contents


def _anonymous(request: HttpRequest) -> HttpRequest:
    from django.contrib.auth.models import AnonymousUser

    clone: Any = copy.copy(request)
    clone.user, clone.auth, clone.COOKIES = AnonymousUser(), None, {}
    clone.META = {key: value for key, value in request.META.items() if key not in _CREDENTIALS}
    for name in ("headers", "session", "auser"):
        vars(clone).pop(name, None)
    return clone  # type: ignore[no-any-return]
