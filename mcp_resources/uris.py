"""Resource URIs: the default ``django://`` form, and templates that a site declares."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote

SCHEME = "django"

_VARIABLE = re.compile(r"\{(\+?)([A-Za-z_]\w*)\}")
_TEMPLATE = re.compile(r"([a-z][a-z0-9+.-]*)://(.+?)(?:\{\?(\w+(?:,\w+)*)\})?")
_LITERAL = re.compile(r"[A-Za-z0-9._~!$&'()*+,;=:@/%-]*")


def escape(text: str) -> str:
    """A key as part of a path. URL parsers drop "", "." and "..", so a "~" guards those."""
    if text.isascii() and text.isalnum():
        return text
    return quote(guarded(text), safe="")


def guarded(text: str) -> str:
    return f"~{text}" if text in ("", ".", "..") or text[0] == "~" else text


def unescape(text: str) -> str:
    return unguarded(unquote(text, errors="strict"))


def unguarded(text: str) -> str:
    return text.removeprefix("~")


def field_uri(row_uri: str, name: str) -> str:
    return f"{row_uri}/{escape(name)}"


def with_query(uri: str, **params: str | int | None) -> str:
    query = "&".join(f"{k}={quote(str(value), safe='')}" for k, value in params.items() if value)
    return f"{uri}?{query}" if query else uri


class Address(NamedTuple):
    """A URI taken apart. ``path`` is all between "://" and "?", still percent-encoded."""

    scheme: str
    path: str
    query: dict[str, str]


def parse(uri: str) -> Address:
    """Raises ValueError for a query that is not UTF-8."""
    scheme, _, rest = uri.strip().partition("://")
    path, _, query = rest.partition("#")[0].partition("?")
    params = dict(parse_qsl(query, errors="strict")) if query else {}
    return Address(scheme.lower(), path.removesuffix("/"), params)


class Template:
    """The part of RFC 6570 that can be matched back: ``{name}``, ``{+path}``, ``{?a,b}``."""

    def __init__(self, text: str) -> None:
        parsed = _TEMPLATE.fullmatch(text)
        if not parsed or not _LITERAL.fullmatch(_VARIABLE.sub("", parsed[2])):
            raise ValueError("it must look like scheme://path/{variable}, in URL-safe characters")
        self.text = text
        self.scheme = parsed[1]
        self.path = parsed[2].removesuffix("/")
        self.query = tuple(parsed[3].split(",")) if parsed[3] else ()
        found = _VARIABLE.findall(self.path)
        self.variables: tuple[str, ...] = tuple(name for _, name in found)
        self.greedy = frozenset(name for plus, name in found if plus)
        if len({*self.variables, *self.query}) < len(found) + len(self.query):
            raise ValueError("a variable appears twice")
        if "}{" in self.path:
            raise ValueError("two variables need a separator between them")
        if self.greedy and not self.path.endswith(f"{{+{min(self.greedy, key=text.index)}}}"):
            raise ValueError("a {+variable} must come last")
        self._pattern = _pattern(self.path)
        self._in_host = {name for _, name in _VARIABLE.findall(self.path.partition("/")[0])}

    def match(self, address: Address) -> dict[str, str] | None:
        found = self._pattern.fullmatch(address.path) if address.scheme == self.scheme else None
        if not found or not address.query.keys() <= set(self.query):
            return None
        texts = found.groupdict().items()
        return {name: unquote(text, errors="strict") for name, text in texts} | address.query

    def expand(self, values: Mapping[str, str]) -> str | None:
        """The URI for these values, or None if it would not read back as them."""
        escaped = {name: escape(values[name]) for name in self.variables}
        path = _VARIABLE.sub(lambda variable: escaped[variable[2]], self.path)
        found = self._pattern.fullmatch(path)
        # Some clients lowercase the host.
        cased = any(text != text.lower() for name, text in escaped.items() if name in self._in_host)
        fits = found and found.groupdict() == escaped and not cased
        return f"{self.scheme}://{path}" if fits else None

    def overlaps(self, other: "Template") -> bool:
        """Whether some URI could match both."""
        if self.scheme != other.scheme:
            return False
        mine, theirs = self.path.split("/"), other.path.split("/")
        for one, two in zip(mine, theirs, strict=False):
            if "{+" in one or "{+" in two:
                return _agree(one.partition("{")[0], two.partition("{")[0])
            if not _segments_overlap(one, two):
                return False
        return len(mine) == len(theirs)


def _pattern(path: str) -> re.Pattern[str]:
    parts = _VARIABLE.split(path)
    pattern = re.escape(parts[0])
    for index in range(1, len(parts), 3):
        plus, name, literal = parts[index : index + 3]
        piece = f"(?P<{name}>{'.' if plus else '[^/]'}+?){re.escape(literal)}"
        # Atomic groups keep matching linear, whatever the caller sends.
        pattern += piece if index + 3 == len(parts) else f"(?>{piece})"
    return re.compile(pattern, re.IGNORECASE)


def _agree(one: str, two: str) -> bool:
    return one.lower().startswith(two.lower()) or two.lower().startswith(one.lower())


def _segments_overlap(one: str, two: str) -> bool:
    if "{" not in one + two:
        return one.lower() == two.lower()
    if "{" not in one:
        return bool(_pattern(two).fullmatch(one))
    if "{" not in two:
        return bool(_pattern(one).fullmatch(two))
    return _agree(one.partition("{")[0], two.partition("{")[0]) and _agree(
        one.rpartition("}")[2][::-1], two.rpartition("}")[2][::-1]
    )
